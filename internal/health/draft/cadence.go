package draft

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"time"

	"contractgateway/contract"
	"contractgateway/internal/base/fieldpath"
	"contractgateway/internal/base/text"
	"contractgateway/internal/health/profile"
)

const day = 24 * time.Hour

// cadences lists the usual values of freshness.every, in ascending order. Longer values are whole weeks.
var cadences = []time.Duration{
	time.Minute, 2 * time.Minute, 5 * time.Minute, 10 * time.Minute, 15 * time.Minute, 30 * time.Minute,
	time.Hour, 2 * time.Hour, 3 * time.Hour, 6 * time.Hour, 12 * time.Hour, day, 2 * day, 3 * day, 4 * day,
}

// cadence proposes freshness.every: the longest gap between records, rounded up. The default grace of 50% provides the
// headroom. If arrival times are unknown, as for a file, it uses a timestamp field of the records.
func cadence(arrivals *profile.Spans, p *profile.Profile) (_ *contract.Freshness, evidence string) {
	// A timestamp field may say little about arrival, so it must cover more multiples of the gap than arrival times do.
	spans, subject, gapsNeeded := arrivals, "silence", 3.0
	if len(arrivals.Times) == 0 {
		path, n := eventTime(&p.Root)
		if n == nil {
			return nil, "No field says when a record was sent, so add freshness.every yourself."
		}
		spans, subject, gapsNeeded = &n.Times.Instants, "gap in "+path, 8
	}
	gap, watched := spans.LongestGap(), spans.Last().Sub(spans.First())
	if watched < time.Minute || watched.Seconds() < gapsNeeded*gap.Seconds() {
		return nil, "The records are too few or too close in time to show a cadence, so add freshness.every yourself."
	}
	evidence = fmt.Sprintf("The longest %s was %s, in %s.", subject, text.Approximate(gap), text.Approximate(watched))
	if watched < 6*day {
		evidence += "\nIf nights or weekends are quieter, raise freshness.every or set freshness.active."
	}
	return freshnessFor(gap), evidence
}

// freshnessFor rounds the longest gap between records up to a usual cadence.
func freshnessFor(gap time.Duration) *contract.Freshness {
	// Allow 5% of jitter, because an hourly job is never exactly on time.
	needed := gap - gap/20
	every := (needed + 7*day - 1).Truncate(7 * day)
	if at, _ := slices.BinarySearch(cadences, needed); at < len(cadences) {
		every = cadences[at]
	}
	return &contract.Freshness{Every: every, Grace: every / 2}
}

// laterTime matches the names of timestamps that are probably not the time of the event, such as updated_at.
var laterTime = regexp.MustCompile(`(?i)updat|modif|expir|deadline|due|until|birth`)

// eventTime finds the timestamp field that is in every record and is most likely to be the time of the event.
func eventTime(root *profile.Node) (bestPath string, best *profile.Node) {
	bestRank := math.MaxInt
	var search func(path string, parent *profile.Node, depth int)
	search = func(path string, parent *profile.Node, depth int) {
		for _, f := range parent.Fields {
			if f.Nulls(parent) > 0 {
				continue
			}
			path, rank := fieldpath.Key(path, f.Name), depth
			if laterTime.MatchString(f.Name) {
				rank += profile.MaxDepth
			}
			if f.Types() == contract.TypeTimestamp && rank < bestRank {
				bestPath, best, bestRank = path, f, rank
			}
			search(path, f, depth+1)
		}
	}
	search("", root, 0)
	return bestPath, best
}

// eventCadence proposes freshness.every for one event type, or nothing. A type is often much rarer than its topic, so
// it needs more evidence, and the silence before its first record and after its last one counts too.
func eventCadence(event, whole *profile.Profile) (_ *contract.Freshness, evidence string) {
	const gapsNeeded = 8
	own, all := &event.Arrivals, &whole.Arrivals
	if len(all.Times) == 0 {
		path, inWhole := eventTime(&whole.Root)
		inEvent := event.Root.Lookup(path)
		if inWhole == nil || inEvent == nil || inEvent.Times == nil {
			return nil, ""
		}
		own, all = &inEvent.Times.Instants, &inWhole.Times.Instants
	}
	if len(own.Times) == 0 || event.Records < fewRecords {
		return nil, ""
	}
	gap, watched := max(own.LongestGap(), own.First().Sub(all.First()), all.Last().Sub(own.Last())), all.Last().Sub(all.First())
	if watched < time.Minute || watched/gapsNeeded < gap {
		return nil, ""
	}
	return freshnessFor(gap), fmt.Sprintf("The longest gap was %s.", text.Approximate(gap))
}
