package jsonscan

import (
	"bytes"
	"hash/maphash"
	"slices"
)

// seed differs in each process, so that a producer cannot craft keys whose hashes collide.
var seed = maphash.MakeSeed()

// listedKeys is the number of keys up to which an object is searched linearly. A larger object gets a hash table.
const listedKeys = 32

// Keys detects duplicate keys in nested objects. It is a stack: close an inner
// object before adding a key to the object that encloses it. The zero Keys is
// ready to use, and its memory is proportional to the keys of the open objects.
type Keys struct {
	entries []keyEntry
	text    []byte
	// slots holds the hash tables of large objects. A slot is an index into entries plus one, or zero if empty.
	slots []int
}

type keyEntry struct {
	hash uint64
	// start is the key's offset in Keys.text. The key ends where the next key starts.
	start int
}

// Object is the state of one open object in a Keys. The zero Object has no keys.
type Object struct {
	count int
	// filter is a 64-bit Bloom filter of the keys, which avoids most searches.
	filter uint64
	// tableSize is the number of slots at the end of Keys.slots that belong to this object.
	tableSize int
}

// Reset closes every object.
func (k *Keys) Reset() {
	k.entries, k.text, k.slots = k.entries[:0], k.text[:0], k.slots[:0]
}

// Add adds an unescaped key to o. It returns false if o already has the key.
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

// LastHash returns the hash of the most recently added key. It panics if the open objects have no keys.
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

// claimSlot reserves a slot for the entry that Add is about to append. It returns
// false if the table already has key.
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

// grow rebuilds o's hash table with four slots for each key.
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
