package main

import (
	"testing"
	"time"
)

func TestCellsStayInTheirColumns(t *testing.T) {
	var out output
	out.row("NAME", "NOTE")
	out.row("a\tb\n\x1b[2J", "")
	if want := "NAME           NOTE\n" + `a\tb\n\x1b[2J  -` + "\n"; out.String() != want {
		t.Errorf("got:\n%swant:\n%s", &out, want)
	}
}

func TestRelativeTimes(t *testing.T) {
	now := time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)
	for offset, want := range map[time.Duration]string{
		time.Millisecond:               "0s ago",
		-59 * time.Second:              "59s ago",
		-time.Hour + time.Second:       "1h ago",
		2*time.Hour - time.Millisecond: "in 2h",
		90 * time.Minute:               "in 1h30m",
		-24*time.Hour + time.Second:    "1d ago",
		-50 * time.Hour:                "2d2h ago",
	} {
		if got := relative(now.Add(offset), now); got != want {
			t.Errorf("%s: got %q, want %q", offset, got, want)
		}
	}
}
