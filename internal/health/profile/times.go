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
	// Offsets counts timestamps by their UTC offset, in minutes east. It holds at most maxOffsets offsets.
	Offsets map[int]int64 `json:"offsets,omitzero"`
	// Units counts the numbers that could be Unix times between 2000 and 2100, by their unit.
	Units map[contract.TimeFormat]int64 `json:"units,omitzero"`
	// Lag is the time from each timestamp to its record's arrival. Timestamps without an offset are read as UTC.
	Lag Lags `json:"lag,omitzero"`

	// Instants holds the timestamps themselves, but only for records without an arrival time, as from a file.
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

// OffsetName formats a UTC offset, given in minutes east, as in a timestamp: for example, +05:30.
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

// Lags counts delays by the minute, in ascending order. A negative delay means a timestamp in the future. Delays are
// clamped to ±MaxLag. Once there are 256 entries, new delays are rounded to a quarter of an hour.
type Lags []Lag

// Lag counts the delays that round to one number of minutes.
type Lag struct {
	Minutes int32 `json:"minutes"`
	Count   int64 `json:"n"`
}

// MaxLag is the largest difference between two time zones, in minutes.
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

// Count returns the number of delays.
func (l Lags) Count() (count int64) {
	for _, lag := range l {
		count += lag.Count
	}
	return count
}

// Quantile returns the delay at the given quantile, which is from 0 to 1. It returns zero if there are no delays.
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

// Spans is a set of times, stored as intervals. It limits its size by joining the intervals that are closest together,
// so the longest gaps stay exact, even after the Spans of several producers are merged.
type Spans struct {
	// Times holds the start and end of each span in Unix milliseconds, in no order.
	Times [][2]int64 `json:"times"`
	// Bridged is the longest gap that may be hidden inside a span, in milliseconds.
	Bridged int64 `json:"bridged,omitzero"`
}

// First returns the earliest time, or the zero time.
func (s *Spans) First() time.Time {
	if len(s.Times) == 0 {
		return time.Time{}
	}
	return time.UnixMilli(slices.MinFunc(s.Times, byStart)[0]).UTC()
}

// Last returns the latest time, or the zero time.
func (s *Spans) Last() time.Time {
	if len(s.Times) == 0 {
		return time.Time{}
	}
	return time.UnixMilli(slices.MaxFunc(s.Times, func(a, b [2]int64) int { return cmp.Compare(a[1], b[1]) })[1]).UTC()
}

func byStart(a, b [2]int64) int { return cmp.Compare(a[0], b[0]) }

// LongestGap returns the longest gap between two times. It may overestimate, but never underestimates.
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

// gaps sorts the spans, joins the overlapping ones, and returns the lengths of the gaps between them.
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

// bridge joins neighbouring spans that are at most longest milliseconds apart. The spans must be sorted.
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
