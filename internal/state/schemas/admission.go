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
	// The shared lanes are smaller. A look-up that finds nothing takes four requests, so they use a third of the rate limit at most.
	sharedBurst    = 3
	sharedInterval = time.Second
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
	// A look-up that nobody waits for also needs one of these lanes, which all topics share. Any value may start
	// like an id, so likelyShared is kept for ids that are near or repeated, and were never found to be unknown.
	likelyShared
	otherShared
)

func (l lane) shared() bool { return l.kind >= likelyShared }

func (l lane) limits() (burst int, interval time.Duration) {
	if l.shared() {
		return sharedBurst, sharedInterval
	}
	return laneBurst, laneInterval
}

// recentKeys remembers keys by their hashes. A new key may displace an older one.
type recentKeys [4096]uint64

func (r *recentKeys) add(hash uint64)      { r[hash%uint64(len(r))] = hash }
func (r *recentKeys) has(hash uint64) bool { return r[hash%uint64(len(r))] == hash }

// admission decides which look-ups may start. Its user must lock it.
type admission struct {
	// fullAt is when each lane will have its whole allowance again.
	fullAt map[lane]time.Time
	pruned time.Time
	// highest is the highest number that has been found. A registry gives out numbers in order.
	highest             int64
	seed                maphash.Seed
	turnedAway, unknown recentKeys
}

// admit takes one look-up from the allowances, and returns the lanes that paid for it. It returns nil if there is no room.
func (a *admission) admit(k key, awaited bool, now time.Time) []lane {
	own := lane{k.topic, farNumbers}
	distance := int64(k.id.Number) - a.highest
	switch {
	case k.id.IsGUID:
		own.kind = guids
	case k.id.Number > 0 && distance >= -nearby && distance <= nearby:
		own.kind = nearNumbers
	}
	hash := maphash.Comparable(a.seed, k)
	repeated := a.turnedAway.has(hash)
	likely := (repeated || own.kind == nearNumbers) && !a.unknown.has(hash)
	shared := lane{kind: likelyShared}
	if !awaited && (!likely || !a.take(shared, now)) {
		shared.kind = otherShared
		if !a.take(shared, now) {
			a.turnedAway.add(hash)
			return nil
		}
	}
	var paid []lane
	if !awaited {
		paid = append(paid, shared)
	}
	if a.take(own, now) {
		return append(paid, own)
	}
	a.turnedAway.add(hash)
	own.kind = repeats
	if repeated && a.take(own, now) {
		return append(paid, own)
	}
	a.refund(paid)
	return nil
}

func (a *admission) noteUnknown(k key) { a.unknown.add(maphash.Comparable(a.seed, k)) }

func (a *admission) take(l lane, now time.Time) bool {
	if now.Sub(a.pruned) >= laneInterval {
		a.pruned = now
		maps.DeleteFunc(a.fullAt, func(_ lane, at time.Time) bool { return at.Before(now) })
	}
	at, known := a.fullAt[l]
	if at.Before(now) {
		at = now
	}
	burst, interval := l.limits()
	at = at.Add(interval)
	if at.Sub(now) > time.Duration(burst)*interval || !known && !l.shared() && len(a.fullAt) >= maxLanes {
		return false
	}
	a.fullAt[l] = at
	return true
}

// refund gives a look-up back to its lanes.
func (a *admission) refund(paid []lane) {
	for _, l := range paid {
		at, known := a.fullAt[l]
		if known {
			_, interval := l.limits()
			a.fullAt[l] = at.Add(-interval)
		}
	}
}
