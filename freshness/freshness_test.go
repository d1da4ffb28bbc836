package freshness_test

import (
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"contractgateway/contract"
	"contractgateway/freshness"
)

func promise(t *testing.T, text string) contract.Freshness {
	t.Helper()
	c, _, err := contract.Parse("c.yaml", []byte("{topic: t, version: 1, owner: o, format: opaque, freshness: {"+text+"}}"))
	if err != nil {
		t.Fatal(err)
	}
	return *c.Freshness
}

// at reads a time of 2026. Berlin's clocks change on 29 March and 25 October, both Sundays.
func at(t *testing.T, text string) time.Time {
	t.Helper()
	parsed, err := time.Parse("2006-01-02 15:04Z07", "2026-"+text)
	if err != nil {
		t.Fatal(err)
	}
	return parsed
}

func TestDeadline(t *testing.T) {
	const (
		office   = ", active: {days: mon-fri, hours: 09:00-17:00, timezone: Europe/Berlin}"
		weekdays = ", active: {days: mon-fri, timezone: Europe/Berlin}"
		nights   = ", active: {hours: 22:00-06:00, timezone: Europe/Berlin}"
	)
	for _, c := range []struct{ name, promise, last, outage, want string }{
		{"default grace", "every: 1h", "03-02 10:00Z", "", "03-02 11:30Z"},
		{"no grace", "every: 1h, grace: 0s", "03-02 10:00Z", "", "03-02 11:00Z"},
		{"within the hours", "every: 1h" + office, "03-02 10:00+01", "", "03-02 11:30+01"},
		{"weekend", "every: 1h" + office, "03-06 17:00+01", "", "03-09 09:30+01"},
		{"weekend keeps the slot", "every: 1h" + office, "03-06 16:45+01", "", "03-09 10:15+01"},
		{"last slot missed", "every: 1h" + office, "03-06 15:45+01", "", "03-09 09:30+01"},
		{"clocks go forward", "every: 1h" + office, "03-27 17:00+01", "", "03-30 09:30+02"},
		{"clocks go back", "every: 1h" + office, "10-23 17:00+02", "", "10-26 09:30+01"},
		{"daily on weekdays", "every: 1d, grace: 15m" + weekdays, "03-06 18:00+01", "", "03-09 18:15+01"},
		{"daily keeps the wall clock", "every: 1d, grace: 15m" + weekdays, "10-23 18:00+02", "", "10-26 18:15+01"},
		{"daily in office hours", "every: 1d" + office, "03-02 10:00+01", "", "03-04 09:30+01"},
		{"weekly, last on a Saturday", "every: 7d, grace: 1h" + weekdays, "03-07 12:00+01", "", "03-17 01:00+01"},
		{"overnight", "every: 1h" + nights, "03-02 23:30+01", "", "03-03 01:00+01"},
		{"the short night ends at six", "every: 1h" + nights, "03-29 05:00+02", "", "03-29 22:30+02"},
		{"the long night ends at six", "every: 1h" + nights, "10-25 04:00+01", "", "10-25 05:30+01"},
		{"outage", "every: 1h", "03-02 10:00Z", "03-02 10:50Z/03-02 13:00Z", "03-02 13:40Z"},
		{"outage before", "every: 1h", "03-02 10:00Z", "03-02 08:00Z/03-02 09:00Z", "03-02 11:30Z"},
		{"outage once overdue", "every: 1h", "03-02 10:00Z", "03-02 12:00Z/03-02 13:00Z", "03-02 11:30Z"},
		{"outage at the weekend", "every: 1h" + office, "03-06 17:00+01", "03-07 08:00+01/03-09 09:10+01", "03-09 09:40+01"},
	} {
		t.Run(c.name, func(t *testing.T) {
			var outages []freshness.Span
			if from, to, ok := strings.Cut(c.outage, "/"); ok {
				outages = append(outages, freshness.Span{From: at(t, from), To: at(t, to)})
			}
			if got, want := freshness.Deadline(promise(t, c.promise), at(t, c.last), outages...), at(t, c.want); !got.Equal(want) {
				t.Errorf("got %s, want %s", got.In(want.Location()), want)
			}
		})
	}
}

func TestCheck(t *testing.T) {
	now := at(t, "03-02 12:00Z")
	ago := func(minutes int) time.Time { return now.Add(-time.Duration(minutes) * time.Minute) }
	for _, c := range []struct {
		feed freshness.Feed
		want freshness.State
	}{
		{freshness.Feed{Since: ago(89)}, freshness.Waiting},
		{freshness.Feed{Since: ago(90)}, freshness.NeverSeen},
		{freshness.Feed{LastSeen: ago(89), LastLanded: ago(89)}, freshness.Fresh},
		{freshness.Feed{LastSeen: ago(90), LastLanded: ago(90)}, freshness.Silent},
		{freshness.Feed{Since: ago(5), LastSeen: ago(900), LastLanded: ago(900)}, freshness.Fresh},
		{freshness.Feed{LastSeen: ago(1), LastLanded: ago(90)}, freshness.AllRejected},
		{freshness.Feed{Since: ago(90), LastSeen: ago(1)}, freshness.AllRejected},
		{freshness.Feed{Since: ago(900), LastSeen: ago(90)}, freshness.Silent},
	} {
		if got := freshness.Check(promise(t, "every: 1h"), c.feed, now); got != c.want {
			t.Errorf("%+v is %s, want %s", c.feed, got, c.want)
		}
		if got := freshness.Check(promise(t, "max_age: 1m"), c.feed, now); got.Overdue() {
			t.Errorf("%+v is %s without a cadence", c.feed, got)
		}
	}
}

func TestPunctualFeedsAreNeverOverdueAndStoppedOnesAre(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, zone := range []string{"Europe/Berlin", "America/New_York", "America/Santiago", "Australia/Lord_Howe"} {
		for _, every := range []string{"20m", "1h", "3h"} {
			p := promise(t, "every: "+every+", grace: 1m, active: {days: [tue, sat, sun], hours: 04:00-23:00, timezone: "+zone+"}")
			last := at(t, "01-01 00:00Z").Add(time.Duration(random.IntN(3600)) * time.Second)
			for now := last; now.Year() == 2026; now = now.Add(p.Every) {
				local := now.In(p.Active.Location)
				if day := local.Weekday(); day != time.Tuesday && day%6 != 0 || local.Hour() < 4 || local.Hour() >= 23 {
					continue
				}
				if deadline := freshness.Deadline(p, last); !deadline.After(now) || deadline.Sub(last) > 8*24*time.Hour {
					t.Fatalf("every %s in %s: after %s the deadline is %s, and the next record comes at %s", every, zone, last, deadline, now)
				}
				last = now
			}
		}
	}
}
