package validate

import (
	"contractgateway/internal/format/avro"
	"contractgateway/internal/format/schema"
)

// avroContainer checks a record, an array or a map.
func (r *Result) avroContainer(s *avroStep, b []byte, at, depth int) (next int) {
	n := s.node
	if n.watch != nil {
		r.watchContainer(n.watch, s.jsonKind())
	}
	switch {
	case depth == schema.MaxDepth:
		return r.tooDeepBinary(n, at)
	case s.refused != nil:
		r.wrongType(n, jsonType(s.writer))
		r.enclosing = n
		return r.avroContainer(s.refused, b, at, depth)
	case s.kind == schema.Record:
		next = r.avroRecord(s, b, at, depth+1)
	case s.kind == schema.Array:
		next = r.avroArray(s, b, at, depth+1)
	default:
		next = r.avroMap(s, b, at, depth+1)
	}
	if next == at {
		next = r.avroEmpty(s, at)
	}
	if n.enum != nil && next != stopped && !r.full() {
		rendered, err := avro.AppendJSON(nil, &schema.Schema{Format: schema.Avro, Root: s.writer}, b[at:next])
		if err != nil || !r.inEnum(n.enum, rendered, 0) {
			r.notInEnum(n, jsonType(s.writer))
		}
	}
	return next
}

func (s *avroStep) jsonKind() kinds {
	if s.kind == schema.Array {
		return kindArray
	}
	return kindObject
}

func (r *Result) avroRecord(s *avroStep, b []byte, at, depth int) int {
	n := s.node
	r.shape += n.pathHash * shapeObject
	for i := range s.fields {
		field := &s.fields[i]
		if field.isText {
			// Short strings are read here, because a call to r.avroValue would double their cost.
			end := shortASCII(b, at)
			if end != 0 {
				r.typedText(&field.step.scalarCheck, b[at+1:end])
				at = end
				continue
			}
		}
		if field.name == nil {
			at = r.avroValue(field.step, b, at, depth)
		} else {
			at = r.avroUndeclaredField(n, field, b, at, depth)
		}
		if at == stopped {
			return stopped
		}
	}
	r.counts[n.objectCounter]++
	for _, counter := range s.counted {
		r.counts[counter]++
	}
	for i := 0; i < len(s.missing) && !r.full(); i++ {
		r.absent(s.missing[i])
	}
	return at
}

func (r *Result) avroUndeclaredField(n *node, field *avroField, b []byte, at, depth int) int {
	if n.undeclared != acceptKeys {
		r.undeclaredField(n, field.name, field.step.typeAt(b, at))
	}
	return r.avroUndeclared(n, field.name, field.step, field.mark, b, at, depth)
}

// avroUndeclared reads the value under a key that the object n does not declare. mark stands for the key in the shape.
func (r *Result) avroUndeclared(n *node, key []byte, value *avroStep, mark uint64, b []byte, at, depth int) int {
	if n.values != nil {
		r.startElement(n.values, key)
	} else if n != anyValue {
		r.enclosing = n
	}
	outer := r.shape
	r.shape = 0
	at = r.avroValue(value, b, at, depth)
	r.shape = outer + r.shape*mark
	return at
}

// avroBlocks is a position in the blocks of an array or a map.
type avroBlocks struct {
	// left is the number of items that the current block still claims. Nothing is sized by it.
	left int64
	// start is the offset of the block's header, and end is where its items must end, or zero.
	start, end int
}

// nextAvroItem moves to the next item, past a block's header if there is one. Without a
// further item it returns false, and the offset after the last block or stopped.
func (r *Result) nextAvroItem(s *avroStep, blocks *avroBlocks, b []byte, at int) (next int, more bool) {
	if at == stopped {
		return stopped, false
	}
	if blocks.left == 0 {
		if blocks.end != 0 && at != blocks.end {
			return r.avroFault(s, blocks.start, avro.BadBlockSize), false
		}
		blocks.start = at
		blocks.left, blocks.end, at = avro.Block(b, at)
		if at < 0 {
			return r.avroFault(s, blocks.start, at), false
		}
	}
	blocks.left--
	return at, blocks.left >= 0
}

func (r *Result) avroArray(s *avroStep, b []byte, at, depth int) int {
	n := s.node
	var blocks avroBlocks
	// As in JSON, consecutive items with the same hash count once.
	count, shape, last := 0, r.shape+n.pathHash*shapeArray, uint64(0)
	at, more := r.nextAvroItem(s, &blocks, b, at)
	for ; more; count++ {
		if n.items != nil {
			r.indexes[n.depth] = count
			r.startElement(n.items, nil)
		} else if n != anyValue {
			r.enclosing = n
		}
		r.shape = 0
		at = r.avroValue(s.element, b, at, depth)
		if r.shape != last {
			shape, last = shape+r.shape*n.pathHash, r.shape
		}
		at, more = r.nextAvroItem(s, &blocks, b, at)
	}
	r.shape = shape
	if at != stopped && (count < n.minLength || count > n.maxLength) {
		r.wrongLength(n, count, "array", "item")
	}
	return at
}

// avroMap checks a map as the JSON walk checks an object, because any of its keys may be a declared field.
func (r *Result) avroMap(s *avroStep, b []byte, at, depth int) int {
	n := s.node
	r.shape += n.pathHash * shapeObject
	o := openObject{moreSeen: len(r.seen)}
	for range n.moreFields {
		r.seen = append(r.seen, 0)
	}
	var blocks avroBlocks
	at, more := r.nextAvroItem(s, &blocks, b, at)
	for more {
		at, more = r.nextAvroItem(s, &blocks, b, r.avroEntry(s, &o, b, at, depth))
	}
	if at == stopped {
		return stopped
	}
	r.keys.Close(&o.undeclared)
	r.counts[n.objectCounter]++
	r.finishFields(n.fields, n.firstFields, o.seen)
	for word, set := range n.moreFields {
		r.finishFields(n.fields[64*(word+1):], set, r.seen[o.moreSeen+word])
	}
	r.seen = r.seen[:o.moreSeen]
	return at
}

func (r *Result) avroEntry(s *avroStep, o *openObject, b []byte, start, depth int) int {
	n := s.node
	key, at := avro.String(b, start)
	if at < 0 {
		return r.avroFault(s, start, at)
	}
	index := n.names.find(key)
	switch {
	case index >= 0 && r.markSeen(o, index):
		return r.avroValue(s.declared[index], b, at, depth)
	case index >= 0:
		r.enclosing = &n.fields[index]
		r.duplicate(r.enclosing, repeated)
		return r.avroValue(s.repeated, b, at, depth)
	case r.keys.Add(&o.undeclared, key):
		r.undeclaredField(n, key, s.element.typeAt(b, at))
	default:
		r.duplicateUndeclared(n, key, start)
		if n.undeclared == stripKeys {
			r.mayStrip(n, key, nil)
		}
	}
	mark := uint64(1) // The keys of a contract's map are data, and no part of the shape.
	if n.values == nil {
		mark |= r.keys.LastHash() ^ n.pathHash
	}
	return r.avroUndeclared(n, key, s.element, mark, b, at, depth)
}
