package jsonscan

import (
	"bytes"
	"hash/maphash"
	"slices"
)

// seed differs in each process, so that no sender can choose keys that collide.
var seed = maphash.MakeSeed()

// listedKeys is how many keys an object holds before it gets a hash table.
const listedKeys = 32

// Keys finds repeated keys in the objects that are open at once. Its memory is
// a stack: an object must be closed before a key is added to one around it.
// The zero Keys is ready, and its size is linear in the open objects' keys.
type Keys struct {
	entries []keyEntry
	text    []byte
	// slots holds each large object's table: a position in entries plus one.
	slots []int
}

type keyEntry struct {
	hash uint64
	// start is where the key begins in text. It ends where the next begins.
	start int
}

// Object is one open object's place in a Keys. The zero Object has no keys.
type Object struct {
	count int
	// filter has one of 64 bits set for each key, which spares most searches.
	filter uint64
	// tableSize is how many slots, at the top of the stack, are this object's.
	tableSize int
}

// Reset closes every object.
func (k *Keys) Reset() {
	k.entries, k.text, k.slots = k.entries[:0], k.text[:0], k.slots[:0]
}

// Add records an unescaped key of o, and reports whether it is new there.
func (k *Keys) Add(o *Object, key []byte) bool {
	hash := maphash.Bytes(seed, key)
	if o.count < listedKeys {
		bit := uint64(1) << (hash >> 58)
		if o.filter&bit != 0 && k.listed(o, hash, key) {
			return false
		}
		o.filter |= bit
	} else if !k.claimSlot(o, hash, key) {
		return false
	}
	k.entries = append(k.entries, keyEntry{hash, len(k.text)})
	k.text = append(k.text, key...)
	o.count++
	return true
}

// LastHash is a hash of the open objects' newest key, of which there must be one.
func (k *Keys) LastHash() uint64 { return k.entries[len(k.entries)-1].hash }

// Close forgets the keys of o.
func (k *Keys) Close(o *Object) {
	if o.count == 0 {
		return
	}
	first := len(k.entries) - o.count
	k.text = k.text[:k.entries[first].start]
	k.entries = k.entries[:first]
	k.slots = k.slots[:len(k.slots)-o.tableSize]
}

func (k *Keys) listed(o *Object, hash uint64, key []byte) bool {
	for i := len(k.entries) - o.count; i < len(k.entries); i++ {
		if k.entries[i].hash == hash && bytes.Equal(k.key(i), key) {
			return true
		}
	}
	return false
}

func (k *Keys) key(i int) []byte {
	if i+1 < len(k.entries) {
		return k.text[k.entries[i].start:k.entries[i+1].start]
	}
	return k.text[k.entries[i].start:]
}

// claimSlot points a slot at the next entry, unless the table has key already.
func (k *Keys) claimSlot(o *Object, hash uint64, key []byte) bool {
	if 2*o.count >= o.tableSize {
		k.grow(o)
	}
	table := k.slots[len(k.slots)-o.tableSize:]
	mask := uint64(len(table)) - 1
	at := hash & mask
	for ; table[at] != 0; at = (at + 1) & mask {
		if i := table[at] - 1; k.entries[i].hash == hash && bytes.Equal(k.key(i), key) {
			return false
		}
	}
	table[at] = len(k.entries) + 1
	return true
}

// grow rebuilds o's table a quarter full.
func (k *Keys) grow(o *Object) {
	base := len(k.slots) - o.tableSize
	o.tableSize = 4 * o.count
	k.slots = slices.Grow(k.slots[:base], o.tableSize)[:base+o.tableSize]
	table := k.slots[base:]
	clear(table)
	mask := uint64(len(table)) - 1
	for i := len(k.entries) - o.count; i < len(k.entries); i++ {
		at := k.entries[i].hash & mask
		for table[at] != 0 {
			at = (at + 1) & mask
		}
		table[at] = i + 1
	}
}
