package freshness

import (
	"cmp"
	"slices"
	"time"

	"contractgateway/contract"
)

const day = 24 * time.Hour

// calendar gives the hours in which records are expected. A nil Calendar is always active.
type calendar struct{ *contract.Calendar }

func (c calendar) zone() *time.Location { return cmp.Or(c.Location, time.UTC) }

// next returns the active period that contains t, or else the first period after t.
func (c calendar) next(t time.Time) Span {
	if c.Calendar != nil {
		year, month, date := t.In(c.zone()).Date()
		// Use time.Date, because adding hours to midnight is wrong on days when daylight saving time changes.
		wall := func(date int, clock time.Duration) time.Time {
			return time.Date(year, month, date, 0, 0, int(clock/time.Second), 0, c.zone())
		}
		// Start at yesterday, whose period may run overnight. Search two weeks, because a
		// clock change can skip a weekly period entirely.
		for d := date - 1; d <= date+14; d++ {
			period := Span{wall(d, c.From), wall(d, c.To)}
			if c.To <= c.From {
				period.To = wall(d+1, c.To)
			}
			listed := len(c.Days) == 0 || slices.Contains(c.Days, wall(d, day/2).Weekday())
			if listed && period.To.After(later(t, period.From)) {
				return period
			}
		}
	}
	return Span{t, t.Add(365 * day)}
}

// due returns when the next record is expected, if the previous record arrived at last.
func (c calendar) due(last time.Time, every time.Duration) time.Time {
	slot := func(n int) time.Time {
		if c.Calendar != nil && every%day == 0 { // A daily job runs at the same local time after a clock change.
			return last.In(c.zone()).AddDate(0, 0, n*int(every/day))
		}
		return last.Add(time.Duration(n) * every)
	}
	opening := c.next(slot(1)).From
	if !opening.After(slot(1)) {
		return slot(1)
	}
	n := int(opening.Sub(last) / every)
	for slot(n).Before(opening) {
		n++
	}
	latest := opening.Add(day)
	if slot(n).After(latest) {
		return latest
	}
	return slot(n)
}

// within returns how much of s falls in active periods.
func (c calendar) within(s Span) (active time.Duration) {
	for period := c.next(s.From); period.From.Before(s.To); period = c.next(period.To) {
		active += min(period.To.Sub(s.From), s.To.Sub(s.From)) - max(period.From.Sub(s.From), 0)
	}
	return active
}
