package profile

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"contractgateway/contract"
)

// Times describes the timestamps at one path.
type Times struct {
	// Offsets counts the written offsets by minutes east of UTC, of up to maxOffsets.
	Offsets map[int]int64 `json:"offsets,omitzero"`
	// Units counts the numbers that are a Unix time from 2000 to 2100, by their unit.
	Units map[contract.TimeFormat]int64 `json:"units,omitzero"`
	// Lag is from each value to its record's arrival. Local times are read as UTC.
	Lag Lags `json:"lag,omitzero"`

	// Instants stands in for arrivals where records have none, as in a file.
	Instants Spans `json:"-"`
}

const (
	maxOffsets = 40
	// maxInstants is large enough to find the longest gap in a shuffled file.
	maxInstants = 512
)

func (t *Times) addOffset(minutes int, count int64) {
	if _, known := t.Offsets[minutes]; known || len(t.Offsets) < maxOffsets {
		increase(&t.Offsets, minutes, count)
	}
}

// OffsetName writes minutes east of UTC as a timestamp does, such as +05:30.
func OffsetName(minutes int) string {
	sign := '+'
	if minutes < 0 {
		sign, minutes = '-', -minutes
	}
	return fmt.Sprintf("%c%02d:%02d", sign, minutes/60, minutes%60)
}

func increase[K comparable](counts *map[K]int64, key K, count int64) {
	if *counts == nil {
		*counts = map[K]int64{}
	}
	(*counts)[key] += count
}

func (t *Times) merge(o *Times) {
	for minutes, count := range o.Offsets {
		t.addOffset(minutes, count)
	}
	for unit, count := range o.Units {
		increase(&t.Units, unit, count)
	}
	t.Lag.merge(o.Lag)
	t.Instants.merge(&o.Instants, maxInstants)
}

// Lags counts delays by whole minutes, in ascending order. A negative delay lies
// in the future, and those beyond ±MaxLag count there. Past 256 entries, a new
// minute counts under its nearest quarter of an hour.
type Lags []Lag

// Lag is how many delays rounded to a number of minutes.
type Lag struct {
	Minutes int32 `json:"minutes"`
	Count   int64 `json:"n"`
}

// MaxLag is the minutes between the two zones that are furthest apart.
const MaxLag = 26 * 60

const maxLags, coarseLag = 256, 15 * time.Minute

func (l *Lags) add(delay time.Duration, count int64) {
	delay = max(-MaxLag*time.Minute, min(delay, MaxLag*time.Minute))
	find := func(step time.Duration) (Lag, int, bool) {
		lag := Lag{int32(delay.Round(step) / time.Minute), count}
		at, found := slices.BinarySearchFunc(*l, lag, func(a, b Lag) int { return cmp.Compare(a.Minutes, b.Minutes) })
		return lag, at, found
	}
	lag, at, found := find(time.Minute)
	if !found && len(*l) >= maxLags {
		lag, at, found = find(coarseLag)
	}
	if found {
		(*l)[at].Count += count
	} else {
		*l = slices.Insert(*l, at, lag)
	}
}

func (l *Lags) merge(o Lags) {
	for _, lag := range o {
		l.add(time.Duration(lag.Minutes)*time.Minute, lag.Count)
	}
}

// Count is how many delays there were.
func (l Lags) Count() (count int64) {
	for _, lag := range l {
		count += lag.Count
	}
	return count
}

// Quantile is the delay that a share of them does not exceed, or zero without any.
func (l Lags) Quantile(share float64) time.Duration {
	rank := share * float64(l.Count())
	for _, lag := range l {
		rank -= float64(lag.Count)
		if rank <= 0 {
			return time.Duration(lag.Minutes) * time.Minute
		}
	}
	return 0
}

// Spans is when something happened. It stays bounded by bridging its shortest
// gaps, so the long ones stay exact, also when several producers' are merged.
type Spans struct {
	// Times holds the start and end of each span in Unix milliseconds, in no order.
	Times [][2]int64 `json:"times"`
	// Bridged is the longest gap that may lie inside a span, in milliseconds.
	Bridged int64 `json:"bridged,omitzero"`
}

// First is the earliest time, or zero.
func (s *Spans) First() time.Time {
	if len(s.Times) == 0 {
		return time.Time{}
	}
	return time.UnixMilli(slices.MinFunc(s.Times, byStart)[0]).UTC()
}

// Last is the latest time, or zero.
func (s *Spans) Last() time.Time {
	if len(s.Times) == 0 {
		return time.Time{}
	}
	return time.UnixMilli(slices.MaxFunc(s.Times, func(a, b [2]int64) int { return cmp.Compare(a[1], b[1]) })[1]).UTC()
}

func byStart(a, b [2]int64) int { return cmp.Compare(a[0], b[0]) }

// LongestGap is never less than the longest time in which nothing happened.
func (s *Spans) LongestGap() time.Duration {
	sorted := Spans{Times: slices.Clone(s.Times)}
	return time.Duration(slices.Max(append(sorted.gaps(), s.Bridged))) * time.Millisecond
}

func (s *Spans) add(at time.Time, limit int) {
	const closeBy = 1000
	ms := at.UnixMilli()
	if last := len(s.Times) - 1; last >= 0 && ms >= s.Times[last][0] && ms-s.Times[last][1] <= closeBy {
		s.Bridged, s.Times[last][1] = max(s.Bridged, ms-s.Times[last][1]), max(s.Times[last][1], ms)
		return
	}
	s.Times = append(s.Times, [2]int64{ms, ms})
	if len(s.Times) >= 2*limit {
		s.compact(limit)
	}
}

// Merge adds the arrival times in o to s.
func (s *Spans) Merge(o *Spans) { s.merge(o, maxArrivals) }

func (s *Spans) merge(o *Spans, limit int) {
	s.Times, s.Bridged = append(s.Times, o.Times...), max(s.Bridged, o.Bridged)
	s.compact(limit)
}

// gaps puts the spans in order, joins those that overlap, and returns the gaps between them.
func (s *Spans) gaps() []int64 {
	slices.SortFunc(s.Times, byStart)
	s.bridge(0)
	gaps := make([]int64, 0, len(s.Times))
	for i := 1; i < len(s.Times); i++ {
		gaps = append(gaps, s.Times[i][0]-s.Times[i-1][1])
	}
	return gaps
}

func (s *Spans) compact(limit int) {
	if gaps := s.gaps(); len(gaps) >= limit {
		slices.Sort(gaps)
		s.bridge(gaps[len(gaps)-limit])
	}
}

// bridge joins the sorted spans that are at most longest apart.
func (s *Spans) bridge(longest int64) {
	joined := s.Times[:0]
	for _, span := range s.Times {
		if last := len(joined) - 1; last >= 0 && span[0]-joined[last][1] <= longest {
			joined[last][1] = max(joined[last][1], span[1])
		} else {
			joined = append(joined, span)
		}
	}
	s.Times, s.Bridged = joined, max(s.Bridged, longest)
}
