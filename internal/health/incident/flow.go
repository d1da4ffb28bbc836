package incident

import (
	"slices"
	"strings"
	"time"

	"contractgateway/freshness"
	"contractgateway/internal/base/text"
	"contractgateway/internal/health/tally"
)

// Excuse takes note that a replica's counts of some time are lost. Any producer
// may have sent then, so the cadence starts afresh, unless the topic's present
// end shows that none did.
func (w *Watch) Excuse(lost freshness.Span, end End) {
	g := w.Memory.Growth
	if w.Memory.Promised.IsZero() || end.Partitions > 0 && end == g.End && !g.Grew.After(lost.From) {
		return
	}
	excuse := func(name string, flow Flow) {
		if flow != FlowFresh && flow != FlowWaiting {
			return // Only a record ends a silence that has been found.
		}
		if w.Memory.Excused == nil {
			w.Memory.Excused = map[string]time.Time{}
		}
		w.Memory.Excused[name] = lost.To
	}
	excuse("", w.Flow)
	for _, p := range w.Producers {
		excuse(p.Name, p.Flow)
	}
}

// declare brings the producers and the promise up to date with the terms.
func (w *Watch) declare(terms Terms, now time.Time) {
	var declared []string
	if c := terms.Contract(""); c != nil {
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
			delete(w.Memory.Excused, p.Name)
		}
	}
	w.Producers = slices.DeleteFunc(w.Producers, func(p Producer) bool { return p.Declared.IsZero() && p.LastSeen.IsZero() })
	if terms.cadence().Every == 0 {
		w.Memory.Promised, w.Memory.Excused = time.Time{}, nil
	} else if w.Memory.Promised.IsZero() {
		w.Memory.Promised = now
	}
}

func (w *Watch) judgeFlow(terms Terms, now time.Time, outages []freshness.Span) (findings []Finding) {
	w.declare(terms, tally.Later(now, terms.Read))
	cadence, g := terms.cadence(), &w.Memory.Growth
	until := w.Bypassed.Add(bypassHold)
	if cadence.Every > 0 && !g.Since.IsZero() {
		until = freshness.Deadline(cadence, w.Bypassed, outages...)
	}
	if len(terms.Contracts) == 0 || !now.Before(until) {
		g.Since, g.Records = time.Time{}, 0
	}

	var unheard []string
	check := func(name string, declared time.Time, a *Arrivals) {
		since := tally.Later(tally.Later(w.Memory.Promised, declared), w.Memory.Excused[name])
		state := freshness.Check(cadence, freshness.Feed{Since: since, LastSeen: a.LastSeen, LastLanded: a.LastLanded}, now, outages...)
		a.Flow = Flow(state)
		switch {
		case !state.Overdue():
		case state != freshness.AllRejected && !g.Since.IsZero() && (name == "" || w.Flow == FlowBypassed):
			// The topic is not silent, and nobody can tell who writes to it.
			a.Flow = FlowBypassed
			if name != "" {
				unheard = append(unheard, name)
			}
		case state == freshness.AllRejected && terms.refusesNulls() && slices.ContainsFunc(w.Nulls, func(n NullRate) bool { return !n.Breached.IsZero() }):
			// The breach's page has said that its records are refused.
		default:
			findings = append(findings, w.overdue(terms, name, a, tally.Later(w.Memory.Promised, declared)))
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
		// A producer's finding says all that the topic's would, and names it.
		if ofTopic > 0 && slices.ContainsFunc(findings[1:], func(f Finding) bool { return f.Kind == findings[0].Kind }) {
			findings = findings[1:]
		}
	}
	if !g.Since.IsZero() {
		f := Finding{
			Kind: Bypass, Severity: Warning, Since: g.Since, Records: g.Records, Consumers: terms.Consumers(""),
			Summary: "the topic grows by more records than the gateway passes, so a producer bypasses it and goes unchecked",
		}
		if len(unheard) > 0 {
			f.Summary += "; not heard from: " + strings.Join(unheard, ", ")
		}
		findings = append(findings, f)
	}
	return findings
}

// overdue words the broken promise of a producer, or of the topic if name is empty.
func (w *Watch) overdue(terms Terms, name string, a *Arrivals, promised time.Time) Finding {
	f := Finding{Severity: Critical, Producer: name, Since: a.LastLanded, Consumers: terms.Consumers("")}
	if f.Since.IsZero() {
		f.Since = promised
	}
	bypassed := w.Bypassed.After(a.LastSeen)
	switch {
	case bypassed && a.Flow != FlowAllRejected && (name == "" || w.Flow == FlowSilent):
		a.Flow, f.Kind, f.Since = FlowSilent, Silence, w.Bypassed
		f.Summary = "records" + from(name) + " have stopped, and the topic's last ones bypassed the gateway"
	case a.Flow == FlowNeverSeen:
		// A contract often comes before its producer, and then nothing has broken yet.
		f.Kind, f.Severity, f.Summary = NeverSeen, Warning, "no record"+from(name)+" has ever been seen"
	case a.Flow == FlowAllRejected:
		f.Kind, f.Summary = AllRejected, "records"+from(name)+" keep coming, but every one is rejected"
	default:
		f.Kind, f.Since, f.Summary = Silence, a.LastSeen, "records"+from(name)+" have stopped"
		if last := slices.IndexFunc(w.Producers, func(p Producer) bool { return p.LastSeen.Equal(a.LastSeen) }); name == "" && last >= 0 {
			f.Producer = w.Producers[last].Name
		}
	}
	if bypassed && name != "" && !w.Memory.Growth.Since.IsZero() {
		f.Summary += ", unless they are among those that bypass the gateway"
	}
	f.Summary += "; the contract promises one every " + text.Duration(terms.cadence().Every)
	return f
}
