package incident

import (
	"fmt"
	"slices"
	"time"

	"contractgateway/internal/base/text"
	"contractgateway/internal/health/tally"
)

// maxOfKind bounds an incident's findings of one kind. One more finding stands for the rest.
const maxOfKind = maxRuns + 1

// identity is what a finding is about.
type identity struct {
	Kind     Kind   `json:"Kind"`
	Version  string `json:"Version,omitempty"`
	Producer string `json:"Producer,omitempty"`
	Field    string `json:"Field,omitempty"`
	Drift    int64  `json:"Drift,omitempty"`
}

// identity is the same for a producer's violations whichever field has most, and for a breach whoever sends the nulls.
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

// Same reports whether two findings are about one thing.
func (f Finding) Same(other Finding) bool { return f.identity() == other.identity() }

func (f Finding) holds() bool { return f.Cleared.IsZero() }

func (f Finding) recent(now time.Time) bool { return f.holds() || now.Sub(f.Cleared) < newsAgain }

// Latest keeps only the last of the findings that are about the same thing.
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

// bound keeps the worst and oldest findings of each kind, and sums up the others.
func bound(topic string, findings []Finding) []Finding {
	if len(findings) <= maxOfKind {
		return findings
	}
	findings = slices.Clone(findings)
	slices.SortStableFunc(findings, func(a, b Finding) int {
		if a.Severity != b.Severity {
			return b.Severity.Rank() - a.Severity.Rank()
		}
		return a.Since.Compare(b.Since)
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
