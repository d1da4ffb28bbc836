package drift

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"contractgateway/contract"
	"contractgateway/internal/health/incident"
)

// Action is what a rule does about a change.
type Action string

// The actions.
const (
	Accept Action = "accept"
	Alert  Action = "alert"
	Pause  Action = "pause"
	Ignore Action = "ignore"
)

// ruling is how one change is treated.
type ruling struct {
	severity incident.Severity
	action   Action
	remap    bool
	channels []string
}

func defaultSeverity(kind contract.ChangeKind) incident.Severity {
	switch kind {
	case contract.ChangeAdded, contract.ChangeReordered, contract.ChangeDescription:
		return incident.Info
	case contract.ChangeWidened, contract.ChangeNowNullable, contract.ChangeScaleShift, contract.ChangeNewValue:
		return incident.Warning
	}
	return incident.Critical
}

// decide applies the first rule that matches. What it leaves out has its default.
func decide(rules []contract.DriftRule, e evidence, source Source) ruling {
	var rule contract.DriftRule
	if at := slices.IndexFunc(rules, func(r contract.DriftRule) bool { return matches(r, e) }); at >= 0 {
		rule = rules[at]
	}
	r := ruling{cmp.Or(incident.Severity(rule.Severity), defaultSeverity(e.Kind)), Action(rule.Action), rule.Remap, rule.Channels}
	switch {
	case r.action != "":
	case r.severity == incident.Info, source == Revision: // An owner needs no page about their own edit.
		r.action = Accept
	default:
		r.action = Alert
	}
	return r
}

func matches(rule contract.DriftRule, e evidence) bool {
	if rule.Change != "" && rule.Change != e.Kind || !selects(rule, e.Field) {
		return false
	}
	if rule.To != "" && (e.To == "" || rule.To != e.To && rule.To != e.Now.name(e.To)) {
		return false
	}
	return rule.FromTypes == 0 || rule.FromTypes&e.From != 0
}

func selects(rule contract.DriftRule, path string) bool {
	matched, _ := regexp.MatchString(rule.Field, path) // It compiled when the rule was read.
	return matched
}

// foretold returns the new names that rules give to this very field, so that a
// rename is found even if the two names are nothing alike.
func foretold(rules []contract.DriftRule, path string) (names []string) {
	for _, rule := range rules {
		if rule.Field != "" && rule.To != "" && selects(rule, path) {
			names = append(names, rule.To[strings.LastIndex(rule.To, ".")+1:], rule.To)
		}
	}
	return names
}
