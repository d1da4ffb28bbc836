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

// cadences are the ones that people write. Longer ones are whole weeks.
var cadences = []time.Duration{
	time.Minute, 2 * time.Minute, 5 * time.Minute, 10 * time.Minute, 15 * time.Minute, 30 * time.Minute,
	time.Hour, 2 * time.Hour, 3 * time.Hour, 6 * time.Hour, 12 * time.Hour, day, 2 * day, 3 * day, 4 * day,
}

// cadence promises the longest silence that was seen, rounded up. The default
// grace of half as much again is the headroom. Without arrivals, the records'
// own time stands in.
func cadence(arrivals *profile.Spans, p *profile.Profile) (_ *contract.Freshness, evidence string) {
	// A record's own time may say little about its arrival, so it takes more to convince.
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
	// An hourly job is never exactly on time.
	needed := gap - gap/20
	every := (needed + 7*day - 1).Truncate(7 * day)
	if at, _ := slices.BinarySearch(cadences, needed); at < len(cadences) {
		every = cadences[at]
	}
	return &contract.Freshness{Every: every, Grace: every / 2}, evidence
}

// laterTime matches the names of times other than that of the event itself.
var laterTime = regexp.MustCompile(`(?i)updat|modif|expir|deadline|due|until|birth`)

// eventTime finds the timestamp that every record has and that is most likely its own.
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
