package server

import (
	"cmp"
	"context"
	"log/slog"
	"maps"
	"slices"
	"sync"

	"contractgateway/internal/health/tally"
)

// maxOffenders limits how many producers one summary in the log names.
const maxOffenders = 5

// reportCounts starts a loop that logs summaries of the record counts. The returned function takes the
// counts gathered since its last call, adds them to the metrics and to the next summary, and returns them.
func (s *Server) reportCounts() (drain func() []tally.Counts) {
	var mu sync.Mutex
	var unreported []tally.Counts
	report := func() {
		mu.Lock()
		counts := unreported
		unreported = nil
		mu.Unlock()
		if len(counts) == 0 {
			return
		}
		summarise(s.log, counts)
		if s.options.onCounts != nil {
			s.options.onCounts(counts)
		}
	}
	s.onClose(report)
	s.every(s.options.pace.counts, func(context.Context) { report() })
	return func() []tally.Counts {
		counts := s.book.Drain()
		s.traffic.add(counts)
		mu.Lock()
		defer mu.Unlock()
		unreported = append(unreported, counts...)
		return counts
	}
}

// offender is one producer's bad records on one topic and version.
type offender struct {
	tally.Key
	owner   string
	records int64
	// causes counts records by code and field.
	causes map[tally.Cause]int64
}

// summarise logs the totals, and the most common violation of each of the producers with the most bad records.
func summarise(log *slog.Logger, counts []tally.Counts) {
	var total tally.Sum
	for _, c := range counts {
		total = total.Plus(c.Sum)
	}
	log.Info("records", "accepted", total.Accepted, "flagged", total.Flagged, "diverted", total.Diverted, "rejected", total.Rejected, "lost", total.Lost)

	offenders := worstFirst(counts)
	for _, o := range offenders[:min(len(offenders), maxOffenders)] {
		cause := slices.MaxFunc(slices.Collect(maps.Keys(o.causes)), func(a, b tally.Cause) int { return cmp.Compare(o.causes[a], o.causes[b]) })
		log.Warn("bad records", "topic", o.Topic, "version", o.Version, "owner", o.owner, "producer", o.Producer,
			"records", o.records, "code", string(cause.Code), "field", cause.Field)
	}
	if len(offenders) > maxOffenders {
		log.Warn("more producers sent bad records", "producers", len(offenders)-maxOffenders)
	}
}

// worstFirst returns the producers of bad records, most records first. It sums the counts of
// all revisions of a contract, and of all its event types.
func worstFirst(counts []tally.Counts) []*offender {
	byKey := map[tally.Key]*offender{}
	for _, c := range counts {
		if len(c.Causes) == 0 {
			continue
		}
		c.Event = ""
		o := byKey[c.Key]
		if o == nil {
			o = &offender{Key: c.Key, owner: c.Owner, causes: map[tally.Cause]int64{}}
			byKey[c.Key] = o
		}
		o.records += c.Bad()
		for _, cause := range c.Causes {
			o.causes[tally.Cause{Code: cause.Code, Field: cause.Field}] += cause.Records
		}
	}
	return slices.SortedFunc(maps.Values(byKey), func(a, b *offender) int { return cmp.Compare(b.records, a.records) })
}
