package contract

import (
	"errors"
	"slices"

	"contractgateway/internal/base/text"
	"contractgateway/internal/base/yamlfile"
	"contractgateway/internal/format/rule"
)

// ruleFindings is what the checks of one rule have found, over the event types that it applies to.
type ruleFindings struct {
	name   string
	node   *yamlfile.Node
	checks int
	// refusal is the first reason why the rule cannot be enforced, and refusedBy lists the event types that have one.
	refusal   *rule.Error
	refusedBy []string
	// warnings holds those that every event type gives.
	warnings []string
}

// checkRules checks each rule against the fields of every event type that it applies to.
func (r *reader) checkRules(n *yamlfile.Node) {
	if r.file.Failed() || r.schemaErr != nil || r.types.err() != nil {
		return // A mistake in a field would show again in each rule that reads it.
	}
	var all []*ruleFindings
	byNode := map[*yamlfile.Node]*ruleFindings{}
	for event, one := range r.c.ByEvent() {
		if len(one.Rules) == 0 {
			continue
		}
		set, err := rule.NewSet(one.RuleScope())
		if err != nil {
			n.Fail("the rules cannot be checked: "+err.Error(), "remove them")
			return
		}
		entries := slices.Concat(n.Get("rules").Entries(), eventEntry(n, event).Get("rules").Entries())
		for i, entry := range entries {
			if byNode[entry] == nil {
				byNode[entry] = &ruleFindings{name: one.Rules[i].Name, node: entry}
				all = append(all, byNode[entry])
			}
			byNode[entry].check(set, one.Rules[i].Require, event)
		}
	}
	for _, findings := range all {
		findings.report()
	}
}

func eventEntry(n *yamlfile.Node, event string) *yamlfile.Node {
	for _, entry := range n.Get("events").Entries() {
		if entry.Key().Name() == event {
			return entry
		}
	}
	return nil
}

func (f *ruleFindings) check(set *rule.Set, condition, event string) {
	f.checks++
	program, err := set.Add(condition)
	refusal, isRefused := errors.AsType[*rule.Error](err)
	switch {
	case isRefused:
		f.refusedBy = append(f.refusedBy, event)
		if f.refusal == nil {
			f.refusal = refusal
		}
	case f.checks == 1:
		f.warnings = program.Warnings
	default:
		f.warnings = slices.DeleteFunc(f.warnings, func(warning string) bool { return !slices.Contains(program.Warnings, warning) })
	}
}

func (f *ruleFindings) report() {
	at, subject := f.node, "the rule "+text.Quote(f.name)
	if at.Kind() == yamlfile.KindMap {
		at = at.Get("require")
	}
	switch {
	case f.refusal == nil:
		for _, warning := range f.warnings {
			at.Warn(subject + " " + warning)
		}
	case len(f.refusedBy) < f.checks:
		at.Fail(subject+" cannot be enforced on the event "+text.Quote(f.refusedBy[0])+": "+f.refusal.Cause,
			"move the rule under the events that it is for")
	case f.refusedBy[0] != "":
		at.Fail(subject+" cannot be enforced on the event "+text.Quote(f.refusedBy[0])+": "+f.refusal.Cause, f.refusal.Remedy)
	default:
		at.Fail(subject+" cannot be enforced: "+f.refusal.Cause, f.refusal.Remedy)
	}
}
