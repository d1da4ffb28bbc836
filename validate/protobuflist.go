package validate

import "google.golang.org/protobuf/encoding/protowire"

// protoList tracks a list that is being read.
type protoList struct {
	count int
	// shape is that of the record so far, and last is that of the latest item.
	shape, last uint64
}

func (w *protoWalk) list(t *protoType, n *node, b *protoBinding, chain int32, depth int) bool {
	n = w.open(n, kindArray, "array", chain)
	if n.items == nil {
		b = nil
	}
	l := protoList{shape: w.r.shape + n.pathHash*shapeArray}
	var next int32
	for id := chain; id != 0; id = next {
		// The items of a list do not merge, so each is cut from the chain while it is read.
		next, w.items[id].next = w.items[id].next, 0
		var ok bool
		if w.items[id].wire == protowire.BytesType && t.elem.wire != protowire.BytesType {
			ok = w.packed(t.elem, n, &l, w.items[id])
		} else {
			ok = w.element(t.elem, n, b, &l, id, depth)
		}
		if !ok {
			return false
		}
		w.items[id].next = next
	}
	w.r.shape = l.shape
	w.r.checkLength(n, l.count, "array", "item")
	return w.end(t, n, "array", chain)
}

func (w *protoWalk) packed(t *protoType, n *node, l *protoList, run protoItem) bool {
	id := len(w.items)
	for at := int(run.start); at < int(run.end); {
		bits, end := protoNumber(w.payload[:run.end], at, t.wire)
		if end == stopped {
			return w.malformed(n, int32(at), "a packed number is cut short or longer than 64 bits")
		}
		w.items = append(w.items[:id], protoItem{bits: bits, start: int32(at), end: int32(end)})
		if !w.element(t, n, nil, l, int32(id), 0) {
			return false
		}
		at = end
	}
	w.items = w.items[:id]
	return true
}

// element checks one item of the list n.
func (w *protoWalk) element(t *protoType, n *node, b *protoBinding, l *protoList, id int32, depth int) bool {
	r, item := w.r, n.items
	if item == nil {
		item = w.unruled(n)
	} else {
		r.indexes[n.depth] = l.count
		r.startElement(item, nil)
	}
	r.shape = 0
	ok := w.value(t, item, b, id, depth)
	l.add(n, r.shape)
	return ok
}

// add counts an item of the list n. Consecutive items with the same shape add to the list's only once, as in JSON.
func (l *protoList) add(n *node, shape uint64) {
	l.count++
	if shape != l.last {
		l.shape, l.last = l.shape+shape*n.pathHash, shape
	}
}
