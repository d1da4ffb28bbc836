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

// period is a stretch of time that ends now, cut into bars.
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

// buckets sums points into one for each bar.
func (p period) buckets(points []tally.Point, now time.Time) []tally.Point {
	buckets, start := make([]tally.Point, p.bars), p.start(now)
	for i := range buckets {
		buckets[i].Start = start.Add(time.Duration(i) * p.step)
	}
	for _, point := range points {
		if i := int(point.Start.Sub(start) / p.step); !point.Start.Before(start) && i < p.bars {
			buckets[i].Add(point)
		}
	}
	return buckets
}

// plot is a bar chart. Its places are in percent, so that it fits any width
// without scaling its text.
type plot struct {
	// Summary says in words what the bars show.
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

// measure is what a plot shows of each bucket.
type measure struct {
	name  string
	value func(tally.Point) float64
	// exact is for a bar, and short for the axis.
	exact, short func(float64) string
	// floor is the least top of the axis.
	floor float64
	// Bars above limit are bad. It is drawn if it has a name.
	limit     float64
	limitName string
	// scant is true of a bucket that has too few records to be bad. It may be nil.
	scant func(tally.Point) bool
}

func recordsOf(name string, limit float64, count func(tally.Sum) int64) measure {
	return measure{
		name: name, value: func(p tally.Point) float64 { return float64(count(p.Sum)) },
		exact: func(x float64) string { return text.Number(int64(x)) }, short: figure, floor: 2, limit: limit,
	}
}

// nullsOf takes least to be null_min_records. Release 1 counted all versions together,
// so its counts are shown only if the version is the only one.
func nullsOf(n incident.NullRate, onlyVersion bool, least int64) measure {
	share := func(p tally.Point) tally.Share {
		if p.NullsByVersion == nil && onlyVersion {
			return p.Nulls[n.Field]
		}
		return p.NullsByVersion[n.Version][n.Field]
	}
	return measure{
		name: "Null rate of " + n.Field, value: func(p tally.Point) float64 { return share(p).Rate() },
		exact: percent, short: percent, floor: max(min(n.Limit*1.2, 1), 0.001), limit: n.Limit * (1 + 1e-12), limitName: "SLA " + percent(n.Limit),
		scant: func(p tally.Point) bool { return share(p).Total < least },
	}
}

func (p period) plot(buckets []tally.Point, m measure) plot {
	var result plot
	peak, peakAt := 0.0, ""
	for _, b := range buckets {
		if value := m.value(b); value > peak {
			peak, peakAt = value, b.Start.Format("2 Jan 15:04")
		}
	}
	result.Summary = m.name + ": none in the last " + p.Name
	if peak > 0 {
		result.Summary = m.name + " per " + p.Bar + " in the last " + p.Name + ": at most " + m.exact(peak) + ", at " + peakAt + " UTC"
	}
	top, slot := roundUp(max(peak, m.floor)), 1/float64(p.bars)
	for _, share := range []float64{0, 0.5, 1} {
		result.Levels = append(result.Levels, label{place(1 - share), m.short(top * share)})
	}
	if m.limitName != "" {
		result.Limit = &label{place(1 - m.limit/top), m.limitName}
	}
	layout := "15:04"
	if p.tick >= 24*time.Hour {
		layout = "2 Jan"
	}
	for i, b := range buckets {
		x := float64(i) * slot
		if b.Start.Truncate(p.tick).Equal(b.Start) && x < 0.97 {
			result.Times = append(result.Times, label{place(x), b.Start.Format(layout)})
		}
		if value := m.value(b); value > 0 {
			height := max(value/top, 0.015) // One bad record must show beside a million.
			result.Bars = append(result.Bars, bar{
				place(x + slot*0.1), place(1 - height), place(slot * 0.8), place(height), b.Start.Format("2 Jan 15:04"), m.exact(value),
				value > m.limit && (m.scant == nil || !m.scant(b)),
			})
		}
	}
	return result
}

// roundUp returns a round number whose half is round too.
func roundUp(x float64) float64 {
	power := math.Pow(10, math.Floor(math.Log10(x)))
	for _, digit := range []float64{1, 2, 4, 6, 8} {
		if x <= digit*power {
			return digit * power
		}
	}
	return 10 * power
}

func place(share float64) string { return strconv.FormatFloat(100*share, 'f', 2, 64) + "%" }
