package validate

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math"
	"slices"
	"unicode/utf8"

	"google.golang.org/protobuf/encoding/protowire"

	"contractgateway/internal/format/protobuf"
	"contractgateway/internal/format/schema"
)

// protoItem is one occurrence of a field. Its value is payload[start:end], and bits holds that value if it is
// numeric. The occurrences of one field form a chain through next. Item 0 ends every chain, and is an omitted value.
type protoItem struct {
	bits             uint64
	start, end, next int32
	wire             protowire.Type
}

// protoSlot holds the chain of one field. For a oneof, first is the chosen member's index plus one.
type protoSlot struct {
	first, last int32
	// wrongWire is set if the field also occurred with a wire type that it may not have.
	wrongWire bool
}

// protoEntry is a map's entry, or a field whose number the schema lacks. Its key is
// a number or payload[start:end], value is a chain, and order is its position.
type protoEntry struct {
	number                   uint64
	start, end, value, order int32
}

// gather sorts the fields of all the parts of a message into new slots, and returns the index of the first slot.
// It adds an entry for each field that the schema lacks. It returns stopped if the message is malformed.
func (w *protoWalk) gather(t *protoType, n *node, parts int32, depth int) int {
	if depth > schema.MaxDepth {
		return w.r.tooDeepBinary(n, int(w.items[parts].start))
	}
	if !w.spend(n, t.emptySize) {
		return stopped
	}
	base := len(w.slots)
	w.slots = slices.Grow(w.slots, t.slots)[:base+t.slots]
	clear(w.slots[base:])
	for ; parts != 0; parts = w.items[parts].next {
		if !w.gatherPart(t, n, base, w.payload[:w.items[parts].end], int(w.items[parts].start), depth) {
			return stopped
		}
	}
	return base
}

func (w *protoWalk) gatherPart(t *protoType, n *node, base int, b []byte, at, depth int) bool {
	for at < len(b) {
		tag, start := uint64(b[at]), at+1
		if tag >= 0x80 {
			tag, start = protoVarint(b, at)
		}
		number, wire := protowire.Number(tag>>3), protowire.Type(tag&7)
		bits, end := uint64(0), stopped
		switch {
		case tag < 8 || tag > math.MaxUint32 || start >= len(b):
		case wire != protowire.BytesType:
			bits, end = protoNumber(b, start, wire)
		case b[start] < 0x80:
			end = start + 1 + int(b[start])
			start++
		}
		next := end
		if uint(end) > uint(len(b)) {
			// The general reader takes long values and groups, and explains mistakes.
			found, after, err := protobuf.ReadField(b, at, depth)
			if err != nil {
				return w.refuse(n, err)
			}
			start, end, next = found.Start, found.End, after
		}
		at = next

		id := int32(len(w.items))
		w.items = append(w.items, protoItem{})
		item := &w.items[id]
		item.bits, item.start, item.end, item.wire = bits, int32(start), int32(end), wire
		index := t.index(number)
		if index < 0 {
			w.entries = append(w.entries, protoEntry{number: uint64(number), value: id, order: id})
			continue
		}
		f := &t.fields[index]
		if f.wires>>(wire&7)&1 == 0 {
			w.slots[base+index].wrongWire = true
			continue
		}
		if f.oneof != 0 && !w.choose(t, n, base, index, depth) {
			return false
		}
		slot := &w.slots[base+index]
		if slot.first == 0 {
			slot.first = id
		} else {
			w.items[slot.last].next = id
		}
		slot.last = id
	}
	return true
}

// choose makes a field the member of its oneof, in place of any other.
func (w *protoWalk) choose(t *protoType, n *node, base, index, depth int) bool {
	chosen := &w.slots[base+t.fields[index].oneof]
	earlier := int(chosen.first) - 1
	chosen.first = int32(index + 1)
	if earlier < 0 || earlier == index {
		return true
	}
	chain := w.slots[base+earlier].first
	w.slots[base+earlier].first = 0
	return w.discard(t.fields[earlier].typ, n, chain, depth)
}

// protoVarint returns the varint at b[at] and the offset after it. If there is none, it returns zero and stopped.
func protoVarint(b []byte, at int) (uint64, int) {
	if at < len(b) && b[at] < 0x80 {
		return uint64(b[at]), at + 1
	}
	value, size := protowire.ConsumeVarint(b[at:])
	if size < 0 {
		return 0, stopped
	}
	return value, at + size
}

// protoNumber is protoVarint for any numeric wire type. at must lie within b.
func protoNumber(b []byte, at int, wire protowire.Type) (uint64, int) {
	switch {
	case wire == protowire.VarintType && b[at] < 0x80:
		return uint64(b[at]), at + 1
	case wire == protowire.VarintType:
		return protoVarint(b, at)
	case wire == protowire.Fixed64Type && len(b)-at >= 8:
		return binary.LittleEndian.Uint64(b[at:]), at + 8
	case wire == protowire.Fixed32Type && len(b)-at >= 4:
		return uint64(binary.LittleEndian.Uint32(b[at:])), at + 4
	}
	return 0, stopped
}

// compareKeys orders entries by their keys.
func (w *protoWalk) compareKeys(a, b protoEntry) int {
	return cmp.Or(cmp.Compare(a.number, b.number), bytes.Compare(w.payload[a.start:a.end], w.payload[b.start:b.end]))
}

// keepLast leaves one of the entries from an index on for each key. That one has the key's first position and
// its last value. The values that it replaces are of the type t, or of no type if t is nil.
func (w *protoWalk) keepLast(t *protoType, n *node, from, depth int) bool {
	end := len(w.entries)
	if end-from < 2 {
		return true
	}
	slices.SortFunc(w.entries[from:], func(a, b protoEntry) int { return cmp.Or(w.compareKeys(a, b), cmp.Compare(a.order, b.order)) })
	kept := from
	for i := from + 1; i < end; i++ {
		entry := w.entries[i]
		if w.compareKeys(w.entries[kept], entry) != 0 {
			kept++
			w.entries[kept] = entry
			continue
		}
		if t != nil && !w.discard(t, n, w.entries[kept].value, depth) {
			return false
		}
		w.entries[kept].value = entry.value
	}
	w.entries = w.entries[:kept+1]
	slices.SortFunc(w.entries[from:], func(a, b protoEntry) int { return cmp.Compare(a.order, b.order) })
	return true
}

// gatherEntries adds an entry for each key of a map. It returns false if the map is malformed.
func (w *protoWalk) gatherEntries(t *protoType, n *node, chain int32, depth int) bool {
	from, keyType := len(w.entries), t.fields[0].typ
	var next int32
	for id := chain; id != 0; id = next {
		mark := len(w.entries)
		next, w.items[id].next = w.items[id].next, 0
		base := w.gather(t, n, id, depth)
		w.items[id].next = next
		if base == stopped {
			return false
		}
		key, value := w.slots[base], w.slots[base+1]
		if key.wrongWire || value.wrongWire {
			return w.malformed(n, w.items[id].start, "a map entry's key or value has the wrong wire type")
		}
		last, bits, ok := w.lastScalar(keyType, n, key.first)
		if !ok {
			return false
		}
		entry := protoEntry{number: bits, value: value.first, order: id}
		switch keyType.Kind {
		case schema.String:
			entry.start, entry.end = last.start, last.end
		case schema.Boolean:
			entry.number = min(bits, 1)
		default:
		}
		// Decoders drop an entry's other fields.
		w.slots, w.entries = w.slots[:base], append(w.entries[:mark], entry)
	}
	return w.keepLast(t.elem, n, from, depth)
}

// lastScalar checks that every occurrence of a scalar is well formed. It returns
// the last one, with its numeric value, in which a signed integer is extended to 64 bits.
func (w *protoWalk) lastScalar(t *protoType, n *node, chain int32) (last *protoItem, bits uint64, ok bool) {
	for {
		last = &w.items[chain]
		bits = last.bits
		if t.Encoding == schema.ZigZag {
			bits = uint64(protowire.DecodeZigZag(bits))
		} else if t.Encoding == schema.FixedWidth && t.Kind == schema.Int32 {
			bits = uint64(int32(bits))
		}
		switch t.Kind {
		case schema.String:
			if !utf8.Valid(w.payload[last.start:last.end]) {
				return nil, 0, w.malformed(n, last.start, "a string is not valid UTF-8")
			}
		case schema.Int32, schema.Enum:
			if int64(bits) != int64(int32(bits)) {
				return nil, 0, w.malformed(n, last.start, protoTooWide)
			}
			if t.Kind == schema.Enum && !t.Open && chain != 0 && t.symbol(int32(bits)) == nil {
				return nil, 0, w.malformed(n, last.start, "the closed enum "+t.Name+" does not list this number")
			}
		case schema.Uint32:
			if bits > math.MaxUint32 {
				return nil, 0, w.malformed(n, last.start, protoTooWide)
			}
		default:
		}
		if last.next == 0 {
			return last, bits, true
		}
		chain = last.next
	}
}
