package config

import (
	"iter"
	"slices"
	"strings"

	"contractgateway/contract"
	"contractgateway/internal/base/yamlfile/policyfile"
)

// Families lists the globs that are the topics of contracts.
type Families []string

// FamiliesOf returns the sorted globs of the contracts.
func FamiliesOf(contracts []*contract.Contract) (globs Families) {
	for _, c := range contracts {
		if c.IsFamily() {
			globs = append(globs, c.Topic)
		}
	}
	slices.Sort(globs)
	return slices.Compact(globs)
}

// Of returns the glob that covers a topic, or "". It goes by the name alone, so the caller must
// rule out a topic that has a contract of its own or holds dead letters.
func (f Families) Of(topic string) string {
	for _, glob := range f {
		if Selects(glob, topic) {
			return glob
		}
	}
	return ""
}

// Selects reports whether a family's glob takes in a topic. A wildcard never reaches an internal topic by accident:
// the glob must itself be spelt like one, as `billing.*-changelog` and `_audit.*` are.
func Selects(glob, topic string) bool {
	if !policyfile.Matches(glob, topic) || !policyfile.IsTopic(topic) || policyfile.IsReserved(topic) {
		return false
	}
	if strings.HasPrefix(topic, "_") {
		return len(policyfile.LiteralPrefix(glob)) > 1
	}
	return !internalTopic.MatchString(topic) || internalTopic.MatchString(glob)
}

// ForMembers yields the rules as they are for each group of a family's members. Members differ in the entry of
// `topics` that they match first. The key is that entry's `match`, as MatchOf returns it. The last group has the
// members that no narrower entry singles out.
func (r Rules) ForMembers(glob string) iter.Seq2[string, Rules] {
	return func(yield func(string, Rules) bool) {
		group, seen := r, map[string]bool{}
		for _, rule := range r.Topics {
			if seen[rule.Match] || policyfile.Overlap(rule.Match, glob) == "" {
				continue
			}
			seen[rule.Match] = true
			group.Topics = []TopicRule{{Match: "*", Owner: rule.Owner, Policy: rule.Policy}}
			if !yield(rule.Match, group) || policyfile.Covers(rule.Match, glob) {
				return
			}
		}
		group.Topics = nil
		yield("", group)
	}
}

// MatchOf returns the `match` of the entry of `topics` that applies to a topic, or "".
func (r Rules) MatchOf(topic string) string { return r.topicRule(topic).Match }
