package drift

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"contractgateway/contract"
	"contractgateway/internal/health/incident"
)

// Action is what a drift rule does about a change.
type Action string

// The actions of a drift rule.
const (
	Accept Action = "accept"
	Alert  Action = "alert"
	Pause  Action = "pause"
	Ignore Action = "ignore"
)

type decision struct {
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

// decide applies the first drift rule that matches the change, with defaults for whatever the rule does not set.
func decide(rules []contract.DriftRule, e evidence, source Source) decision {
	var rule contract.DriftRule
	if at := slices.IndexFunc(rules, func(r contract.DriftRule) bool { return matches(r, e) }); at >= 0 {
		rule = rules[at]
	}
	r := decision{cmp.Or(incident.Severity(rule.Severity), defaultSeverity(e.Kind)), Action(rule.Action), rule.Remap, rule.Channels}
	switch {
	case r.action != "":
	case r.severity == incident.Info, source == Revision: // An owner needs no page about their own edit.
		r.action = Accept
	default:
		r.action = Alert
	}
	return r
}

// actionsByWeight lists the actions from the mildest to the strongest.
var actionsByWeight = []Action{Ignore, Accept, Alert, Pause}

// decide returns the strongest of the decisions for the event types that show the change. It remaps if any of them does.
func (c *TrackedEvent) decide(rules []contract.DriftRule) decision {
	e := c.Tracking.Evidence
	strongest := decide(rules, e, c.Source)
	for _, name := range c.EventTypes {
		e.EventType = name
		r := decide(rules, e, c.Source)
		remap := r.remap || strongest.remap
		if cmp.Or(slices.Index(actionsByWeight, r.action)-slices.Index(actionsByWeight, strongest.action), r.severity.Rank()-strongest.severity.Rank()) > 0 {
			strongest = r
		}
		strongest.remap = remap
	}
	return strongest
}

func matches(rule contract.DriftRule, e evidence) bool {
	if rule.Change != "" && rule.Change != e.Kind || rule.Event != "" && rule.Event != e.EventType || !selects(rule, e.Field) {
		return false
	}
	if rule.To != "" && (e.To == "" || rule.To != e.To && rule.To != e.Now.name(e.To)) {
		return false
	}
	return rule.FromTypes == 0 || rule.FromTypes&e.From != 0
}

func selects(rule contract.DriftRule, path string) bool {
	matched, _ := regexp.MatchString(rule.Field, path) // The pattern compiled when the rule was read.
	return matched
}

// renameTargets returns the new names that drift rules give for the field at path. They let a rename be detected even
// if the two names are not similar.
func renameTargets(rules []contract.DriftRule, path string) (names []string) {
	for _, rule := range rules {
		if rule.Field != "" && rule.To != "" && selects(rule, path) {
			names = append(names, rule.To[strings.LastIndex(rule.To, ".")+1:], rule.To)
		}
	}
	return names
}
