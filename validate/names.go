package validate

import (
	"encoding/binary"
	"math/bits"
	"strings"

	"contractgateway/contract"
	"contractgateway/internal/format/jsonscan"
)

// lead is a declared key with its quotes and colon. Producers mostly write keys
// in one order, so the walk tries the next field's lead before it scans a key.
type lead struct {
	// words and masks are the first sixteen bytes of text.
	words, masks [2]uint64
	text         string
}

const leadBytes = 16

func newLead(name string) lead {
	l := lead{text: `"` + name + `":`}
	if end, escaped, fault := jsonscan.String([]byte(l.text), 0); fault != jsonscan.OK || escaped || end != len(l.text)-1 {
		// The key has no spelling without escapes, and no masked word equals 1.
		return lead{words: [2]uint64{1}}
	}
	var text, mask [leadBytes]byte
	copy(mask[:], strings.Repeat("\xff", copy(text[:], l.text)))
	for i := range l.words {
		l.words[i], l.masks[i] = jsonscan.Word(text[:], 8*i), jsonscan.Word(mask[:], 8*i)
	}
	return l
}

// mayStart compares the lead's first sixteen bytes with b[i:]. It is apart from
// ends so that the compiler inlines both.
func (l *lead) mayStart(b []byte, i int) bool {
	if i > len(b)-leadBytes {
		return false
	}
	next := (*[leadBytes]byte)(b[i : i+leadBytes])
	return binary.LittleEndian.Uint64(next[:])&l.masks[0] == l.words[0] &&
		binary.LittleEndian.Uint64(next[8:])&l.masks[1] == l.words[1]
}

// ends compares what mayStart did not.
func (l *lead) ends(b []byte, i int) bool {
	return len(l.text) <= leadBytes || jsonscan.Has(b, i, l.text)
}

// guesses picks the one lead that is worth trying for a key out of order, from
// the key's first eight bytes. A wrong guess only costs time.
type guesses struct {
	indexes    []uint16
	multiplier uint64
	shift      uint8
}

// newGuesses tries a few multipliers for one that tells all the fields apart.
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

// guess returns the field whose lead is at b[i] and the lead's end, or else -1, i.
func (n *node) guess(b []byte, i int) (index, end int) {
	if len(n.fields) == 0 || i > len(b)-leadBytes {
		return -1, i
	}
	index = int(n.guesses.indexes[n.guesses.slot(jsonscan.Word(b, i+1))])
	if l := &n.fields[index].lead; l.mayStart(b, i) && l.ends(b, i) {
		return index, i + len(l.text)
	}
	return -1, i
}

// mix spreads a word's bits into the top of a product.
const mix = 0x9e3779b97f4a7c15

// nameTable finds a name among those of a contract. Records never add to it, so
// a plain hash is safe. The zero nameTable is empty.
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

// newNameTable makes room for count names, and leaves most slots empty so that
// the first one probed is nearly always the answer.
func newNameTable(count int) nameTable {
	if count == 0 {
		return nameTable{}
	}
	size := bits.Len(uint(4*count - 1))
	return nameTable{slots: make([]nameSlot, 1<<size), shift: uint8(64 - size)}
}

// add reports whether name is new.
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

// probe returns the slot that holds name or would, and name's first eight bytes.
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
