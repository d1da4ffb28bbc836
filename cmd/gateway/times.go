package main

import (
	"fmt"
	"time"
)

// timestamp prints a time in UTC, to the second. The zero time prints as nothing.
func timestamp(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.UTC().Format(time.RFC3339)
}

// relative prints a time as "5m ago" or "in 1h30m". The zero time is "never".
func relative(t, now time.Time) string {
	switch {
	case t.IsZero():
		return "never"
	case t.Sub(now) >= time.Second:
		return "in " + roughly(t.Sub(now))
	default:
		return roughly(now.Sub(t)) + " ago"
	}
}

// roughly prints a duration in its largest unit and, from an hour up, the next.
func roughly(d time.Duration) string {
	const day = 24 * time.Hour
	pair := func(large time.Duration, largeName string, small time.Duration, smallName string) string {
		if d%large < small {
			return fmt.Sprintf("%d%s", d/large, largeName)
		}
		return fmt.Sprintf("%d%s%d%s", d/large, largeName, d%large/small, smallName)
	}
	switch d = max(d, 0).Round(time.Second); {
	case d < time.Minute:
		return fmt.Sprintf("%ds", d/time.Second)
	case d.Round(time.Minute) < time.Hour:
		return fmt.Sprintf("%dm", d.Round(time.Minute)/time.Minute)
	case d.Round(time.Minute) < day:
		d = d.Round(time.Minute)
		return pair(time.Hour, "h", time.Minute, "m")
	default:
		d = d.Round(time.Hour)
		return pair(day, "d", time.Hour, "h")
	}
}
