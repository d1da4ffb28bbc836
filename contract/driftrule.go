package contract

import (
	"slices"

	"go.yaml.in/yaml/v3"

	"contractgateway/internal/base/yamlfile"
	"contractgateway/internal/base/yamlfile/policyfile"
	out "contractgateway/internal/base/yamlfile/yamlwrite"
)

// DriftRule changes how some drift events are treated. Change, Event, Field, FromTypes and To
// select the events. Any of the five that is left zero matches every event.
type DriftRule struct {
	Change ChangeKind
	// Event is the name of an event type.
	Event string
	// Field is an RE2 expression for the field's path.
	Field string
	// FromTypes selects a field that had any of these types.
	FromTypes Types
	// To is a renamed field's new name or path.
	To string
	// Severity is info, warning or critical. Empty keeps the default.
	Severity string
	// Action is accept, alert, pause or ignore. Empty keeps the default.
	Action string
	// Remap makes To an alias of the renamed field.
	Remap bool
	// Channels limits the owner's routes to these kinds, such as slack.
	Channels []string
}

// readDriftRules never returns nil, so that an empty list cancels the inherited rules.
func readDriftRules(list *yamlfile.Node) []DriftRule {
	rules := []DriftRule{}
	for _, n := range list.List() {
		n.Only("change", "event", "field", "from_types", "to", "severity", "action", "remap", "channels")
		rule := DriftRule{
			Change: yamlfile.Choice(n.Get("change"),
				ChangeRemoved, ChangeRenamed, ChangeType, ChangeNarrowed, ChangeNowRequired, ChangeTimezoneShift,
				ChangeWidened, ChangeNowNullable, ChangeScaleShift, ChangeNewValue, ChangeAdded, ChangeReordered, ChangeDescription),
			Event:    n.Get("event").Name(),
			Field:    readRE2(n.Get("field")),
			To:       n.Get("to").Name(),
			Severity: policyfile.Severity(n.Get("severity")),
			Action:   yamlfile.Choice(n.Get("action"), "accept", "alert", "pause", "ignore"),
			Remap:    n.Get("remap").Bool(),
		}
		for _, name := range n.Get("from_types").List() {
			if bit := slices.Index(typeNames, yamlfile.Choice(name, typeNames...)); bit >= 0 {
				rule.FromTypes |= 1 << bit
			}
		}
		for _, name := range n.Get("channels").List() {
			rule.Channels = append(rule.Channels, yamlfile.Choice(name, policyfile.Channels()...))
		}
		if rule.Remap && (rule.Change != ChangeRenamed || n.Get("to") == nil) {
			n.Get("remap").Fail("`remap` never acts on a guess", "give the rule `change: renamed` and the exact new name in `to`")
		}
		if rule.Remap && n.Get("action").Text() == "ignore" {
			n.Get("remap").Fail("`remap` cannot act on a change that is ignored", "use `action: accept` to remap without a page")
		}
		rules = append(rules, rule)
	}
	return rules
}

func printDriftRules(rules []DriftRule) *yaml.Node {
	return out.List(rules, func(rule DriftRule) *yaml.Node {
		var m out.Map
		m.Set("change", out.Text(rule.Change))
		m.Set("event", out.Text(rule.Event))
		m.Set("field", out.Text(rule.Field))
		m.Set("from_types", out.Texts(rule.FromTypes.names()))
		m.Set("to", out.Text(rule.To))
		m.Set("severity", out.Text(rule.Severity))
		m.Set("action", out.Text(rule.Action))
		m.Set("remap", out.True(rule.Remap))
		m.Set("channels", out.Texts(rule.Channels))
		return m.Always()
	})
}
