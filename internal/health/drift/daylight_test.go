package drift

import (
	"testing"
	"time"
)

func TestDaylightSavingIsNoTimezoneShift(t *testing.T) {
	const local = "2006-01-02T15:04:05"
	for _, test := range []struct{ zone, change, layout string }{
		{"Europe/Berlin", "2026-03-29T01:00:00Z", time.RFC3339},
		{"Europe/London", "2026-03-29T01:00:00Z", time.RFC3339},
		{"America/New_York", "2026-11-01T06:00:00Z", time.RFC3339},
		{"Europe/Berlin", "2026-03-29T01:00:00Z", local},
		{"America/New_York", "2026-11-01T06:00:00Z", local},
	} {
		t.Run(test.zone+" "+test.layout, func(t *testing.T) {
			zone, err := time.LoadLocation(test.zone)
			if err != nil {
				t.Fatal(err)
			}
			change, _ := time.Parse(time.RFC3339, test.change)
			inZone := func(f *feed, r record, _ int) record {
				return r.set("placed_at", "%q", f.placed.In(zone).Format(test.layout))
			}
			f := newFeed(t, 1, "")
			f.now = change.Add(-1200 * time.Second)
			f.send(1000, inZone)
			f.SetBaseline("1", "test", f.now)
			f.send(1200, inZone)
			f.now = f.now.AddDate(0, 1, 0)
			f.stored().send(900, inZone)
			f.want("")
		})
	}
}

func TestAnHourIsATimezoneShiftUnlessClocksExplainIt(t *testing.T) {
	newOffset := func(f *feed, r record, _ int) record {
		return r.set("placed_at", "%q", f.placed.In(time.FixedZone("", 3600)).Format(time.RFC3339))
	}
	for name, test := range map[string]struct {
		at     time.Time
		change edit
	}{
		"a new offset in midsummer":    {time.Date(2026, 7, 1, 0, 0, 0, 0, time.UTC), newOffset},
		"summer time written with a Z": {time.Date(2026, 3, 29, 2, 0, 0, 0, time.UTC), moveTime(time.Hour)},
	} {
		t.Run(name, func(t *testing.T) {
			f := settledFeed(t, 1, "")
			f.now = test.at
			f.send(900, test.change)
			f.want("timezone_shift placed_at open")
		})
	}
}
