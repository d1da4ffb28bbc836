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

// The thresholds for reporting a change to values. docs/concepts/drift.md documents them.
const (
	// minSamples is the fewest values that a window needs for its statistics to count.
	minSamples = 30
	// minTexts is how many strings a field's set of values must be learned from before new values are reported.
	minTexts = 1000
	// minNewValues is how many records must have values outside the learned set.
	minNewValues = 5
	// maxLagSpread is the most minutes between the 10th and 90th percentiles of a lag that counts as steady.
	maxLagSpread = 10
	// minShiftAge is how long a new lag must stay constant to count as a time zone shift. A backfill's lag shrinks.
	minShiftAge = 5 * time.Minute
)

// pendingShift is a new lag that may be a time zone shift, with the time when it was first seen.
type pendingShift struct {
	Lag   float64   `json:"Lag"`
	Since time.Time `json:"Since"`
}

// values finds the changes in time zones, scales, sets of values and key order.
func (d *detector) values(now time.Time) {
	changed := map[string]bool{}
	for _, e := range d.found {
		changed[e.Field] = changed[e.Field] || e.Kind == contract.ChangeType || e.Kind == contract.ChangeTimezoneShift || e.Kind == contract.ChangeScaleShift
	}
	shifts := map[string]pendingShift{}
	for _, path := range slices.Sorted(maps.Keys(d.expected)) {
		e, seen := d.expected[path], d.window.at(path)
		if s, pending := d.history.Shifts[path]; pending && seen.lag.samples < minSamples {
			shifts[path] = s
		}
		if changed[path] || d.latest[path] == nil {
			continue
		}
		e.followDaylightSaving(seen, now)
		by, ahead := e.baseline.zoneShift(seen.lag)
		if detail := e.baseline.newOffset(seen); detail != "" {
			d.add(contract.ChangeTimezoneShift, path, 1, 1, detail).Declared = e.rule.Zone != "" && e.rule.TimeFormat != contract.TimeISO8601
		} else if by != 0 {
			s, pending := d.history.Shifts[path]
			if !pending || math.Abs(s.Lag-seen.lag.mid) > tolerance(seen.lag)-1 {
				s = pendingShift{seen.lag.mid, now}
			}
			shifts[path] = s
			if ahead || now.Sub(s.Since) >= minShiftAge {
				d.add(contract.ChangeTimezoneShift, path, 1, 1, describeShift(by)).Declared = false
			}
		}
		if factor := e.baseline.scaleShift(seen.size); factor != 0 {
			d.add(contract.ChangeScaleShift, path, 1, 1, describeScale(factor)).Declared = false
		}
		d.newValues(path, e)
	}
	d.history.Shifts = shifts
	for _, parent := range slices.Sorted(maps.Keys(d.baselines.reordered(d.latest))) {
		found := d.add(contract.ChangeReordered, parent, 1, 1, "the fields are in another order")
		found.Now, found.Declared = baselinesOf(d.latest, parent), false
	}
}

func (d *detector) newValues(path string, e expectation) {
	baseline, least := e.baseline, int64(minNewValues)
	if e.rule.Enum != nil && e.rule.Types&contract.TypeString == 0 && e.rule.Types&(contract.TypeDecimal|contract.TypeBytes) != 0 {
		return // Such an enum matches many spellings of each value, and a profile knows only the spellings.
	}
	if e.rule.Enum != nil {
		baseline, least = &fieldBaseline{Values: enumTexts(e.rule)}, minRecords
	} else if baseline.Unbounded || baseline.Texts < minTexts {
		return
	}
	seen := d.window.at(path)
	count, of := baseline.newValues(seen), total(seen.values)
	if d.window.examined(count) >= least && d.enough(count, of) && baseline.newValues(d.latest[path]) > 0 {
		d.add(contract.ChangeNewValue, path, count, of, fmt.Sprintf("%d of %d hold none of the %d known values", count, of, len(baseline.Values))).Declared = e.rule.Enum != nil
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

// newUnit reports a change in the unit of a Unix time, and returns true if any value has a new unit.
func (d *detector) newUnit(path string, e expectation) bool {
	was, seen := e.baseline.Unit, d.window.at(path)
	if unixTime(e.rule) {
		was = e.rule.TimeFormat
	}
	for _, unit := range slices.Sorted(maps.Keys(d.latest.at(path).units)) {
		if was == "" || unit == was {
			continue
		}
		if d.enough(seen.units[unit], seen.count) {
			found := d.add(contract.ChangeScaleShift, path, seen.units[unit], seen.count, fmt.Sprintf("was %s, now %s", was, unit))
			found.Unit, found.Declared, found.Mixed = unit, unixTime(e.rule), d.latest[path].units[was] > 0
		}
		return true
	}
	return false
}

// newValues counts the strings in a window that are not in the baseline's set of values.
func (n *fieldBaseline) newValues(seen *fieldStats) (count int64) {
	for value, times := range seen.values {
		if !slices.Contains(n.Values, value) {
			count += times
		}
	}
	return count
}

// newOffset describes a UTC offset that most of a window's timestamps have and the baseline lacks, or returns "".
func (n *fieldBaseline) newOffset(seen *fieldStats) string {
	if len(n.Offsets) == 0 || len(n.Offsets) > maxOffsets {
		return ""
	}
	all := total(seen.offsets)
	for offset, count := range seen.offsets {
		if count >= minAbsence && 2*count > all && !slices.Contains(n.Offsets, offset) {
			return "the offset was " + strings.Join(n.Offsets, " or ") + ", now " + offset
		}
	}
	return ""
}

func steady(lag spread) bool { return lag.samples >= minSamples && lag.high-lag.low <= maxLagSpread }

// tolerance returns how many minutes the median of a steady lag may differ from the baseline.
func tolerance(lag spread) float64 { return 2 + (lag.high-lag.low)/4 }

func (n *fieldBaseline) usualLag(lag spread) bool {
	return slices.ContainsFunc(n.Lags, func(baseline float64) bool { return math.Abs(lag.mid-baseline) <= tolerance(lag) })
}

// zoneShift returns how much a steady lag has grown, if that equals a time zone's offset, and otherwise zero. ahead is
// true if the timestamps have moved into the future, which a backfill cannot cause.
func (n *fieldBaseline) zoneShift(lag spread) (by time.Duration, ahead bool) {
	if !steady(lag) || len(n.Lags) > maxLags || n.usualLag(lag) {
		return 0, false
	}
	for _, baseline := range n.Lags {
		grown := lag.mid - baseline
		minutes := 15 * math.Round(grown/15)
		if size := math.Abs(minutes); math.Abs(grown-minutes) <= tolerance(lag) && isZoneOffset(int(size)) {
			return time.Duration(minutes) * time.Minute, baseline > -maxLagSpread && lag.high < -maxLagSpread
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

// ratios returns the smallest and the largest factor by which a quartile has changed.
func ratios(now, baseline [3]float64) (least, most float64) {
	a, b, c := now[0]/baseline[0], now[1]/baseline[1], now[2]/baseline[2]
	return min(a, b, c), max(a, b, c)
}

// movedEvenly reports whether all quartiles have changed by roughly the same factor.
func movedEvenly(now, baseline [3]float64) bool {
	least, most := ratios(now, baseline)
	return most <= 5*least
}

// near reports whether every quartile has changed by less than a factor of ten.
func near(now, baseline [3]float64) bool {
	least, most := ratios(now, baseline)
	return least > 0.1 && most < 10
}

func (s spread) quartiles() [3]float64 { return [3]float64{s.low, s.mid, s.high} }

func (n *fieldBaseline) unusualSize(size spread) bool {
	return size.samples >= minSamples && len(n.Sizes) > 0 &&
		!slices.ContainsFunc(n.Sizes, func(baseline [3]float64) bool { return near(size.quartiles(), baseline) })
}

// scaleShift returns the factor by which the unit of a window's numbers has changed, or zero.
func (n *fieldBaseline) scaleShift(size spread) (factor float64) {
	if !n.unusualSize(size) {
		return 0
	}
	now := size.quartiles()
	for _, baseline := range n.Sizes {
		for _, unit := range []float64{1e2, 1e3, 1e6, 1e9, 1e-2, 1e-3, 1e-6, 1e-9} {
			if off := now[1] / baseline[1] / unit; movedEvenly(now, baseline) && off > 0.3 && off < 3.2 {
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
