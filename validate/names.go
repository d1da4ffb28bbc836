package validate

import (
	"encoding/binary"
	"math/bits"
	"strings"

	"contractgateway/contract"
	"contractgateway/internal/format/jsonscan"
)

// keyPrefix is a declared key with its quotes and colon, such as `"id":`. Most
// producers write keys in the contract's order, so the walk first compares the
// input with the next field's prefix, and scans the key only if that fails.
type keyPrefix struct {
	// words holds the first sixteen bytes of text, and masks selects the bytes that are in use.
	words, masks [2]uint64
	text         string
}

const prefixBytes = 16

func newKeyPrefix(name string) keyPrefix {
	l := keyPrefix{text: `"` + name + `":`}
	if end, escaped, fault := jsonscan.String([]byte(l.text), 0); fault != jsonscan.OK || escaped || end != len(l.text)-1 {
		// This key can only be written with escapes. Return a prefix that never matches:
		// its mask is zero, and a masked word of zero cannot equal 1.
		return keyPrefix{words: [2]uint64{1}}
	}
	var text, mask [prefixBytes]byte
	copy(mask[:], strings.Repeat("\xff", copy(text[:], l.text)))
	for i := range l.words {
		l.words[i], l.masks[i] = jsonscan.Word(text[:], 8*i), jsonscan.Word(mask[:], 8*i)
	}
	return l
}

// matchesHead compares the prefix's first sixteen bytes with b[i:]. It is separate
// from matchesTail so that each is small enough for the compiler to inline.
func (l *keyPrefix) matchesHead(b []byte, i int) bool {
	if i > len(b)-prefixBytes {
		return false
	}
	next := (*[prefixBytes]byte)(b[i : i+prefixBytes])
	return binary.LittleEndian.Uint64(next[:])&l.masks[0] == l.words[0] &&
		binary.LittleEndian.Uint64(next[8:])&l.masks[1] == l.words[1]
}

// matchesTail compares a prefix that is too long for matchesHead to compare in full.
func (l *keyPrefix) matchesTail(b []byte, i int) bool {
	return len(l.text) <= prefixBytes || jsonscan.Has(b, i, l.text)
}

// guesses is a hash table from a key's first eight bytes to the field that the key probably names. It
// speeds up keys that are out of order. The guess is always verified, so a wrong guess only costs time.
type guesses struct {
	indexes    []uint16
	multiplier uint64
	shift      uint8
}

// newGuesses tries several hash multipliers, and keeps the one with the fewest collisions.
func newGuesses(fields []*contract.Field) (best guesses) {
	if len(fields) == 0 {
		return best
	}
	size, mostDistinct := bits.Len(uint(8*len(fields)-1)), 0
	for attempt := uint64(1); attempt < 32 && mostDistinct < len(fields); attempt += 2 {
		g := guesses{indexes: make([]uint16, 1<<size), multiplier: attempt * mix, shift: uint8(64 - size)}
		distinct := map[uint64]bool{}
		for i, f := range fields {
			slot := g.slot(jsonscan.Word([]byte(f.Name+`":      `), 0))
			g.indexes[slot], distinct[slot] = uint16(i), true
		}
		if len(distinct) > mostDistinct {
			best, mostDistinct = g, len(distinct)
		}
	}
	return best
}

func (g *guesses) slot(word uint64) uint64 {
	return jsonscan.Prefix(word) * g.multiplier >> (g.shift & 63)
}

// guess returns the index of the field whose prefix is at b[i], and the offset
// after the prefix. If the guess is wrong, it returns -1 and i.
func (n *node) guess(b []byte, i int) (index, end int) {
	if len(n.fields) == 0 || i > len(b)-prefixBytes {
		return -1, i
	}
	index = int(n.guesses.indexes[n.guesses.slot(jsonscan.Word(b, i+1))])
	if l := &n.fields[index].prefix; l.matchesHead(b, i) && l.matchesTail(b, i) {
		return index, i + len(l.text)
	}
	return -1, i
}

// mix is the multiplier of Fibonacci hashing. Every bit of a word affects the top bits of the product.
const mix = 0x9e3779b97f4a7c15

// nameTable is a hash table of names from a contract. An unseeded hash is safe,
// because records never add entries. The zero nameTable is empty.
type nameTable struct {
	slots []nameSlot
	shift uint8
}

type nameSlot struct {
	name string
	head uint64
	// position is the name's index plus one, or zero in an empty slot.
	position int
}

// newNameTable makes room for count names. It leaves three quarters of the slots
// empty, so that most lookups need only one probe.
func newNameTable(count int) nameTable {
	if count == 0 {
		return nameTable{}
	}
	size := bits.Len(uint(4*count - 1))
	return nameTable{slots: make([]nameSlot, 1<<size), shift: uint8(64 - size)}
}

// add inserts name with its index. It returns false if the table already has name.
func (t *nameTable) add(name string, index int) bool {
	slot, head := t.probe([]byte(name))
	if slot.position != 0 {
		return false
	}
	*slot = nameSlot{name: name, head: head, position: index + 1}
	return true
}

// find returns the index of name, or -1.
func (t *nameTable) find(name []byte) int {
	if len(t.slots) == 0 {
		return -1
	}
	slot, _ := t.probe(name)
	return slot.position - 1
}

// probe returns the slot that holds name, or else the empty slot where name
// belongs. It also returns the first eight bytes of name.
func (t *nameTable) probe(name []byte) (slot *nameSlot, head uint64) {
	if cap(name) >= 8 {
		head = jsonscan.Word(name, 0) & (1<<(8*uint(len(name))) - 1)
	} else {
		for i, c := range name {
			head |= uint64(c) << (8 * uint(i))
		}
	}
	hash := head * mix
	for i := 8; i < len(name); i += 8 {
		hash = (bits.RotateLeft64(hash, 32) ^ jsonscan.Word(name, min(i, len(name)-8))) * mix
	}
	for at := int(hash >> (t.shift & 63)); ; at = (at + 1) & (len(t.slots) - 1) {
		slot = &t.slots[at]
		if slot.head == head && len(slot.name) == len(name) && (len(name) <= 8 || slot.name == string(name)) || slot.position == 0 {
			return slot, head
		}
	}
}
