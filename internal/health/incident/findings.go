package incident

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"contractgateway/contract"
	"contractgateway/internal/base/text"
	"contractgateway/internal/health/tally"
)

// maxOfKind limits an incident's findings of one kind. One extra finding summarises the rest.
const maxOfKind = maxStreaks + 1

// identity holds the fields that make two findings the same finding.
type identity struct {
	Kind     Kind   `json:"Kind"`
	Version  string `json:"Version,omitempty"`
	Producer string `json:"Producer,omitempty"`
	Field    string `json:"Field,omitempty"`
	Drift    int64  `json:"Drift,omitempty"`
}

// identity ignores the field of a violations finding and the producer of a null breach, because both can change.
func (f Finding) identity() identity {
	id := identity{f.Kind, f.Version, f.Producer, f.Field, f.Drift}
	switch f.Kind {
	case NullBreach:
		id.Producer = ""
	case Violations:
		id.Field = ""
	}
	return id
}

// Same reports whether two findings are about the same problem.
func (f Finding) Same(other Finding) bool { return f.identity() == other.identity() }

func (f Finding) active() bool { return f.Cleared.IsZero() }

func (f Finding) recent(now time.Time) bool { return f.active() || now.Sub(f.Cleared) < renotifyAfter }

// Latest removes duplicates from findings, keeping the last finding about each problem.
func Latest(findings []Finding) []Finding {
	seen := make(map[identity]bool, len(findings))
	var latest []Finding
	for _, f := range slices.Backward(findings) {
		if !seen[f.identity()] {
			seen[f.identity()], latest = true, append(latest, f)
		}
	}
	slices.Reverse(latest)
	return latest
}

// bound keeps the most severe and oldest findings of each kind, and replaces the others with a summary.
func bound(topic string, findings []Finding) []Finding {
	if len(findings) <= maxOfKind {
		return findings
	}
	findings = slices.Clone(findings)
	slices.SortStableFunc(findings, func(a, b Finding) int {
		return cmp.Or(b.Severity.Rank()-a.Severity.Rank(), a.Since.Compare(b.Since))
	})
	var kept, rests []Finding
	counts := map[Kind]int64{}
	for _, f := range findings {
		counts[f.Kind]++
		switch {
		case counts[f.Kind] <= maxOfKind:
			kept = append(kept, f)
		case counts[f.Kind] == maxOfKind+1:
			rests = append(rests, Finding{Kind: f.Kind, Field: tally.Other, Severity: f.Severity, Since: f.Since, Action: "gateway status " + topic})
		}
	}
	for i, rest := range rests {
		rests[i].Summary = fmt.Sprintf("%s of the kind %s", text.Count(counts[rest.Kind]-maxOfKind, "more finding"), rest.Kind)
		if rest.Kind == Drift || rest.Kind == Paused {
			rests[i].Action = "gateway drift list " + topic
		}
	}
	return append(kept, rests...)
}

// Ending says why a finding cleared. It is empty if good records showed that the problem is fixed.
type Ending struct {
	Because string `json:"cleared_because,omitempty"`
	// Unchecked is true if the problem may continue, but the gateway no longer checks for it.
	Unchecked bool `json:"unchecked,omitempty"`
	// Continued is true if the problem continues in other incidents.
	Continued bool `json:"continued,omitempty"`
}

// Outcome returns a cleared finding's summary, followed by the reason why it cleared, if there is one.
func (f Finding) Outcome() string {
	if f.Because == "" {
		return f.Summary
	}
	return f.Summary + " (ended because " + f.Because + ")"
}

// Unchecked reports whether the incident ended because the gateway stopped checking for its last problem.
func (i Incident) Unchecked() bool {
	return slices.ContainsFunc(i.lastToClear(), func(f Finding) bool { return f.Unchecked })
}

// Continued reports whether the incident ended because its problem continues in other incidents.
func (i Incident) Continued() bool {
	return slices.ContainsFunc(i.lastToClear(), func(f Finding) bool { return f.Continued })
}

// closing returns the last entry of a resolved incident's history.
func (i Incident) closing() string {
	switch {
	case i.Continued():
		return "closed without a recovery, since other incidents have taken over its topics"
	case i.Unchecked():
		return "closed without a recovery, since the fault is no longer checked"
	}
	return "every finding has cleared"
}

// lastToClear returns the findings that cleared last, or nil if any finding is still active.
func (i Incident) lastToClear() (last []Finding) {
	for _, f := range i.Findings {
		switch {
		case f.active():
			return nil
		case last == nil || f.Cleared.After(last[0].Cleared):
			last = []Finding{f}
		case f.Cleared.Equal(last[0].Cleared):
			last = append(last, f)
		}
	}
	return last
}

func endingOf(f Finding, rules TopicRules, w *Evaluator) Ending {
	unchecked := func(because string) Ending { return Ending{Because: because, Unchecked: true} }
	switch {
	case f.Kind == LettersExpiring:
		return Ending{Because: "those letters have been replayed, or Kafka has deleted them"}
	case rules.Policy.Mode == contract.ModeOff:
		return unchecked("the topic's mode is now off, so nothing checks it")
	case w == nil || f.Field == tally.Other || f.Kind == Drift || f.Kind == Paused || f.Kind == Unwatched:
		return Ending{}
	case f.Version != "" && rules.Contract(f.Version) == nil:
		return unchecked("version " + f.Version + " has been retired")
	}
	switch f.Kind {
	case NullBreach:
		at := slices.IndexFunc(w.Nulls, func(n NullRate) bool { return n.Version == f.Version && n.Field == f.Field })
		if at < 0 {
			return unchecked("the field no longer has a null SLA")
		}
		if w.Nulls[at].Total == 0 {
			return unchecked("no record has come for a week")
		}
	case SchemaUnavailable:
		return Ending{Because: "no more records have been diverted, though the earlier ones still need a replay"}
	case Stale, AgeUnknown:
		if rules.freshness(f.Version).MaxAge == 0 {
			return unchecked("the contract no longer has a max_age")
		}
	case Silence, NeverSeen, AllRejected:
		// If records are still overdue, a different finding has replaced this one.
		if a := w.arrivalsOf(f.Producer); !a.LastLanded.After(f.Since) && slices.Contains([]Flow{"", FlowFresh, FlowWaiting}, a.Flow) {
			return unchecked("the contract no longer expects a record by now")
		}
	case Violations:
		if slices.ContainsFunc(w.State.Failing, func(r streak) bool { return r.Producer == f.Producer }) {
			return Ending{Because: "no more bad records have come, though no good ones have shown a fix"}
		}
	case EnforcedIn14Days, EnforcedIn7Days, EnforcedIn1Day:
		if rules.Policy.Mode == contract.ModeEnforce {
			return Ending{Because: "the topic is now enforced"}
		}
		if len(w.evaluateDeadline(rules, rules.Policy.EnforceFrom)) > 0 {
			return Ending{Because: "the date is nearer, or has been moved"}
		}
	}
	return Ending{}
}

// arrivalsOf returns the arrivals of a declared producer. For any other name, it returns the topic's arrivals.
func (w *Evaluator) arrivalsOf(producer string) Arrivals {
	if at := slices.IndexFunc(w.Producers, func(p Producer) bool { return p.Name == producer && !p.Declared.IsZero() }); at >= 0 {
		return w.Producers[at].Arrivals
	}
	return w.Arrivals
}
