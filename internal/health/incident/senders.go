package incident

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"contractgateway/freshness"
	"contractgateway/internal/base/text"
	"contractgateway/internal/health/tally"
)

const (
	// maxFamilySenders limits the producers that a family remembers for each version. A topic remembers maxProducers.
	maxFamilySenders = 500
	// senderIdle is how long a producer that sends nothing at all still counts as sending its version. It covers a weekly job.
	senderIdle = 8 * 24 * time.Hour
)

// Sender is one producer's use of one live contract version.
type Sender struct {
	Version  string `json:"version"`
	Producer string `json:"producer"`
	// Records counts the good and the bad records since FirstSeen.
	Records   int64     `json:"records"`
	FirstSeen time.Time `json:"first_seen"`
	LastSeen  time.Time `json:"last_seen"`
	// Stopped is true once the producer has moved to another version, or has long been idle.
	Stopped bool `json:"stopped,omitempty"`
	// PauseSeconds is the longest pause after which the producer came back, although it had counted as stopped.
	PauseSeconds int64 `json:"pause_seconds,omitempty"`
}

func (w *Evaluator) addSender(e tally.Entry) {
	if e.Version == "" {
		return
	}
	find := func() (int, bool) {
		return slices.BinarySearchFunc(w.Senders, e.Key, func(s Sender, key tally.Key) int {
			return cmp.Or(cmp.Compare(s.Version, key.Version), cmp.Compare(s.Producer, key.Producer))
		})
	}
	at, known := find()
	if !known {
		w.makeRoomForSender(e.Version)
		at, _ = find()
		w.Senders = slices.Insert(w.Senders, at, Sender{Version: e.Version, Producer: e.Producer, FirstSeen: e.LastSeen})
	}
	s := &w.Senders[at]
	if s.Stopped {
		s.PauseSeconds = max(s.PauseSeconds, int64(e.LastSeen.Sub(s.LastSeen).Seconds()))
	}
	s.Records, s.LastSeen, s.Stopped = s.Records+e.Accepted+e.Bad()+e.Withheld, tally.Later(s.LastSeen, e.LastSeen), false
}

// makeRoomForSender forgets the version's least recent sender, if the version is at its limit.
func (w *Evaluator) makeRoomForSender(version string) {
	count, oldest := 0, -1
	for i, s := range w.Senders {
		if s.Version != version {
			continue
		}
		count++
		if oldest < 0 || s.LastSeen.Before(w.Senders[oldest].LastSeen) {
			oldest = i
		}
	}
	if count >= maxFamilySenders || count >= maxProducers && !w.IsFamily() {
		w.Senders = slices.Delete(w.Senders, oldest, oldest+1)
	}
}

// reviewSenders finds out which senders have stopped. It forgets them after failingKept, or when their version is retired.
func (w *Evaluator) reviewSenders(rules TopicRules, now time.Time) {
	latest, live := map[string]time.Time{}, map[string]bool{}
	for _, c := range rules.Contracts {
		live[c.Version.String()] = true
	}
	for _, s := range w.Senders {
		latest[s.Producer] = tally.Later(latest[s.Producer], s.LastSeen)
	}
	for i := range w.Senders {
		s := &w.Senders[i]
		// A producer that has come back before is given longer, so that its warning does not come and go.
		pause := time.Duration(s.PauseSeconds) * time.Second * 3 / 2
		moved := latest[s.Producer].Sub(s.LastSeen) >= max(rules.Policy.NullWindow, pause, time.Millisecond)
		idle := now.Sub(s.LastSeen) >= max(senderIdle, pause) && now.After(freshness.Deadline(rules.freshness(s.Version), s.LastSeen))
		s.Stopped = moved || idle
	}
	w.Senders = slices.DeleteFunc(w.Senders, func(s Sender) bool {
		return !live[s.Version] || s.Stopped && now.Sub(s.LastSeen) >= failingKept
	})
}

// StillSending names the producers that still send a version, those with the most records first.
func (h Health) StillSending(version string) (producers []string) {
	senders := slices.DeleteFunc(slices.Clone(h.Senders), func(s Sender) bool { return s.Version != version || s.Stopped })
	slices.SortStableFunc(senders, func(a, b Sender) int { return cmp.Compare(b.Records, a.Records) })
	for _, s := range senders {
		producers = append(producers, s.Producer)
	}
	return producers
}

// The warnings before a version's sunset. Each is a separate kind, so that each sends a notice.
const (
	SunsetIn14Days Kind = "sunset_in_14d"
	SunsetIn7Days  Kind = "sunset_in_7d"
	SunsetIn1Day   Kind = "sunset_in_1d"
)

// IsSunset reports whether the kind is one of the warnings before a version's sunset.
func (k Kind) IsSunset() bool { return k == SunsetIn14Days || k == SunsetIn7Days || k == SunsetIn1Day }

// evaluateSunsets warns about each version that is still in use shortly before its sunset. The findings are never critical.
func (w *Evaluator) evaluateSunsets(rules TopicRules, now time.Time) (findings []Finding) {
	const named = 5
	for _, c := range rules.Contracts {
		step, near := countdownAt(c.Sunset, now)
		if c.Sunset.IsZero() || !near {
			continue
		}
		version := c.Version.String()
		producers := w.StillSending(version)
		if len(producers) == 0 {
			continue
		}
		findings = append(findings, Finding{
			Kind: step.sunset, Severity: Warning, Version: version, Producer: producers[0], Producers: producers, Since: c.Sunset.Add(-step.ahead),
			Summary: fmt.Sprintf("version %s will be retired at %s, but is still sent by %s", version, c.Sunset.UTC().Format(time.RFC3339), text.Some(producers, named)),
		})
	}
	return findings
}

func (w *Evaluator) endingOfSunset(f Finding, rules TopicRules) Ending {
	switch {
	case rules.Contract(f.Version) == nil:
		return unchecked("the version has now been retired")
	case len(w.StillSending(f.Version)) == 0:
		return Ending{Because: "no producer sends the version any more"}
	}
	return Ending{Because: "the date is nearer, or has been moved or removed"}
}
