package main

import (
	"time"

	"contractgateway/internal/base/text"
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
		return "in " + text.Approximate(t.Sub(now))
	default:
		return text.Approximate(now.Sub(t)) + " ago"
	}
}
