package drift

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"contractgateway/contract"
	"contractgateway/internal/base/text"
)

// The evidence that a change to values takes. docs/concepts/drift.md states it.
const (
	// leastSamples is the fewest values of a window whose statistics count.
	leastSamples = 30
	// leastTexts is how many values a set of them must be learnt from.
	leastTexts = 1000
	// leastNewValues is how many records must hold values that are not in it.
	leastNewValues = 5
	// widestLag is the most minutes between the 10th and 90th percentile of a steady lag.
	widestLag = 10
	// shiftHolds is how long a lag must stay put to be a zone's. A backfill's shrinks.
	shiftHolds = 5 * time.Minute
)

// shift is a lag that may be a zone's, and since when it has held.
type shift struct {
	Lag   float64   `json:"Lag"`
	Since time.Time `json:"Since"`
}

// values finds the changes that leave every record valid.
func (t *trial) values(now time.Time) {
	changed := map[string]bool{}
	for _, e := range t.found {
		changed[e.Field] = changed[e.Field] || e.Kind == contract.ChangeType || e.Kind == contract.ChangeTimezoneShift || e.Kind == contract.ChangeScaleShift
	}
	shifts := map[string]shift{}
	for _, path := range slices.Sorted(maps.Keys(t.expected)) {
		e, seen := t.expected[path], t.window.at(path)
		if s, pending := t.trail.Shifts[path]; pending && seen.lag.samples < leastSamples {
			shifts[path] = s
		}
		if changed[path] || t.latest[path] == nil {
			continue
		}
		e.followSeason(seen, now)
		if detail := e.usual.newOffset(seen); detail != "" {
			t.add(contract.ChangeTimezoneShift, path, 1, 1, detail).Declared = e.rule.Zone != ""
		} else if by, ahead := e.usual.zoneShift(seen.lag); by != 0 {
			s, pending := t.trail.Shifts[path]
			if !pending || math.Abs(s.Lag-seen.lag.mid) > tolerance(seen.lag)-1 {
				s = shift{seen.lag.mid, now}
			}
			shifts[path] = s
			if ahead || now.Sub(s.Since) >= shiftHolds {
				t.add(contract.ChangeTimezoneShift, path, 1, 1, describeShift(by)).Declared = false
			}
		}
		if factor := e.usual.scaleShift(seen.size); factor != 0 {
			t.add(contract.ChangeScaleShift, path, 1, 1, describeScale(factor)).Declared = false
		}
		t.newValues(path, e)
	}
	t.trail.Shifts = shifts
	for _, parent := range slices.Sorted(maps.Keys(t.usual.reordered(t.latest))) {
		found := t.add(contract.ChangeReordered, parent, 1, 1, "the fields are in another order")
		found.Now, found.Declared = normsOf(t.latest, parent), false
	}
}

func (t *trial) newValues(path string, e expectation) {
	usual, least := e.usual, int64(leastNewValues)
	if e.rule.Enum != nil {
		usual, least = &norm{Values: enumTexts(e.rule)}, leastRecords
	} else if usual.Unbounded || usual.Texts < leastTexts {
		return
	}
	seen := t.window.at(path)
	count, of := usual.newValues(seen), total(seen.values)
	if t.window.examined(count) >= least && t.enough(count, of) && usual.newValues(t.latest[path]) > 0 {
		t.add(contract.ChangeNewValue, path, count, of, fmt.Sprintf("%d of %d hold none of the %d known values", count, of, len(usual.Values))).Declared = e.rule.Enum != nil
	}
}

func total(counts map[string]int64) (sum int64) {
	for _, count := range counts {
		sum += count
	}
	return sum
}

func enumTexts(f *contract.Field) (texts []string) {
	for _, value := range f.Enum {
		var text string
		if json.Unmarshal(value, &text) == nil {
			texts = append(texts, text)
		}
	}
	return texts
}

// newUnit finds Unix times in another unit, which needs no statistics.
func (t *trial) newUnit(path string, e expectation) bool {
	was, seen := e.usual.Unit, t.window.at(path)
	if unixTime(e.rule) {
		was = e.rule.TimeFormat
	}
	for _, unit := range slices.Sorted(maps.Keys(t.latest.at(path).units)) {
		if was == "" || unit == was {
			continue
		}
		if t.enough(seen.units[unit], seen.count) {
			found := t.add(contract.ChangeScaleShift, path, seen.units[unit], seen.count, fmt.Sprintf("was %s, now %s", was, unit))
			found.Unit, found.Declared, found.Mixed = unit, unixTime(e.rule), t.latest[path].units[was] > 0
		}
		return true
	}
	return false
}

// newValues counts the texts that are not among the usual ones.
func (n *norm) newValues(seen *sight) (count int64) {
	for value, times := range seen.values {
		if !slices.Contains(n.Values, value) {
			count += times
		}
	}
	return count
}

// newOffset describes an offset that most of a window's timestamps have, and the baseline's did not.
func (n *norm) newOffset(seen *sight) string {
	if len(n.Offsets) == 0 || len(n.Offsets) > maxOffsets {
		return ""
	}
	all := total(seen.offsets)
	for offset, count := range seen.offsets {
		if count >= leastLapse && 2*count > all && !slices.Contains(n.Offsets, offset) {
			return "the offset was " + strings.Join(n.Offsets, " or ") + ", now " + offset
		}
	}
	return ""
}

func steady(lag spread) bool { return lag.samples >= leastSamples && lag.high-lag.low <= widestLag }

// tolerance is how many minutes a steady lag's median may stray.
func tolerance(lag spread) float64 { return 2 + (lag.high-lag.low)/4 }

func (n *norm) usualLag(lag spread) bool {
	return slices.ContainsFunc(n.Lags, func(usual float64) bool { return math.Abs(lag.mid-usual) <= tolerance(lag) })
}

// zoneShift returns the offset of a zone by which a steady lag has grown, or zero.
// Ahead says that the timestamps have moved into the future, as no backfill's do.
func (n *norm) zoneShift(lag spread) (by time.Duration, ahead bool) {
	if !steady(lag) || len(n.Lags) > maxLags || n.usualLag(lag) {
		return 0, false
	}
	for _, usual := range n.Lags {
		grown := lag.mid - usual
		minutes := 15 * math.Round(grown/15)
		if size := math.Abs(minutes); math.Abs(grown-minutes) <= tolerance(lag) && isZoneOffset(int(size)) {
			return time.Duration(minutes) * time.Minute, usual > -widestLag && lag.high < -widestLag
		}
	}
	return 0, false
}

func isZoneOffset(minutes int) bool {
	return minutes > 0 && minutes <= 14*60 && minutes%60 == 0 ||
		slices.Contains([]int{2*60 + 30, 3*60 + 30, 4*60 + 30, 5*60 + 30, 5*60 + 45, 6*60 + 30, 8*60 + 45, 9*60 + 30, 10*60 + 30, 12*60 + 45, 13*60 + 45}, minutes)
}

func describeShift(by time.Duration) string {
	if by < 0 {
		return "now " + text.Duration(-by) + " later, against the time of arrival"
	}
	return "now " + text.Duration(by) + " earlier, against the time of arrival"
}

// ratios returns the least and the most by which a quartile has been multiplied.
func ratios(now, usual [3]float64) (least, most float64) {
	a, b, c := now[0]/usual[0], now[1]/usual[1], now[2]/usual[2]
	return min(a, b, c), max(a, b, c)
}

// movedWhole reports whether all quartiles have been multiplied by much the same.
func movedWhole(now, usual [3]float64) bool {
	least, most := ratios(now, usual)
	return most <= 5*least
}

// near reports whether no quartile has moved tenfold.
func near(now, usual [3]float64) bool {
	least, most := ratios(now, usual)
	return least > 0.1 && most < 10
}

func (s spread) quartiles() [3]float64 { return [3]float64{s.low, s.mid, s.high} }

func (n *norm) unusualSize(size spread) bool {
	return size.samples >= leastSamples && len(n.Sizes) > 0 &&
		!slices.ContainsFunc(n.Sizes, func(usual [3]float64) bool { return near(size.quartiles(), usual) })
}

// scaleShift returns the factor by which a window's numbers are in another unit, or zero.
func (n *norm) scaleShift(size spread) (factor float64) {
	if !n.unusualSize(size) {
		return 0
	}
	now := size.quartiles()
	for _, usual := range n.Sizes {
		for _, unit := range []float64{1e2, 1e3, 1e6, 1e9, 1e-2, 1e-3, 1e-6, 1e-9} {
			if off := now[1] / usual[1] / unit; movedWhole(now, usual) && off > 0.3 && off < 3.2 {
				factor = unit
			}
		}
	}
	return factor
}

func describeScale(factor float64) string {
	if factor < 1 {
		return fmt.Sprintf("values are about %.0f times smaller", 1/factor)
	}
	return fmt.Sprintf("values are about %.0f times larger", factor)
}
