package drift

import (
	"slices"
	"strings"
	"sync"
	"time"
	_ "time/tzdata" // The image has no zone files.

	"contractgateway/internal/health/profile"
)

// seasonSlack is for how long after clocks have changed a producer may first show it.
const seasonSlack = 7 * 24 * time.Hour

// seasonalZones has one zone for each common way of changing the clocks.
var seasonalZones = sync.OnceValue(func() (zones []*time.Location) {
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

// clocksChanged reports whether some zone has lately made a change of offset, in minutes, that fits.
func clocksChanged(now time.Time, fits func(was, is int) bool) bool {
	return slices.ContainsFunc(seasonalZones(), func(zone *time.Location) bool {
		_, was := now.Add(-seasonSlack).In(zone).Zone()
		_, is := now.In(zone).Zone()
		return was != is && fits(was/60, is/60)
	})
}

// followSeason makes usual an offset, or the lag of a local time, that daylight
// saving explains. Those times are as right as before, unless the contract fixes their offset.
func (e expectation) followSeason(seen *sight, now time.Time) {
	if zone := e.rule.Zone; zone != "" && !strings.Contains(zone, "/") {
		return
	}
	usual := e.usual
	for offset := range seen.offsets {
		if len(usual.Offsets) <= maxOffsets && !slices.Contains(usual.Offsets, offset) && clocksChanged(now, func(was, is int) bool {
			return profile.OffsetName(is) == offset && slices.Contains(usual.Offsets, profile.OffsetName(was))
		}) {
			usual.Offsets = append(usual.Offsets, offset)
		}
	}
	if by, _ := usual.zoneShift(seen.lag); by != 0 && seen.offsets[noOffset] > 0 &&
		clocksChanged(now, func(was, is int) bool { return time.Duration(was-is)*time.Minute == by }) {
		usual.Lags = append(usual.Lags, seen.lag.mid)
	}
}
