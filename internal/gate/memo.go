package gate

import (
	"math/bits"

	"contractgateway/internal/format/confluent"
	"contractgateway/internal/format/schema"
	"contractgateway/validate"
)

const (
	// maxMisses limits the ids of one batch that the gate asks the cache for in vain, because a miss is slow.
	maxMisses = 64
	// memoSlots is how many ids, and how many writer schemas, the gate remembers. Each has one bit in a word.
	memoSlots = 64
)

// writerMemo caches what the gate found for the batch's earlier records, which have few ids between them.
type writerMemo struct {
	misses int
	// usedIDs and usedPairs have a bit for each slot that the batch has filled. slots is nil until it is needed.
	usedIDs, usedPairs uint64
	slots              *[memoSlots]memoSlot
}

type memoSlot struct {
	id    confluent.ID
	entry schema.Entry
	pair  pairMemo
}

// pairMemo holds the version and the plan for a writer schema, under a header that selects named.
type pairMemo struct {
	writer        *schema.Schema
	named, chosen *Version
	plan          *validate.Plan
}

func (m *writerMemo) reset() {
	for used := m.usedIDs | m.usedPairs; used != 0; used &= used - 1 {
		m.slots[bits.TrailingZeros64(used)] = memoSlot{}
	}
	m.misses, m.usedIDs, m.usedPairs = 0, 0, 0
}

// slot returns the slot for a number, with the bit that stands for it. Numbers that share a slot only cost time.
func (m *writerMemo) slot(number int) (*memoSlot, uint64) {
	if m.slots == nil {
		m.slots = new([memoSlots]memoSlot)
	}
	at := uint(number) % memoSlots
	return &m.slots[at], 1 << at
}

func (m *writerMemo) pairAt(number int) *pairMemo {
	slot, bit := m.slot(number)
	m.usedPairs |= bit
	return &slot.pair
}

func slotOf(id confluent.ID) int { return int(id.Number) + int(id.GUID[0]) }

func (g *Gate) entryOf(id confluent.ID) schema.Entry {
	m := &g.memo
	slot, bit := m.slot(slotOf(id))
	if m.usedIDs&bit != 0 && slot.id == id {
		return slot.entry
	}
	var entry schema.Entry
	noted := false
	if g.Lookups != nil {
		entry, noted = g.Lookups.entries[id]
	}
	if !noted && m.misses < maxMisses {
		entry, noted = g.rules.known(id)
		if !noted {
			m.misses++
		}
	}
	slot.id, slot.entry, m.usedIDs = id, entry, m.usedIDs|bit
	return entry
}
