package console

import (
	"math"
	"strconv"
	"time"

	"contractgateway/internal/base/text"
	"contractgateway/internal/health/incident"
	"contractgateway/internal/health/tally"
	"contractgateway/internal/state/store"
)

// period is a chart's time range, which ends now and is divided into bars.
type period struct {
	Name, Bar string
	bars      int
	step      time.Duration
	// tick is the time between the labels of the axis.
	tick time.Duration
}

var periods = []period{
	{"1h", "minute", 60, time.Minute, 15 * time.Minute},
	{"6h", "5 minutes", 72, 5 * time.Minute, 2 * time.Hour},
	{"24h", "hour", 24, time.Hour, 6 * time.Hour},
	{"7d", "2 hours", 84, 2 * time.Hour, 48 * time.Hour},
	{"30d", "day", 30, 24 * time.Hour, 7 * 24 * time.Hour},
}

func (p period) width() store.Width {
	if p.step < time.Hour {
		return store.Minutes
	}
	return store.Hours
}

func (p period) start(now time.Time) time.Time {
	return now.Truncate(p.step).Add(-time.Duration(p.bars-1) * p.step)
}

// buckets sums the points into one bucket for each bar.
func (p period) buckets(points []tally.Point, now time.Time) []tally.Point {
	buckets, start := make([]tally.Point, p.bars), p.start(now)
	for i := range buckets {
		buckets[i].Start = start.Add(time.Duration(i) * p.step)
	}
	for _, point := range points {
		i := int(point.Start.Sub(start) / p.step)
		if !point.Start.Before(start) && i < p.bars {
			buckets[i].Add(point)
		}
	}
	return buckets
}

// plot is a bar chart. Its coordinates are percentages, so that it fits any width without scaling its text.
type plot struct {
	// Summary describes the chart in words, for screen readers.
	Summary       string
	Bars          []bar
	Levels, Times []label
	Limit         *label
}

type bar struct {
	X, Y, Width, Height string
	Time, Value         string
	Bad                 bool
}

type label struct{ At, Text string }

// measure is the quantity that a plot shows for each bucket.
type measure struct {
	name  string
	value func(tally.Point) float64
	// exact formats a bar's value, and short formats a label on the axis.
	exact, short func(float64) string
	// minTop is the lowest value at which the vertical axis may end.
	minTop float64
	// Bars above limit are marked as bad. The limit is drawn as a line if limitName is set.
	limit     float64
	limitName string
	// tooFew reports whether a bucket has too few records to be marked as bad. It may be nil.
	tooFew func(tally.Point) bool
}

func recordsOf(name string, limit float64, count func(tally.Sum) int64) measure {
	return measure{
		name: name, value: func(p tally.Point) float64 { return float64(count(p.Sum)) },
		exact: func(x float64) string { return text.Number(int64(x)) }, short: abbreviate, minTop: 2, limit: limit,
	}
}

// nullsOf measures a field's null rate, or a rule's failures. minRecords is the policy's null_min_records. Release 1
// stored null counts for all contract versions together, so those counts are shown only if the topic has a single version.
func nullsOf(n incident.NullRate, onlyVersion bool, minRecords int64) measure {
	share := func(p tally.Point) tally.Share {
		if n.Event != "" {
			return p.Events[n.Event].Nulls[n.Version][n.Field]
		}
		if p.NullsByVersion == nil && onlyVersion {
			return p.Nulls[n.Field]
		}
		return p.NullsByVersion[n.Version][n.Field]
	}
	name, limit := describeRate(n.Field)
	return measure{
		name: name, value: func(p tally.Point) float64 { return share(p).Rate() },
		exact: percent, short: percent, minTop: max(min(n.Limit*1.2, 1), 0.001), limit: n.Limit * (1 + 1e-12), limitName: limit + " " + percent(n.Limit),
		tooFew: func(p tally.Point) bool { return share(p).Total < minRecords },
	}
}

func (p period) plot(buckets []tally.Point, m measure) plot {
	var result plot
	peak, peakAt := 0.0, ""
	for _, b := range buckets {
		value := m.value(b)
		if value > peak {
			peak, peakAt = value, b.Start.Format("2 Jan 15:04")
		}
	}
	result.Summary = m.name + ": none in the last " + p.Name
	if peak > 0 {
		result.Summary = m.name + " per " + p.Bar + " in the last " + p.Name + ": at most " + m.exact(peak) + ", at " + peakAt + " UTC"
	}
	top, slot := roundUp(max(peak, m.minTop)), 1/float64(p.bars)
	for _, share := range []float64{0, 0.5, 1} {
		result.Levels = append(result.Levels, label{coordinate(1 - share), m.short(top * share)})
	}
	if m.limitName != "" {
		result.Limit = &label{coordinate(1 - m.limit/top), m.limitName}
	}
	layout := "15:04"
	if p.tick >= 24*time.Hour {
		layout = "2 Jan"
	}
	for i, b := range buckets {
		x := float64(i) * slot
		if b.Start.Truncate(p.tick).Equal(b.Start) && x < 0.97 {
			result.Times = append(result.Times, label{coordinate(x), b.Start.Format(layout)})
		}
		value := m.value(b)
		if value > 0 {
			height := max(value/top, 0.015) // A bar for one record must be visible beside a bar for a million.
			result.Bars = append(result.Bars, bar{
				coordinate(x + slot*0.1), coordinate(1 - height), coordinate(slot * 0.8), coordinate(height), b.Start.Format("2 Jan 15:04"), m.exact(value),
				value > m.limit && (m.tooFew == nil || !m.tooFew(b)),
			})
		}
	}
	return result
}

// roundUp rounds x up to a number that suits the top of an axis, because it and its half are both round.
func roundUp(x float64) float64 {
	power := math.Pow(10, math.Floor(math.Log10(x)))
	for _, digit := range []float64{1, 2, 4, 6, 8} {
		if x <= digit*power {
			return digit * power
		}
	}
	return 10 * power
}

func coordinate(share float64) string { return strconv.FormatFloat(100*share, 'f', 2, 64) + "%" }
