package incident

import (
	"slices"
	"strings"
	"time"

	"contractgateway/freshness"
	"contractgateway/internal/base/text"
	"contractgateway/internal/health/tally"
)

// NoteLostCounts records that a replica's counts for a period are lost. Any producer may have sent records then, so
// freshness deadlines restart from the end of the period, unless the end offsets show that the topic did not grow.
func (w *Evaluator) NoteLostCounts(lost freshness.Span, end EndOffsets) {
	g := w.State.Growth
	if end.Partitions > 0 && end == g.EndOffsets && !g.Grew.After(lost.From) {
		return
	}
	for name := range w.State.EventsSince {
		if !w.ArrivalsOfEvent(name).Flow.overdue() {
			w.State.EventsSince[name] = lost.To
		}
	}
	restart := func(name string, flow Flow) {
		if flow != FlowFresh && flow != FlowWaiting {
			return // Once a silence has been reported, only a record ends it.
		}
		if w.State.UncountedUntil == nil {
			w.State.UncountedUntil = map[string]time.Time{}
		}
		w.State.UncountedUntil[name] = lost.To
	}
	restart("", w.Flow)
	for _, p := range w.Producers {
		restart(p.Name, p.Flow)
	}
}

// syncContract updates the declared producers, and the start of the freshness promise, from the current contract.
func (w *Evaluator) syncContract(rules TopicRules, now time.Time) {
	var declared []string
	if c := rules.Contract(""); c != nil {
		declared = c.Producers
	}
	declared = slices.Sorted(slices.Values(declared))
	for _, name := range declared {
		if p := w.producer(name); p.Declared.IsZero() {
			p.Declared = now
		}
	}
	w.Flow = ""
	for i := range w.Producers {
		p := &w.Producers[i]
		p.Flow = ""
		if _, listed := slices.BinarySearch(declared, p.Name); !listed {
			p.Declared = time.Time{}
			delete(w.State.UncountedUntil, p.Name)
		}
	}
	w.Producers = slices.DeleteFunc(w.Producers, func(p Producer) bool { return p.Declared.IsZero() && p.LastSeen.IsZero() })
	if rules.cadence().Every == 0 {
		w.State.Promised, w.State.UncountedUntil = time.Time{}, nil
	} else if w.State.Promised.IsZero() {
		w.State.Promised = now
	}
}

func (w *Evaluator) evaluateFlow(rules TopicRules, now time.Time, outages []freshness.Span) (findings []Finding) {
	w.syncContract(rules, tally.Later(now, rules.LoadedAt))
	cadence, g := rules.cadence(), &w.State.Growth
	until := w.Bypassed.Add(bypassHold)
	if cadence.Every > 0 && !g.Since.IsZero() {
		until = freshness.Deadline(cadence, w.Bypassed, outages...)
	}
	if len(rules.Contracts) == 0 || !now.Before(until) {
		g.Since, g.Records = time.Time{}, 0
	}

	var unheard []string
	check := func(name string, declared time.Time, a *Arrivals) {
		since := tally.Later(tally.Later(w.State.Promised, declared), w.State.UncountedUntil[name])
		state := freshness.Check(cadence, freshness.Feed{Since: since, LastSeen: a.LastSeen, LastLanded: a.LastLanded}, now, outages...)
		a.Flow = Flow(state)
		switch {
		case !state.Overdue():
		case state != freshness.AllRejected && !g.Since.IsZero() && (name == "" || w.Flow == FlowBypassed):
			// Records reach the topic without passing the gateway, so it is unknown which producer sends them.
			a.Flow = FlowBypassed
			if name != "" {
				unheard = append(unheard, name)
			}
		case state == freshness.AllRejected && rules.blocksNulls() && slices.ContainsFunc(w.Nulls, func(n NullRate) bool { return !n.Breached.IsZero() }):
			// The page about the null breach has already said that these records are blocked.
		default:
			f := w.overdue(rules, name, a, tally.Later(w.State.Promised, declared))
			f.Overdue = freshness.Deadline(cadence, tally.Later(f.Since, since), outages...)
			findings = append(findings, f)
		}
	}
	if cadence.Every > 0 {
		check("", time.Time{}, &w.Arrivals)
		ofTopic := len(findings)
		for i := range w.Producers {
			if p := &w.Producers[i]; !p.Declared.IsZero() {
				check(p.Name, p.Declared, &p.Arrivals)
			}
		}
		// Drop the topic's finding if a producer has one of the same kind, which says the same and names the producer.
		if ofTopic > 0 && slices.ContainsFunc(findings[1:], func(f Finding) bool { return f.Kind == findings[0].Kind }) {
			findings = findings[1:]
		}
	}
	if !g.Since.IsZero() {
		f := Finding{
			Kind: Bypass, Severity: Warning, Since: g.Since, Records: g.Records, Consumers: rules.Consumers(""),
			Summary: "the topic grows by more records than the gateway passes, so a producer bypasses it and goes unchecked",
		}
		if len(unheard) > 0 {
			f.Summary += "; not heard from: " + strings.Join(unheard, ", ")
		}
		findings = append(findings, f)
	}
	return findings
}

// overdue returns the finding for a producer that missed its freshness deadline, or for the topic if name is empty.
func (w *Evaluator) overdue(rules TopicRules, name string, a *Arrivals, promised time.Time) Finding {
	f := Finding{Severity: Critical, Producer: name, Since: a.LastLanded, Consumers: rules.Consumers("")}
	if f.Since.IsZero() {
		f.Since = promised
	}
	bypassed := w.Bypassed.After(a.LastSeen)
	switch {
	case bypassed && a.Flow != FlowAllRejected && (name == "" || w.Flow == FlowSilent):
		a.Flow, f.Kind, f.Since = FlowSilent, Silence, w.Bypassed
		f.Summary = "records" + from(name) + " have stopped, and the topic's last ones bypassed the gateway"
	case a.Flow == FlowNeverSeen:
		// Only warn, because a contract is often applied before its producer is deployed.
		f.Kind, f.Severity, f.Summary = NeverSeen, Warning, "no record"+from(name)+" has ever been seen"
	case a.Flow == FlowAllRejected:
		f.Kind, f.Summary = AllRejected, "records"+from(name)+" keep coming, but every one is rejected"
	default:
		f.Kind, f.Since, f.Summary = Silence, a.LastSeen, "records"+from(name)+" have stopped"
		if last := slices.IndexFunc(w.Producers, func(p Producer) bool { return p.LastSeen.Equal(a.LastSeen) }); name == "" && last >= 0 {
			f.Producer = w.Producers[last].Name
		}
	}
	if bypassed && name != "" && !w.State.Growth.Since.IsZero() {
		f.Summary += ", unless they are among those that bypass the gateway"
	}
	f.Summary += "; the contract promises one every " + text.Duration(rules.cadence().Every)
	return f
}
