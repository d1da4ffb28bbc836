package policyfile

import (
	"errors"
	"regexp"
	"regexp/syntax"
	"slices"

	"contractgateway/internal/base/yamlfile"
)

// driftRule is the shape of contract.DriftRule.
type driftRule[Change, Types any] interface {
	~struct {
		Change    Change
		Field     string
		FromTypes Types
		To        string
		Severity  string
		Action    string
		Remap     bool
		Channels  []string
	}
}

// TypeNames lists the field types, in the order of their bits in contract.Types.
func TypeNames() []string {
	return []string{
		"string", "boolean", "integer", "int32", "int64", "number", "uuid", "date",
		"timestamp", "object", "array", "map", "any",
	}
}

// readDriftRules returns nil only when the key is absent, so that an empty list
// can cancel the rules of the level below.
func readDriftRules[D driftRule[C, Types], C ~string, Types ~uint16](list *yamlfile.Node) []D {
	if list == nil {
		return nil
	}
	rules := []D{}
	for _, n := range list.List() {
		n.Only("change", "field", "from_types", "to", "severity", "action", "remap", "channels")
		change := yamlfile.Choice[C](n.Get("change"),
			"removed", "renamed", "type_changed", "narrowed", "now_required", "timezone_shift",
			"widened", "now_nullable", "scale_shift", "new_value", "added", "reordered", "description_changed")
		remap := n.Get("remap").Bool()
		if remap && (change != "renamed" || n.Get("to") == nil) {
			n.Get("remap").Fail("`remap` never acts on a guess", "give the rule `change: renamed` and the exact new name in `to`")
		}
		if remap && n.Get("action").Text() == "ignore" {
			n.Get("remap").Fail("`remap` cannot act on a change that is ignored", "use `action: accept` to remap without a page")
		}
		var from Types
		for _, name := range choices(n.Get("from_types"), TypeNames()) {
			if bit := slices.Index(TypeNames(), name); bit >= 0 {
				from |= 1 << bit
			}
		}
		rules = append(rules, D{
			Change:    change,
			Field:     Pattern(n.Get("field")),
			FromTypes: from,
			To:        n.Get("to").Name(),
			Severity:  Severity(n.Get("severity")),
			Action:    yamlfile.Choice(n.Get("action"), "accept", "alert", "pause", "ignore"),
			Remap:     remap,
			Channels:  choices(n.Get("channels"), Channels()),
		})
	}
	return rules
}

func choices(list *yamlfile.Node, known []string) []string {
	var chosen []string
	for _, n := range list.List() {
		chosen = append(chosen, yamlfile.Choice(n, known...))
	}
	return chosen
}

// Pattern reads an RE2 expression.
func Pattern(n *yamlfile.Node) string {
	pattern := n.Text()
	if _, err := regexp.Compile(pattern); err != nil {
		remedy := "correct it"
		if mistake, ok := errors.AsType[*syntax.Error](err); ok {
			remedy = "correct the " + string(mistake.Code)
		}
		n.Invalid("an RE2 expression", remedy+" (RE2 has no lookaround or backreferences)")
	}
	return pattern
}
