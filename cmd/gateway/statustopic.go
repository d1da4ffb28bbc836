package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"contractgateway/contract"
	"contractgateway/internal/base/fieldpath"
	"contractgateway/internal/base/text"
	"contractgateway/internal/health/incident"
	"contractgateway/internal/ops"
)

// writeTopicDetails writes the tables that follow the facts about a topic or a family.
func writeTopicDetails(out *output, s ops.TopicStatus) {
	writeEvents(out, s)
	writeRates(out, s, "NULL SLA", "nulls", s.Nulls)
	writeRules(out, s)
	var failing []ops.NullStatus
	for _, rule := range s.RuleRates {
		failing = append(failing, rule.AsRate())
	}
	writeRates(out, s, "MAX FAILING", "records that fail it", failing)
	out.startTable(len(s.Producers), "PRODUCER", "DECLARED", "FLOW", "LAST RECORD", "LAST WRITTEN")
	for _, p := range s.Producers {
		declared := "yes"
		if p.Declared.IsZero() {
			declared = "no"
		}
		out.row(p.Name, declared, flowText(p.Flow), relative(p.LastSeen, s.At), relative(p.LastLanded, s.At))
	}
	if s.ShowsSenders() {
		writeSenders(out, s)
	}
	out.startTable(len(s.NotEvaluated), "NOT EVALUATED")
	for _, note := range s.NotEvaluated {
		out.row(note)
	}
	out.startTable(len(s.Policy), "POLICY", "VALUE", "FROM")
	for _, v := range s.Policy {
		out.row(v.Key, v.Value, string(v.From))
	}
}

// writeContractFacts adds to a topic's facts whatever its contract demands beyond the fields of the value.
func writeContractFacts(out *output, s ops.TopicStatus) {
	fact := func(name, value string) {
		if value != "" {
			out.row(name, value)
		}
	}
	for _, sunset := range s.Sunsets {
		date := fmt.Sprintf("version %s at %s (%s)", sunset.Version, timestamp(sunset.At), relative(sunset.At, s.At))
		if len(sunset.StillSentBy) > 0 {
			date += "; still sent by " + text.Some(sunset.StillSentBy, statusFindings)
		}
		fact("Sunset", date)
	}
	fact("Envelope", string(s.Contract.Envelope))
	if s.Contract.EventType != (contract.EventType{}) {
		fact("Event types", "told apart by "+s.Contract.EventType.String())
	}
	fact("Key", s.Contract.Key)
	fact("Headers", strings.Join(s.Contract.Headers, ", "))
}

// writeFirstRows writes the first statusRows of a table that can grow with the number of event types or tenants.
func writeFirstRows[T any](out *output, rows []T, cells func(T) []string) {
	for _, row := range rows[:min(len(rows), statusRows)] {
		out.row(cells(row)...)
	}
	if len(rows) > statusRows {
		out.line("and %d more, which --json lists", len(rows)-statusRows)
	}
}

func writeEvents(out *output, s ops.TopicStatus) {
	events := slices.Clone(s.Events)
	late := func(e ops.EventStatus) int {
		return slices.Index([]incident.Flow{incident.FlowNeverSeen, incident.FlowAllRejected, incident.FlowSilent}, e.Flow)
	}
	slices.SortStableFunc(events, func(a, b ops.EventStatus) int { return cmp.Or(late(b)-late(a), cmp.Compare(b.Bad, a.Bad)) })
	out.startTable(len(events), "EVENT TYPE", "GOOD 1H", "BAD 1H", "LAST RECORD", "CADENCE", "MAX AGE")
	writeFirstRows(out, events, func(e ops.EventStatus) []string {
		promise := cmp.Or(e.Freshness, &ops.FreshnessPromise{})
		if s.RegistryDown != "" {
			return []string{e.Name, "", "", "", cadenceText(promise, ""), promise.MaxAge}
		}
		return []string{e.Name, text.Number(e.Good), text.Number(e.Bad), relative(e.LastSeen, s.At), cadenceText(promise, e.Flow), promise.MaxAge}
	})
}

func cadenceText(f *ops.FreshnessPromise, flow incident.Flow) string {
	if f.Every == "" {
		return ""
	}
	return strings.TrimSuffix(fmt.Sprintf("every %s, grace %s: %s", f.Every, f.Grace, flowText(flow)), ": ")
}

// writeRates writes a table of null rates or of rules' rates. refused names the records that an enforced breach blocks.
func writeRates(out *output, s ops.TopicStatus, heading, refused string, rates []ops.NullStatus) {
	cells := func(n ops.NullStatus) []string {
		name, isRule := fieldpath.RuleName(n.Field)
		if !isRule {
			name = n.Field
		}
		rate, state := "", nullState(n, s.Condition != ops.ConditionUnknown, s.At)
		if n.Total > 0 {
			rate = fmt.Sprintf("%s of %s", text.Percent(n.Rate(), 3), text.Number(n.Total))
		}
		if n.Enforced {
			state += "; " + refused + " are refused"
		}
		return []string{name, n.Version, text.Percent(n.Limit, 6), rate, state}
	}
	if len(s.Events) == 0 {
		out.startTable(len(rates), heading, "VERSION", "LIMIT", "RATE", "STATE")
		for _, n := range rates {
			out.row(cells(n)...)
		}
		return
	}
	rates = slices.Clone(rates)
	slices.SortStableFunc(rates, func(a, b ops.NullStatus) int { return b.Breached.Compare(a.Breached) })
	out.startTable(len(rates), heading, "EVENT TYPE", "VERSION", "LIMIT", "RATE", "STATE")
	writeFirstRows(out, rates, func(n ops.NullStatus) []string { return slices.Insert(cells(n), 1, n.Event) })
}

func writeRules(out *output, s ops.TopicStatus) {
	out.startTable(len(s.Contract.Rules), "RULE", "APPLIES TO", "MAY FAIL", "REQUIRES")
	writeFirstRows(out, s.Contract.Rules, func(rule ops.RuleOutline) []string {
		allowed := "never"
		if rule.MaxFailing != nil {
			allowed = text.Percent(*rule.MaxFailing, 6)
		}
		return []string{rule.Name, cmp.Or(rule.Event, "all records"), allowed, strings.Join(strings.Fields(rule.Require), " ")}
	})
}

func writeSenders(out *output, s ops.TopicStatus) {
	out.startTable(len(s.Senders), "VERSION", "SENT BY", "RECORDS", "SINCE", "LAST RECORD", "STATE")
	writeFirstRows(out, s.Senders, func(sender incident.Sender) []string {
		state := "sending"
		if sender.Stopped {
			state = "stopped"
		}
		return []string{sender.Version, sender.Producer, text.Number(sender.Records), relative(sender.FirstSeen, s.At), relative(sender.LastSeen, s.At), state}
	})
}
