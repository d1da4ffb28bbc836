package contract

import (
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"contractgateway/internal/base/yamlfile"
	out "contractgateway/internal/base/yamlfile/yamlwrite"
)

// maxRules is the most rules that a contract, or one of its events, may have.
const maxRules = 100

// Rule is a condition on a whole record, written in CEL over `value`, `key` and `headers`.
type Rule struct {
	Name, Require string
	// MaxFailing is the share of records, from 0 to 1, that may fail the rule before the owner is paged.
	// If it is nil, each record that fails is a violation.
	MaxFailing *float64
}

// readRules reads a mapping of rules. Their names must differ from those of the common rules.
func readRules(n *yamlfile.Node, common []Rule) (rules []Rule) {
	for i, entry := range n.Entries() {
		if i == maxRules {
			entry.Key().Fail(fmt.Sprintf("there are more than %d rules", maxRules), "keep those that the owner would act on")
			break
		}
		rule, condition := Rule{Name: entry.Key().Name()}, entry
		if entry.Kind() == yamlfile.KindMap {
			condition = entry.Only("require", "max_failing").Require("require", "give the condition, as in `require: value.end >= value.start`")
		}
		if entry.Get("max_failing") != nil {
			rule.MaxFailing = new(entry.Get("max_failing").Share())
		}
		if slices.ContainsFunc(common, func(other Rule) bool { return other.Name == rule.Name }) {
			entry.Key().Fail("the rule "+entry.Key().Shown()+" is common to all events already", "give this one another name")
		}
		rule.Require = strings.TrimSpace(condition.Text())
		rules = append(rules, rule)
	}
	return rules
}

func printRules(rules []Rule) *yaml.Node {
	var m out.Map
	for _, rule := range rules {
		if rule.MaxFailing == nil {
			m.Set(rule.Name, out.Quoted(rule.Require))
			continue
		}
		var options out.Map
		options.Set("require", out.Quoted(rule.Require))
		options.Set("max_failing", printShare(rule.MaxFailing))
		m.Set(rule.Name, options.Node())
	}
	return m.Node()
}
