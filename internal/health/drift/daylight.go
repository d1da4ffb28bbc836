package drift

import (
	"slices"
	"strings"
	"sync"
	"time"
	_ "time/tzdata" // The container image has no time zone files.

	"contractgateway/internal/health/profile"
)

// daylightSavingSlack is how long after a clock change a producer's records may first show that change.
const daylightSavingSlack = 7 * 24 * time.Hour

// daylightSavingZones has one time zone for each common daylight saving schedule.
var daylightSavingZones = sync.OnceValue(func() (zones []*time.Location) {
	for _, name := range []string{
		"America/Anchorage", "America/Los_Angeles", "America/Denver", "America/Chicago", "America/New_York", "America/Halifax",
		"America/St_Johns", "America/Santiago", "Atlantic/Azores", "Europe/London", "Europe/Berlin", "Europe/Athens",
		"Africa/Cairo", "Asia/Jerusalem", "Australia/Adelaide", "Australia/Sydney", "Pacific/Auckland",
	} {
		if zone, err := time.LoadLocation(name); err == nil {
			zones = append(zones, zone)
		}
	}
	return zones
})

// clocksChanged reports whether a zone recently changed its UTC offset in a way that fits accepts. Offsets are in
// minutes.
func clocksChanged(now time.Time, fits func(was, is int) bool) bool {
	return slices.ContainsFunc(daylightSavingZones(), func(zone *time.Location) bool {
		_, was := now.Add(-daylightSavingSlack).In(zone).Zone()
		_, is := now.In(zone).Zone()
		return was != is && fits(was/60, is/60)
	})
}

// followDaylightSaving adds to the baseline a new UTC offset, or a new lag of local times, if daylight saving time
// explains it. Such timestamps are still correct, unless the contract requires a fixed offset.
func (e expectation) followDaylightSaving(seen *fieldStats, now time.Time) {
	if zone := e.rule.Zone; zone != "" && !strings.Contains(zone, "/") {
		return
	}
	baseline := e.baseline
	for offset := range seen.offsets {
		if len(baseline.Offsets) <= maxOffsets && !slices.Contains(baseline.Offsets, offset) && clocksChanged(now, func(was, is int) bool {
			return profile.OffsetName(is) == offset && slices.Contains(baseline.Offsets, profile.OffsetName(was))
		}) {
			baseline.Offsets = append(baseline.Offsets, offset)
		}
	}
	if by, _ := baseline.zoneShift(seen.lag); by != 0 && seen.offsets[noOffset] > 0 &&
		clocksChanged(now, func(was, is int) bool { return time.Duration(was-is)*time.Minute == by }) {
		baseline.Lags = append(baseline.Lags, seen.lag.mid)
	}
}
