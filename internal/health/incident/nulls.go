package incident

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"contractgateway/internal/base/fieldpath"
	"contractgateway/internal/base/text"
	"contractgateway/internal/health/tally"
)

const (
	// A null_window is divided into this many slots. A slow topic's window extends further back, up to maxSlots.
	slots      = 10
	maxSlots   = 32
	rateDigits = 4 // Significant digits of a null rate in a summary.
	// maxRecordWait is how long a finding that only new records can clear stays open without any record.
	maxRecordWait = 7 * 24 * time.Hour
)

// nullWindow holds one field's recent null counts, or one rule's recent failures.
type nullWindow struct {
	Version string `json:"Version"`
	Event   string `json:"Event,omitempty"`
	Field   string `json:"Field"`
	// Slots is ordered oldest first.
	Slots []slot `json:"Slots"`
	// LegacyProducer is the producer that release 1 named for a breach. It is used until Breach has Producers.
	LegacyProducer struct {
		Name string `json:"Name"`
		Lead int64  `json:"Lead"`
	} `json:"Culprit,omitzero"`
	Breach breach `json:"Breach,omitzero"`

	// added counts the records since the last evaluation.
	added tally.Share
}

type slot struct {
	// End is in Unix milliseconds.
	End int64 `json:"end"`
	tally.Share
	// Producers breaks the counts down by producer. It is filled in only while the window has nulls.
	Producers []producerShare `json:"producers,omitempty"`
}

type breach struct {
	Since time.Time `json:"Since"`
	// Worst is the highest null rate during the breach, and Nulls counts the nulls during it.
	Worst float64 `json:"Worst"`
	Nulls int64   `json:"Nulls"`
	// Under is when the rate came back within the limit, or zero while it is over.
	Under time.Time `json:"Under,omitzero"`
	// Clean counts the records since the last evaluation whose new records were over the limit.
	Clean int64 `json:"Clean"`
	// Recovery counts the records since Under.
	Recovery tally.Share `json:"Recovery,omitzero"`
	// Producers lists the producers that were over the limit when the field last was, worst first.
	Producers []producerShare `json:"Producers,omitempty"`
}

// syncWindows keeps exactly one window for each limit, in the same order as limits.
func (w *Evaluator) syncWindows(limits []NullLimit) {
	if slices.EqualFunc(w.State.Windows, limits, func(n nullWindow, l NullLimit) bool {
		return n.Version == l.Version && n.Event == l.Event && n.Field == l.Field
	}) {
		return
	}
	known := map[[3]string]nullWindow{}
	for _, n := range w.State.Windows {
		known[[3]string{n.Version, n.Event, n.Field}] = n
	}
	w.State.Windows, w.shares = nil, 0
	for _, limit := range limits {
		n := known[[3]string{limit.Version, limit.Event, limit.Field}]
		n.Version, n.Event, n.Field = limit.Version, limit.Event, limit.Field
		w.State.Windows = append(w.State.Windows, n)
	}
}

func (w *Evaluator) addNulls(rules TopicRules, e tally.Entry, counted time.Time) {
	w.syncWindows(rules.Limits)
	width := max(rules.Policy.NullWindow.Milliseconds()/slots, 1)
	end := (counted.UnixMilli() + width - 1) / width * width
	for i := range w.State.Windows {
		n := &w.State.Windows[i]
		if n.Event != e.Event || n.Version != e.Version || e.Nulls[n.Field].Total == 0 {
			continue
		}
		share := e.Nulls[n.Field]
		at, known := slices.BinarySearchFunc(n.Slots, end, func(s slot, end int64) int { return cmp.Compare(s.End, end) })
		if !known {
			n.Slots = slices.Insert(n.Slots, at, slot{End: end})
		}
		n.Slots[at].Share, n.added = n.Slots[at].Plus(share), n.added.Plus(share)
		if slices.ContainsFunc(n.Slots, func(s slot) bool { return s.Nulls > 0 }) {
			if w.shares == 0 {
				w.shares = w.sharesKept()
			}
			w.shares = n.addProducerShare(at, e.Producer, share, w.shares)
		}
	}
}

// slide drops the slots before start, except those needed to hold enough records. It returns the remaining counts.
func (n *nullWindow) slide(start time.Time, enough int64) (held tally.Share) {
	first := len(n.Slots)
	for first > 0 && (n.Slots[first-1].End > start.UnixMilli() || held.Total < enough) {
		first--
		held = held.Plus(n.Slots[first].Share)
	}
	n.Slots = slices.Delete(n.Slots, 0, first)
	for len(n.Slots) > maxSlots {
		size := func(i int) int64 { return n.Slots[i].Total + n.Slots[i+1].Total }
		smallest := 0
		for i := range len(n.Slots) - slots - 2 { // Never merge the newest slots, which cover the null_window itself.
			if size(i) < size(smallest) {
				smallest = i
			}
		}
		n.Slots[smallest+1].Share = n.Slots[smallest+1].Plus(n.Slots[smallest].Share)
		n.Slots[smallest+1].Producers = addShares(n.Slots[smallest+1].Producers, n.Slots[smallest].Producers...)
		n.Slots = slices.Delete(n.Slots, smallest, smallest+1)
	}
	return held
}

// exceeds reports whether the rate is over the limit, allowing for limits such as 0.7% that a float cannot represent.
func exceeds(s tally.Share, limit float64) bool { return s.Rate() > limit*(1+1e-12) }

// provesUnder reports whether the counts in s, collected over the time took, would be very unlikely if the true null
// rate were still at the limit.
func provesUnder(s tally.Share, limit float64, took time.Duration) bool {
	const chance, standardErrors, longest = 0.01, 3, 24 * time.Hour
	records := float64(s.Total)
	if s.Nulls == 0 {
		// Accept a day without nulls too, or a slow topic with a tiny limit could never recover.
		return s.Total > 0 && (limit == 0 || took >= longest || math.Pow(1-limit, records) <= chance)
	}
	return limit-s.Rate() >= standardErrors*math.Sqrt(limit*(1-limit)/records)
}

func (n *nullWindow) evaluate(limit float64, length time.Duration, enough int64, now time.Time) tally.Share {
	over := func(s tally.Share) bool { return exceeds(s, limit) }
	held, added, b := n.slide(now.Add(-length), enough), n.added, &n.Breach
	n.added = tally.Share{}
	if b.Since.IsZero() {
		if added.Total > 0 && held.Total >= enough && over(held) {
			*b = breach{Since: now, Worst: held.Rate(), Nulls: held.Nulls}
			n.noteProducersOverLimit(limit)
		}
		return held
	}
	b.Nulls, b.Clean, b.Recovery = b.Nulls+added.Nulls, b.Clean+added.Total, b.Recovery.Plus(added)
	switch {
	case len(n.Slots) == 0 || now.Sub(time.UnixMilli(n.Slots[len(n.Slots)-1].End)) > max(maxRecordWait, length):
		n.Slots, *b, held = nil, breach{}, tally.Share{}
	case over(held):
		b.Under, b.Worst = time.Time{}, max(b.Worst, held.Rate())
		if over(added) {
			b.Clean = 0
			n.noteProducersOverLimit(limit)
		}
	case b.Under.IsZero():
		b.Under, b.Recovery = now, added
	case now.Sub(b.Under) < length || b.Clean < enough:
	case provesUnder(held, limit, 0), provesUnder(b.Recovery, limit, now.Sub(b.Under)):
		*b = breach{}
	}
	return held
}

func (w *Evaluator) evaluateNulls(rules TopicRules, now time.Time) (findings []Finding) {
	w.syncWindows(rules.Limits)
	w.Nulls, w.shares = w.Nulls[:0], 0
	policy := rules.Policy
	enough := int64(max(policy.NullMinRecords, 1))
	// One field that is breached in several event types is one finding.
	var fields [][2]string
	breached := map[[2]string][]breachedLimit{}
	for i, limit := range rules.Limits {
		n := &w.State.Windows[i]
		held := n.evaluate(limit.Limit, policy.NullWindow, enough, now)
		w.Nulls = append(w.Nulls, NullRate{
			Version: n.Version, Event: n.Event, Field: n.Field, Limit: limit.Limit, Share: held, Evaluated: held.Total >= enough, Breached: n.Breach.Since,
		})
		if n.Breach.Since.IsZero() {
			continue
		}
		field := [2]string{n.Version, n.Field}
		if breached[field] == nil {
			fields = append(fields, field)
		}
		breached[field] = append(breached[field], breachedLimit{n, limit.Limit})
	}
	for _, field := range fields {
		findings = append(findings, rules.breachFinding(breached[field]))
	}
	return findings
}

type breachedLimit struct {
	*nullWindow
	limit float64
}

// breachFinding reports the breaches of one field or rule, of which there is one for each event type that has one.
func (t TopicRules) breachFinding(breaches []breachedLimit) Finding {
	slices.SortStableFunc(breaches, func(a, b breachedLimit) int { return cmp.Compare(b.Breach.Worst, a.Breach.Worst) })
	worst := breaches[0]
	f := Finding{
		Kind: NullBreach, Severity: Critical, Version: worst.Version, Field: worst.Field, Since: worst.Breach.Since,
		Producer: worst.LegacyProducer.Name, Consumers: t.Consumers(worst.Version, worst.Field),
	}
	var all breach
	for _, b := range breaches {
		f.Records, all.Producers = f.Records+b.Breach.Nulls, addShares(all.Producers, b.Breach.Producers...)
		if b.Breach.Since.Before(f.Since) {
			f.Since = b.Breach.Since
		}
		if b.Event != "" {
			f.Events = append(f.Events, b.Event)
		}
	}
	rate, limit := text.Percent(worst.Breach.Worst, rateDigits)+" of records"+ofEvents(worst.Event), text.Percent(worst.limit, rateDigits)
	f.Summary = fmt.Sprintf("%s was null in %s, over its limit of %s", f.Field, rate, limit)
	blocked := "records with a null there"
	if _, isRule := fieldpath.RuleName(f.Field); isRule {
		f.Kind, blocked = RuleBreach, "records that fail it"
		f.Summary = fmt.Sprintf("%s failed for %s; its limit is %s", fieldpath.Describe(f.Field), rate, limit)
	}
	if len(f.Events) > 1 {
		f.Summary += "; it is also over the limit in " + eventTypes(f.Events[1:])
	}
	slices.SortFunc(all.Producers, worstFirst)
	all.nameProducers(&f)
	if t.blocksNulls() {
		f.Summary += "; " + blocked + " are now " + t.describeAction(f.Version)
	}
	return f
}
