package validate

import (
	"math"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"

	"contractgateway/internal/format/protobuf"
	"contractgateway/internal/format/schema"
)

// protoWalk checks one Protobuf record. The stream passes a good record in the usual encoding, and leaves any other to
// the general walk. There a later field may replace or extend an earlier one, so each message takes two steps:
// gather notes where its fields lie, and then they are checked in the schema's order, as in canonical JSON.
//
// The general walk's methods take a value as a chain of items, with the depth of the message that holds it.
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

// walk adds a payload's violations to r, and reports whether it was read to its end.
func (p *protoPlan) walk(r *Result, payload []byte) bool {
	read := r.protobuf.record(p, payload, r)
	r.protobuf.plan, r.protobuf.payload = nil, nil
	return read
}

func (w *protoWalk) record(p *protoPlan, payload []byte, r *Result) bool {
	root := p.validator.root
	w.start(p, payload, r)
	if len(payload) > math.MaxInt32 {
		return w.malformed(root, 0, "the message is larger than 2 GiB")
	}
	if p.binding != nil && p.binding.streams {
		if w.stream(p.root, root, p.binding, 0, len(payload), 1) && len(r.Violations) == 0 {
			return true
		}
		r.startBinary(p.validator, len(payload))
		w.start(p, payload, r)
	}
	read := w.value(p.root, root, p.binding, 1, 0)
	if read && len(w.tooDeep) > 0 {
		r.Fail(w.tooDeep[0])
		return false
	}
	return read
}

func (w *protoWalk) start(p *protoPlan, payload []byte, r *Result) {
	w.r, w.plan, w.payload = r, p, slices.Clip(payload)
	w.items = append(w.items[:0], protoItem{}, protoItem{end: int32(len(payload)), wire: protowire.BytesType})
	w.slots, w.entries, w.tooDeep = w.slots[:0], w.entries[:0], w.tooDeep[:0]
	// The other half is more than the JSON of the values that do take bytes.
	w.budget = protobuf.MaxJSON(len(payload)) / 2
	w.nesting, w.discarding = 0, false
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
		if n.watch != nil {
			w.r.watchContainer(n.watch, kind)
		}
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
