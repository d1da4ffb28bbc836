package validate

import "contractgateway/internal/format/jsonscan"

// The walk is the single pass over a record. Its methods take the offset of a value's first byte, and
// return the offset after the value. They return stopped if the record is malformed or nested too deeply.
const stopped = -1

// value checks the value at b[i], which depth objects and arrays enclose. It tests
// for white space last, as members does, so that compact JSON skips that test.
func (r *Result) value(n *node, b []byte, i, depth int) int {
	c := jsonscan.At(b, i)
	if c == '"' {
		end, escaped, fault := jsonscan.String(b, i)
		if fault != jsonscan.OK {
			return r.malformed(n, b, end, fault)
		}
		r.shape += n.pathHash * shapeString
		if n.unchecked&kindString == 0 {
			r.checkString(n, r.content(b[i+1:end-1], escaped))
		}
		return end
	}
	if c-'0' <= 9 || c == '-' {
		end, plain, fault := jsonscan.Number(b, i)
		if fault != jsonscan.OK {
			return r.malformed(n, b, end, fault)
		}
		r.shape += n.pathHash * numberShape(plain, end-i)
		if n.unchecked&kindNumber == 0 && (!plain || end-i > n.uncheckedDigits) {
			r.checkNumber(n, b[i:end])
		}
		return end
	}
	switch {
	case c == '{' && n.unchecked&kindObject != 0 && depth < maxDepth:
		r.shape += n.pathHash * shapeObject
		return r.object(n, b, i, depth+1)
	case c == '{' || c == '[':
		return r.container(n, b, i, depth)
	case c == 'n' && jsonscan.Has(b, i, "null"):
		r.counts[n.presentCounter]--
		r.shape += n.pathHash * shapeNull
		if n.unchecked&kindNull == 0 {
			r.null(n)
		}
		return i + len("null")
	case c == 'f' && jsonscan.Has(b, i, "false"):
		r.boolean(n, b, i)
		return i + len("false")
	case c == 't' && jsonscan.Has(b, i, "true"):
		r.boolean(n, b, i)
		return i + len("true")
	case jsonscan.IsSpace(c):
		return r.value(n, b, jsonscan.Space(b, i+1), depth)
	}
	return r.malformed(n, b, i, jsonscan.WantValue)
}

// skip reads a value that has no rule, and checks only its syntax and duplicate
// keys. Violations are reported at the field enclosing.
func (r *Result) skip(enclosing *node, b []byte, i, depth int) int {
	if enclosing != anyValue {
		r.enclosing = enclosing
	}
	return r.value(anyValue, b, i, depth)
}

// content returns a string's unescaped text, which is valid until the next call.
func (r *Result) content(written []byte, escaped bool) []byte {
	if !escaped {
		return written
	}
	r.text = jsonscan.Unescape(r.text[:0], written)
	return r.text
}

func (r *Result) boolean(n *node, b []byte, i int) {
	r.shape += n.pathHash * shapeBool
	if n.unchecked&kindBoolean == 0 {
		r.checkBoolean(n, b, i)
	}
}

func (r *Result) container(n *node, b []byte, i, depth int) (end int) {
	if depth == maxDepth {
		return r.tooDeep(n, i)
	}
	kind, found := kindObject, "object"
	if b[i] == '[' {
		kind, found = kindArray, "array"
	}
	if n.watch != nil {
		r.watchContainer(n.watch, kind)
	}
	switch {
	case n.allowed&kind == 0:
		r.wrongType(n, found)
		return r.skip(n, b, i, depth)
	case kind == kindObject:
		r.shape += n.pathHash * shapeObject
		end = r.object(n, b, i, depth+1)
	default:
		end = r.array(n, b, i, depth+1)
	}
	if n.enum != nil && end != stopped && !r.inEnum(n.enum, b, i) {
		r.notInEnum(n, found)
	}
	return end
}

func (r *Result) array(n *node, b []byte, i, depth int) int {
	// Consecutive elements with the same hash count once, so that an array's length does not affect Result.Shape.
	count, shape, last := 0, r.shape+n.pathHash*shapeArray, uint64(0)
	i = jsonscan.Space(b, i+1)
	for more := jsonscan.At(b, i) != ']'; more; count++ {
		r.shape = 0
		if n.items == nil {
			i = r.skip(n, b, i, depth)
		} else {
			r.indexes[n.depth] = count
			r.startElement(n.items, nil)
			i = r.value(n.items, b, i, depth)
		}
		if i == stopped {
			return stopped
		}
		if r.shape != last {
			shape, last = shape+r.shape*n.pathHash, r.shape
		}
		i = jsonscan.Space(b, i)
		more = jsonscan.At(b, i) == ','
		if more {
			i++
		}
	}
	r.shape = shape
	if jsonscan.At(b, i) != ']' {
		return r.malformed(n, b, i, jsonscan.WantArrayEnd)
	}
	if count < n.minLength || count > n.maxLength {
		r.wrongLength(n, count, "array", "item")
	}
	return i + 1
}

// startElement comes before each item of an array, and before each value of a map, which has a key.
func (r *Result) startElement(n *node, key []byte) {
	if n.tracksElements {
		r.trackElement(n, key)
	}
}

func (r *Result) trackElement(n *node, key []byte) {
	r.counts[n.elementCounter]++
	r.counts[n.presentCounter]++
	if n.watch != nil && n.watch.place != nil {
		r.captured.AddElement(n.watch.place, key)
	}
}
