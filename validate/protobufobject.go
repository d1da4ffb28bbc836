package validate

import (
	"hash/maphash"
	"slices"
	"strconv"

	"contractgateway/internal/format/schema"
)

func (w *protoWalk) message(t *protoType, n *node, b *protoBinding, parts int32, depth int) bool {
	items, entries := len(w.items), len(w.entries)
	base := w.gather(t, n, parts, depth)
	if base == stopped {
		return false
	}
	var ok bool
	if t.Logical != schema.Plain && !w.discarding && !slices.ContainsFunc(w.slots[base:], hasWrongWire) && !w.isPartialDate(t, base) {
		if len(w.entries) > entries {
			w.unknownInWellKnown(t, n)
		}
		ok = w.wellKnown(t, n, b, parts, base, depth)
	} else {
		inner := w.open(n, kindObject, "object", parts)
		if inner != n || t.Logical != schema.Plain {
			b = nil
		}
		o := w.openObject(inner)
		ok = w.fields(t, inner, b, &o, parts, base, depth) && w.unknownFields(inner, &o, entries, depth)
		ok = ok && w.endObject(t, inner, &o, parts)
	}
	w.items, w.slots, w.entries = w.items[:items], w.slots[:base], w.entries[:entries]
	return ok
}

func hasWrongWire(slot protoSlot) bool { return slot.wrongWire }

func (w *protoWalk) fields(t *protoType, n *node, b *protoBinding, o *openObject, parts int32, base, depth int) bool {
	for i := range t.fields {
		f, slot := &t.fields[i], w.slots[base+i]
		var bound protoBound
		if b != nil {
			bound = b.fields[i]
		} else {
			bound.index = n.names.find(f.name)
		}
		if slot.wrongWire {
			w.wrongWire(f, n)
		}
		if slot.first == 0 && f.required && !w.discarding {
			return w.malformed(n, w.items[parts].start, "the required field "+t.Name+"."+string(f.name)+" is missing")
		}
		if bound.index >= 0 {
			w.r.markSeen(o, bound.index)
		}
		if !w.field(f, n, &bound, slot, depth) {
			return false
		}
	}
	return true
}

// field checks one field of a message against the object n.
func (w *protoWalk) field(f *protoField, n *node, bound *protoBound, slot protoSlot, depth int) bool {
	var field *node
	outer := w.r.shape
	if bound.index >= 0 {
		field = &n.fields[bound.index]
	} else {
		field, w.r.shape = w.undeclared(n, f.name, f.typ), 0
	}
	switch {
	case slot.first == 0 && slot.wrongWire:
	case slot.first == 0 && f.hasPresence:
		w.r.typedNull(field)
	case !w.value(f.typ, field, bound.inner, slot.first, depth):
		return false
	}
	if bound.index < 0 {
		w.r.shape = outer + w.r.shape*(f.hash^n.pathHash|1)
	}
	return true
}

// unknownBytes is the type of a field whose number the schema lacks.
var unknownBytes = newProtoType(&schema.Type{Kind: schema.Bytes})

func (w *protoWalk) unknownFields(n *node, o *openObject, from, depth int) bool {
	if len(w.entries) == from {
		return true
	}
	w.keepLast(nil, n, from, depth)
	slices.SortFunc(w.entries[from:], w.compareKeys)
	for _, entry := range w.entries[from:] {
		w.key = strconv.AppendUint(append(w.key[:0], '#'), entry.number, 10)
		if !w.member(unknownBytes, n, nil, o, w.key, entry.value, depth) {
			return false
		}
	}
	return true
}

// undeclared handles a key that the object n does not declare, and returns the node for its value.
func (w *protoWalk) undeclared(n *node, name []byte, t *protoType) *node {
	if n.undeclared != acceptKeys {
		w.r.undeclaredField(n, name, jsonType(&t.Type))
	}
	if n.values == nil {
		return w.unruled(n)
	}
	w.r.startElement(n.values, name)
	return n.values
}

// member checks the value of a key that only the record names. b is the binding for n.values.
func (w *protoWalk) member(t *protoType, n *node, b *protoBinding, o *openObject, name []byte, chain int32, depth int) bool {
	index := n.names.find(name)
	if index >= 0 {
		w.r.markSeen(o, index)
		return w.value(t, &n.fields[index], nil, chain, depth)
	}
	field := w.undeclared(n, name, t)
	if field != anyValue {
		return w.value(t, field, b, chain, depth)
	}
	outer, mark := w.r.shape, maphash.Bytes(protoKeySeed, name)^n.pathHash|1
	w.r.shape = 0
	ok := w.value(t, field, nil, chain, depth)
	w.r.shape = outer + w.r.shape*mark
	return ok
}

var protoKeySeed = maphash.MakeSeed()

func (w *protoWalk) mapValue(t *protoType, n *node, b *protoBinding, chain int32, depth int) bool {
	items, entries := len(w.items), len(w.entries)
	if !w.gatherEntries(t, n, chain, depth) {
		return false
	}
	n = w.open(n, kindObject, "object", chain)
	o := w.openObject(n)
	for i := entries; i < len(w.entries); i++ {
		entry := w.entries[i]
		if !w.member(t.elem, n, b, &o, w.keyText(t.Key.Kind, entry), entry.value, depth) {
			return false
		}
	}
	w.items, w.entries = w.items[:items], w.entries[:entries]
	return w.endObject(t, n, &o, chain)
}

// keyText returns a map's key as text, which is valid until the next call.
func (w *protoWalk) keyText(kind schema.Kind, entry protoEntry) []byte {
	switch kind {
	case schema.String:
		return w.payload[entry.start:entry.end]
	case schema.Boolean:
		w.key = strconv.AppendBool(w.key[:0], entry.number != 0)
	case schema.Int32, schema.Int64:
		w.key = strconv.AppendInt(w.key[:0], int64(entry.number), 10)
	default:
		w.key = strconv.AppendUint(w.key[:0], entry.number, 10)
	}
	return w.key
}

func (w *protoWalk) openObject(n *node) openObject {
	r := w.r
	r.shape += n.pathHash * shapeObject
	o := openObject{moreSeen: len(r.seen)}
	for range n.moreFields {
		r.seen = append(r.seen, 0)
	}
	return o
}

func (w *protoWalk) endObject(t *protoType, n *node, o *openObject, chain int32) bool {
	r := w.r
	r.counts[n.objectCounter]++
	r.finishFields(n.fields, n.firstFields, o.seen)
	for word, set := range n.moreFields {
		r.finishFields(n.fields[64*(word+1):], set, r.seen[o.moreSeen+word])
	}
	r.seen = r.seen[:o.moreSeen]
	return w.end(t, n, "object", chain)
}
