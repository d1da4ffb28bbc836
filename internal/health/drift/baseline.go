package drift

import (
	"cmp"
	"maps"
	"slices"
	"time"
)

// Baseline is one version's, as it was left by a move.
type Baseline struct {
	Topic   string    `json:"topic"`
	Version string    `json:"version,omitempty"`
	At      time.Time `json:"at"`
	Actor   string    `json:"actor"`
	Reason  string    `json:"reason"`
	// Records is how many it was learnt from.
	Records int64 `json:"records"`
	Paths   int   `json:"paths"`
}

func (t *Topic) settle(version, actor, reason string, now time.Time) {
	t.Streams[version].settle(now)
	t.moved(version, actor, reason, now)
}

func (t *Topic) moved(version, actor, reason string, now time.Time) {
	s := cmp.Or(t.Streams[version], &stream{})
	t.Moves = append(t.Moves, Baseline{t.Name, version, now, actor, reason, s.Records, len(s.Usual)})
}

// Versions lists those that have had records.
func (t *Topic) Versions() []string { return slices.Sorted(maps.Keys(t.Streams)) }

// SetBaseline takes a version's traffic as it is now: it settles a baseline that
// is being learnt, and accepts the open events that are measured against it.
func (t *Topic) SetBaseline(version, actor string, now time.Time) {
	for _, c := range t.learnt(version) {
		if c.State == Open || c.State == Ignored {
			t.Accept(c, actor, now)
		}
	}
	if t.Streams[version].Settled.IsZero() {
		t.Streams[version].settle(now)
	}
	t.moved(version, actor, "set", now)
}

// ResetBaseline forgets what was learnt of a version, and ends the events that were measured against it.
func (t *Topic) ResetBaseline(version, actor string, now time.Time) {
	for _, c := range t.learnt(version) {
		if c.State == Open {
			c.settle(Gone, actor, now)
		}
		c.Memory.Live = false
	}
	delete(t.Streams, version)
	t.moved(version, actor, "reset", now)
}

// learnt returns a version's live events that no contract has a part in.
func (t *Topic) learnt(version string) []*Case {
	return slices.DeleteFunc(slices.Clone(t.Cases), func(c *Case) bool {
		return !c.Memory.Live || c.Version != version || c.Source != Traffic || c.Memory.Evidence.Declared
	})
}
