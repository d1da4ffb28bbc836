package incident

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"contractgateway/internal/base/text"
	"contractgateway/internal/base/yamlfile/policyfile"
	"contractgateway/internal/health/tally"
	"contractgateway/validate"
)

// maxOfKind limits an incident's findings of one kind. One extra finding summarises the rest.
const maxOfKind = maxStreaks + 1

// identity holds the fields that make two findings the same finding.
type identity struct {
	Kind     Kind          `json:"Kind"`
	Version  string        `json:"Version,omitempty"`
	Producer string        `json:"Producer,omitempty"`
	Field    string        `json:"Field,omitempty"`
	Drift    int64         `json:"Drift,omitempty"`
	Event    string        `json:"Event,omitempty"`
	Code     validate.Code `json:"Code,omitempty"`
}

// identity ignores what can change while a problem lasts, such as the field of a violations finding, the producer of
// a breach, and the event types that bad records have.
func (f Finding) identity() identity {
	id := identity{Kind: f.Kind, Version: f.Version, Producer: f.Producer, Field: f.Field, Drift: f.Drift}
	switch {
	case f.Topics > 0:
		id.Producer, id.Code = "", f.Code
	case f.Kind == NullBreach, f.Kind == RuleBreach, f.Kind.IsSunset():
		id.Producer = ""
	case f.Kind == Violations, len(f.Events) > 0 && (f.Kind == Stale || f.Kind == AgeUnknown):
		id.Field = ""
	case len(f.Events) > 0 && !f.Overdue.IsZero():
		id.Event = f.Events[0]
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
			rests = append(rests, Finding{Kind: f.Kind, Field: tally.Other, Severity: f.Severity, Since: f.Since, Action: "gateway status " + policyfile.ShellWord(topic)})
		}
	}
	for i, rest := range rests {
		rests[i].Summary = fmt.Sprintf("%s of the kind %s", text.Count(counts[rest.Kind]-maxOfKind, "more finding"), rest.Kind)
		if rest.Kind == Drift || rest.Kind == Paused {
			rests[i].Action = "gateway drift list " + policyfile.ShellWord(topic)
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
