package schemas

import (
	"errors"
	"hash/maphash"
	"maps"
	"time"

	"contractgateway/internal/base/hint"
)

const (
	// A lane may have laneBurst look-ups that find nothing, and after that one in each laneInterval.
	laneBurst    = 10
	laneInterval = 2 * time.Second
	maxLanes     = 10_000
	// nearby is how far from a known id a number may be, and still look like the registry's next id.
	nearby = 256
)

var errLimited = hint.With(errors.New("too many schema ids are being looked up"),
	"try again; if this lasts, find the producer that sends ids which are not registered")

// lane is one of a topic's allowances for look-ups. A topic has several, so that invented ids
// of one kind leave room for a real id, which is likely to be of another kind.
type lane struct {
	topic string
	kind  laneKind
}

type laneKind uint8

const (
	nearNumbers laneKind = iota
	farNumbers
	guids
	// repeats is for an id that was turned away before. A real producer keeps sending the same id.
	repeats
)

// admission decides which look-ups may start. Its user must lock it.
type admission struct {
	// fullAt is when each lane will have its whole allowance again.
	fullAt map[lane]time.Time
	pruned time.Time
	// highest is the highest number that has been found. A registry gives out numbers in order.
	highest    int64
	seed       maphash.Seed
	turnedAway [4096]uint64
}

// admit takes one look-up from a lane's allowance.
func (a *admission) admit(k key, now time.Time) (lane, bool) {
	l := lane{k.topic, farNumbers}
	distance := int64(k.id.Number) - a.highest
	switch {
	case k.id.IsGUID:
		l.kind = guids
	case k.id.Number > 0 && distance >= -nearby && distance <= nearby:
		l.kind = nearNumbers
	}
	if a.take(l, now) {
		return l, true
	}
	hash := maphash.Comparable(a.seed, k)
	last := &a.turnedAway[hash%uint64(len(a.turnedAway))]
	repeated := *last == hash
	*last = hash
	l.kind = repeats
	return l, repeated && a.take(l, now)
}

func (a *admission) take(l lane, now time.Time) bool {
	if now.Sub(a.pruned) >= laneInterval {
		a.pruned = now
		maps.DeleteFunc(a.fullAt, func(_ lane, at time.Time) bool { return at.Before(now) })
	}
	at, known := a.fullAt[l]
	if at.Before(now) {
		at = now
	}
	at = at.Add(laneInterval)
	if at.Sub(now) > laneBurst*laneInterval || !known && len(a.fullAt) >= maxLanes {
		return false
	}
	a.fullAt[l] = at
	return true
}

// refund gives a look-up back to its lane.
func (a *admission) refund(l lane) {
	at, known := a.fullAt[l]
	if known {
		a.fullAt[l] = at.Add(-laneInterval)
	}
}
