package contract

import (
	"regexp"
	"slices"
	"strings"

	"contractgateway/internal/base/fieldpath"
	"contractgateway/internal/base/text"
	out "contractgateway/internal/base/yamlfile/yamlwrite"
)

func (r Rule) path() string { return fieldpath.Rule(r.Name) }

func (c *Contract) eventRules() (rules []Rule) {
	for _, e := range c.Events {
		rules = append(rules, e.Rules...)
	}
	return rules
}

// rules pairs two contracts' rules by name, and then by condition.
func (d *differ) rules() {
	named := func(rules []Rule, name string) int {
		return slices.IndexFunc(rules, func(rule Rule) bool { return rule.Name == name })
	}
	added := slices.Clone(d.after.Rules)
	for _, old := range d.before.Rules {
		at := named(added, old.Name)
		if at < 0 {
			at = slices.IndexFunc(added, func(rule Rule) bool {
				return named(d.before.Rules, rule.Name) < 0 && sameCondition(old.Require, rule.Require)
			})
		}
		switch {
		case at >= 0:
			d.editedRule(old, added[at])
			added = slices.Delete(added, at, at+1)
		case old.MaxFailing == nil:
			d.addRuleChange(ChangeWidened, old, consumers, "the rule is gone")
		default:
			d.addRuleChange(ChangeSLA, old, nobody, "the rule is gone, so its rate of failure is no longer watched")
		}
	}
	for _, rule := range added {
		if rule.MaxFailing == nil {
			d.addRuleChange(ChangeNarrowed, rule, producers, "the rule "+text.Quote(rule.Require)+" is new")
		} else {
			d.addRuleRate(rule, "the rule "+text.Quote(rule.Require)+" is new, and "+out.Percent(*rule.MaxFailing)+" of records may fail it")
		}
	}
}

func (d *differ) editedRule(was, now Rule) {
	if was.Name != now.Name {
		d.addRuleChange(ChangeMetadata, was, nobody, "the rule is now named "+text.Quote(now.Name)).To = now.path()
	}
	limitWas, limitNow := out.Line(printShare(was.MaxFailing)), out.Line(printShare(now.MaxFailing))
	limit := edit("max_failing", limitWas, limitNow)
	switch {
	case limitWas == limitNow:
	case limitWas == "":
		d.addRuleChange(ChangeWidened, was, consumers, limit+", so a record that fails the rule passes")
	case limitNow == "":
		d.addRuleChange(ChangeNarrowed, was, producers, limit+", so a record that fails the rule is a violation")
	default:
		d.addRuleRate(was, limit)
	}
	condition := edit("the condition", was.Require, now.Require)
	switch {
	case sameCondition(was.Require, now.Require):
	case limitNow != "":
		d.addRuleRate(was, condition)
	case limitWas != "":
		d.addRuleChange(ChangeNarrowed, was, producers, condition)
	default: // Neither of two conditions can be ranked as the stricter.
		d.addRuleChange(ChangeNarrowed, was, everyone, condition)
	}
}

func (d *differ) addRuleChange(kind ChangeKind, rule Rule, breaks affected, detail string) *Change {
	change := d.add(kind, "", breaks, detail) // Any consumer may rely on a rule.
	change.Field, change.Key = rule.path(), "rules"
	return change
}

// addRuleRate records a change to a rule that only pages, unless the policy enforces breached rates.
func (d *differ) addRuleRate(rule Rule, detail string) {
	d.addRuleChange(ChangeSLA, rule, nobody, detail).unlessIf(d.after.Policy.OnNullBreach == ReactionEnforce, "the rule fails more often than its max_failing")
}

var (
	// conditionToken matches a string, a comment, or any other character that is not white space.
	conditionToken = regexp.MustCompile(`"[^"]*"|'[^']*'|//.*|\S`)
	// intricateString matches the signs of a string whose end conditionToken might not find.
	intricateString = regexp.MustCompile(`\\|"""|'''`)
)

// sameCondition reports whether two CEL expressions differ at most in white space.
func sameCondition(a, b string) bool {
	return a == b || !intricateString.MatchString(a+b) && slices.Equal(conditionToken.FindAllString(a, -1), conditionToken.FindAllString(b, -1))
}

// noteRules qualifies the changes that alter what a rule sees in a record that stays the same: a field's type, and
// which of its values count as missing.
func (d *differ) noteRules(rules []Rule) {
	for i := range d.changes {
		c := &d.changes[i]
		if c.BreaksProducers || c.Unless != "" || c.Key != "null_values" && (c.Kind != ChangeWidened || c.Key != "") {
			continue
		}
		_, name, _ := fieldpath.CutKey(strings.NewReplacer("[]", "", "{}", "").Replace(c.Field))
		if c.Field == fieldpath.RecordKey {
			name = "key"
		}
		at := slices.IndexFunc(rules, func(rule Rule) bool { return rule.MaxFailing == nil && strings.Contains(rule.Require, name) })
		if at >= 0 && (c.Key == "null_values" || slices.Contains(d.retyped, c.Field)) {
			c.Unless = "that makes a record fail the rule " + text.Quote(rules[at].Name)
		}
	}
}
