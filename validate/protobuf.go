package validate

import (
	"hash/maphash"
	"math"
	"slices"
	"strconv"

	"google.golang.org/protobuf/encoding/protowire"

	"contractgateway/internal/format/protobuf"
	"contractgateway/internal/format/schema"
)

// protoWalk checks one Protobuf record. A later field may replace or extend an earlier one, so each message takes two
// steps: gather notes where its fields lie, and then they are checked in the schema's order, as in canonical JSON.
//
// Its methods take a value as a chain of items, with the depth of the message that holds it.
// They return false if the record is malformed.
type protoWalk struct {
	r       *Result
	plan    *protoPlan
	payload []byte
	// These are stacks for the open messages and maps. items and entries
	// grow by at most one for each two bytes, and slots by one for each field of an open message.
	items   []protoItem
	slots   []protoSlot
	entries []protoEntry
	// key holds the text of a numeric key.
	key []byte
	// check holds the latest check for a value without a binding.
	check scalarCheck
	// budget is what spend has left.
	budget int
	// nesting counts the objects and arrays that are open in canonical JSON.
	nesting int
	// tooDeep is the violation for passing maxDepth. It waits for the record's end, since a malformed record has no JSON.
	tooDeep []Violation
	// discarding is set inside a value that a later one replaced, which must be well formed but may be incomplete.
	discarding bool
}

// validate is [Plan.Validate] for Protobuf.
func (p *protoPlan) validate(payload []byte, r *Result) bool {
	v := p.validator
	r.startBinary(v, len(payload))
	if v.root == nil {
		return true
	}
	w := &r.protobuf
	if p.walk(v.root, payload, r) && v.schema != nil && len(r.Violations) == 0 {
		w.checkSchema(v)
	}
	w.plan, w.payload = nil, nil
	return len(r.Violations) == 0
}

// checkSchema applies the rules of a JSON Schema that the contract's fields cannot express.
func (w *protoWalk) checkSchema(v *Validator) {
	r := w.r
	rendered, err := protobuf.AppendJSON(r.output[:0], w.plan.writer, w.payload)
	if err != nil {
		w.refuse(v.root, err)
		return
	}
	r.output = rendered
	r.Violations = append(r.Violations, checkSchema(v.schema, rendered, MaxViolations)...)
}

// walk checks a payload against the contract's fields, and reports whether it could be read to its end.
func (p *protoPlan) walk(root *node, payload []byte, r *Result) bool {
	w := &r.protobuf
	w.r, w.plan, w.payload = r, p, slices.Clip(payload)
	w.items = append(w.items[:0], protoItem{}, protoItem{end: int32(len(payload)), wire: protowire.BytesType})
	w.slots, w.entries, w.tooDeep = w.slots[:0], w.entries[:0], w.tooDeep[:0]
	// The other half is more than the JSON of the values that do take bytes.
	w.budget = protobuf.MaxJSON(len(payload)) / 2
	w.nesting, w.discarding = 0, false
	var read bool
	if len(payload) > math.MaxInt32 {
		w.malformed(root, 0, "the message is larger than 2 GiB")
	} else {
		read = w.value(p.root, root, p.binding, 1, 0)
	}
	if read && len(w.tooDeep) > 0 {
		r.Fail(w.tooDeep[0])
		return false
	}
	return read
}

func (w *protoWalk) value(t *protoType, n *node, b *protoBinding, chain int32, depth int) bool {
	switch t.Kind {
	case schema.Record:
		return w.message(t, n, b, chain, depth+1)
	case schema.Array:
		return w.list(t, n, b, chain, depth)
	case schema.Map:
		return w.mapValue(t, n, b, chain, depth+1)
	default:
		return w.scalar(t, n, b, chain)
	}
}

// unruled returns the node for a value without a rule. Its violations are reported at the field enclosing.
func (w *protoWalk) unruled(enclosing *node) *node {
	if enclosing != anyValue {
		w.r.enclosing = enclosing
	}
	return anyValue
}

// discard checks that a replaced value inside n is well formed.
func (w *protoWalk) discard(t *protoType, n *node, chain int32, depth int) bool {
	shape, before := w.r.shape, w.discarding
	w.discarding = true
	ok := w.value(t, w.unruled(n), nil, chain, depth)
	w.r.shape, w.discarding = shape, before
	return ok
}

// open starts an object or an array, and returns the node against which to check its contents.
func (w *protoWalk) open(n *node, kind kinds, found string, chain int32) *node {
	w.nesting++
	if w.nesting > maxDepth && !w.discarding && len(w.tooDeep) == 0 {
		w.r.tooDeep(n, int(w.items[chain].start))
		w.tooDeep = append(w.tooDeep, w.r.Violations[0])
	}
	if n.allowed&kind != 0 && w.nesting <= maxDepth {
		return n
	}
	if n != anyValue {
		w.r.wrongType(n, found)
	}
	return w.unruled(n)
}

// end finishes what open started.
func (w *protoWalk) end(t *protoType, n *node, found string, chain int32) bool {
	w.nesting--
	return n.enum == nil || w.checkContainerEnum(t, n, chain, found)
}

func (w *protoWalk) message(t *protoType, n *node, b *protoBinding, parts int32, depth int) bool {
	items, entries := len(w.items), len(w.entries)
	base := w.gather(t, n, parts, depth)
	if base == stopped {
		return false
	}
	var ok bool
	// A well-known type with unknown fields is an ordinary message, so that they stay visible.
	if t.Logical != schema.Plain && !w.discarding && len(w.entries) == entries && !slices.ContainsFunc(w.slots[base:], hasWrongWire) {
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
		var field *node
		outer := w.r.shape
		if bound.index >= 0 {
			w.r.markSeen(o, bound.index)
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
	w.r.countElement(n.values)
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
