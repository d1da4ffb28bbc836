package incident

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"contractgateway/contract"
	"contractgateway/freshness"
	"contractgateway/internal/base/text"
	"contractgateway/internal/health/tally"
	"contractgateway/validate"
)

// maxRuns bounds a topic's runs. Further producers share one of each kind and version.
const maxRuns = 20

// run is one producer's records with one kind of fault, until it has mended.
type run struct {
	Kind     Kind   `json:"Kind"`
	Version  string `json:"Version"`
	Producer string `json:"Producer"`
	// Revision is that of the latest records, to which Causes is confined.
	Revision uint64        `json:"Revision,omitempty"`
	First    time.Time     `json:"First"`
	Last     time.Time     `json:"Last"`
	Records  int64         `json:"Records"`
	Causes   []tally.Cause `json:"Causes,omitempty"`
	// Rules fingerprints the rules of each cause's field, as they were in that revision.
	Rules map[string]uint64 `json:"Rules,omitempty"`
	// Future counts the stale records whose time lay ahead.
	Future int64 `json:"Future,omitempty"`
	// Raised is set once the run has been a finding.
	Raised bool `json:"Raised"`
	// Landed is set while its latest bad records were let through.
	Landed bool `json:"Landed,omitempty"`
}

func (w *Watch) addRuns(terms Terms, e tally.Entry) {
	// Nulls that are refused belong to their breach, and make no second page.
	bad := e.Bad()
	causes := slices.DeleteFunc(slices.Clone(e.Causes), func(c tally.Cause) bool { return c.Code == validate.CodeNullSLA })
	if len(causes) < len(e.Causes) {
		var others int64
		for _, c := range causes {
			others += c.Records
		}
		bad = min(bad, others)
	}
	w.noteFailing(terms, e, bad, causes)
	w.Memory.Runs = extend(w.Memory.Runs, maxRuns, Violations, e, bad, causes)
	w.Memory.Runs = extend(w.Memory.Runs, maxRuns, Stale, e, e.Stale, nil)
	if e.Untimed < e.Accepted-e.Tombstones {
		w.Memory.Runs = slices.DeleteFunc(w.Memory.Runs, func(r run) bool { return r.is(AgeUnknown, e.Key) && !r.Raised })
	} else {
		w.Memory.Runs = extend(w.Memory.Runs, maxRuns, AgeUnknown, e, e.Untimed, nil)
	}
}

func (r run) is(kind Kind, key tally.Key) bool {
	return r.Kind == kind && r.Version == key.Version && r.Producer == key.Producer
}

// extend adds records to their run. Past most runs, it counts new producers as one.
func extend(runs []run, most int, kind Kind, e tally.Entry, records int64, causes []tally.Cause) []run {
	if records == 0 {
		return runs
	}
	find := func() int { return slices.IndexFunc(runs, func(r run) bool { return r.is(kind, e.Key) }) }
	if find() < 0 && len(runs) >= most {
		e.Producer = tally.Other
	}
	if find() < 0 {
		runs = append(runs, run{Kind: kind, Version: e.Version, Producer: e.Producer, First: e.LastSeen})
	}
	r := &runs[find()]
	if r.Revision != e.Revision {
		r.Revision, r.Causes = e.Revision, nil
	}
	r.Last, r.Records, r.Causes = tally.Later(r.Last, e.LastSeen), r.Records+records, tally.AddCauses(r.Causes, causes)
	r.Landed = e.Flagged > 0 && e.Flagged == e.Bad()
	if kind == Stale {
		r.Future += e.Future
	}
	return runs
}

// mended waits for proof, so that a producer with a bad record in each hourly
// batch pages once: records that land a null_window after the last bad one, or
// else the time by which the next batch was due.
func (w *Watch) mended(r run, terms Terms, now time.Time) bool {
	quiet := r.Last.Add(terms.Policy.NullWindow)
	if now.Before(quiet) {
		return false
	}
	for _, p := range w.Producers {
		if p.Name == r.Producer && p.LastLanded.After(quiet) {
			return true
		}
	}
	if r.Kind == AgeUnknown {
		return now.Sub(r.Last) > abandoned || w.LastLanded.After(quiet) && now.After(freshness.Deadline(terms.cadence(), r.Last))
	}
	return now.After(freshness.Deadline(terms.cadence(), r.Last))
}

func (w *Watch) judgeRuns(terms Terms, now time.Time) (findings []Finding) {
	w.Memory.Runs = slices.DeleteFunc(w.Memory.Runs, func(r run) bool {
		// A run that is caught up on late is still told once.
		return r.Kind != Violations && terms.freshness(r.Version).MaxAge == 0 || r.Raised && w.mended(r, terms, now)
	})
	w.AgeUnknown = false
	for i := range w.Memory.Runs {
		r := &w.Memory.Runs[i]
		f := Finding{Kind: r.Kind, Severity: Critical, Version: r.Version, Producer: r.Producer, Since: r.First, Records: r.Records}
		age := terms.freshness(r.Version)
		f.Field, f.Consumers = age.TimeField, terms.Consumers(r.Version)
		clock := cmp.Or(age.TimeField, "the Kafka timestamp")
		switch r.Kind {
		case Violations:
			// Records that were let through have left no letters.
			terms.describe(&f, *r)
			if terms.Policy.Mode == contract.ModeEnforce && !r.Landed {
				f.Action = "gateway dlq list " + w.Topic
			}
		case Stale:
			fault := "more than " + text.Duration(age.MaxAge) + " old"
			if r.Future == r.Records {
				fault = "far in the future"
			} else if r.Future > 0 {
				fault += ", or far in the future,"
			}
			f.Summary = fmt.Sprintf("records%s are stale: %s is %s on arrival", from(r.Producer), clock, fault)
		case AgeUnknown:
			w.AgeUnknown = true
			if r.Last.Sub(r.First) < terms.Policy.NullWindow && !r.Raised {
				continue
			}
			f.Severity, f.Summary = Warning, fmt.Sprintf("max_age cannot be evaluated: %s is missing in every record%s", clock, from(r.Producer))
		}
		r.Raised = true
		findings = append(findings, f)
	}
	w.Memory.Runs = slices.DeleteFunc(w.Memory.Runs, func(r run) bool { return !r.Raised && w.mended(r, terms, now) })
	return findings
}

// describe words a finding of violations by their commonest cause.
func (t Terms) describe(f *Finding, r run) {
	causes := r.Causes
	if r.Landed { // A switch to enforce changes nothing for a producer that has stopped sending them.
		t.Policy.Mode = contract.ModeObserve
	}
	f.Field, f.Summary = "", "records"+from(f.Producer)+" break the contract and are "+t.fate(f.Version)
	if t.Policy.Mode != contract.ModeEnforce {
		// They land as they did without the gateway, so this wakes nobody, and
		// only the readers of the bad fields are affected.
		var fields []string
		for _, c := range causes {
			fields = append(fields, c.Field)
		}
		f.Severity, f.Consumers = Warning, t.Consumers(f.Version, fields...)
	}
	if len(causes) == 0 {
		return
	}
	top := slices.MaxFunc(causes, func(a, b tally.Cause) int { return cmp.Compare(a.Records, b.Records) })
	f.Code, f.Field, f.Summary = top.Code, top.Field, f.Summary+": "+string(top.Code)
	if top.Field != "" {
		f.Summary += " at " + top.Field
	}
	// What a constraint finds is only the value's type, which is not at fault.
	if top.Code == validate.CodeConstraint && top.Expected != "" {
		f.Summary += " (must be " + top.Expected + ")"
	} else if top.Expected != "" && top.Found != "" {
		f.Summary += fmt.Sprintf(" (expected %s, found %s)", top.Expected, top.Found)
	}
	if len(causes) > 1 {
		f.Summary += fmt.Sprintf(", and %d more", len(causes)-1)
	}
}
