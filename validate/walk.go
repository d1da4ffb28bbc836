package validate

import (
	"bytes"
	"math/bits"

	"contractgateway/internal/scan"
)

// The methods of the walk take the offset of a value's first byte and return
// the offset after its last, or stopped once the record cannot be read further.
const stopped = -1

// value checks the value at b[i], inside depth objects and arrays.
func (r *Result) value(n *node, b []byte, i, depth int) int {
	switch c := scan.At(b, i); c {
	case '"':
		r.counts[n.present]++
		end, escaped, fault := scan.String(b, i)
		if fault != scan.OK {
			return r.malformed(n, b, end, fault)
		}
		if n.free&kindString == 0 {
			r.checkString(n, r.content(b[i+1:end-1], escaped))
		}
		return end
	case '{', '[':
		return r.container(n, b, i, depth)
	case 'n':
		if !scan.Has(b, i, "null") {
			break
		}
		if n.free&kindNull == 0 {
			r.null(n)
		}
		return i + len("null")
	case 't':
		if scan.Has(b, i, "true") {
			r.boolean(n, b, i)
			return i + len("true")
		}
	case 'f':
		if scan.Has(b, i, "false") {
			r.boolean(n, b, i)
			return i + len("false")
		}
	default:
		if c-'0' > 9 && c != '-' {
			break
		}
		r.counts[n.present]++
		end, plain, fault := scan.Number(b, i)
		if fault != scan.OK {
			return r.malformed(n, b, end, fault)
		}
		if n.free&kindNumber == 0 {
			r.checkNumber(n, b[i:end], plain)
		}
		return end
	}
	return r.malformed(n, b, i, scan.WantValue)
}

// skip checks only the syntax and keys of a value inside owner.
func (r *Result) skip(owner *node, b []byte, i, depth int) int {
	if owner != anything {
		r.owner = owner
	}
	return r.value(anything, b, i, depth)
}

// content returns a string's text, which lasts until the next call.
func (r *Result) content(written []byte, escaped bool) []byte {
	if !escaped {
		return written
	}
	r.text = scan.Unescape(r.text[:0], written)
	return r.text
}

func (r *Result) boolean(n *node, b []byte, i int) {
	r.counts[n.present]++
	if n.free&kindBoolean == 0 {
		r.checkBoolean(n, b, i)
	}
}

func (r *Result) container(n *node, b []byte, i, depth int) (end int) {
	if depth == maxDepth {
		return r.tooDeep(n, i)
	}
	r.counts[n.present]++
	kind, found := kindObject, "object"
	if b[i] == '[' {
		kind, found = kindArray, "array"
	}
	switch {
	case n.allowed&kind == 0:
		r.wrongType(n, found)
		return r.skip(n, b, i, depth)
	case kind == kindObject:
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
	count := 0
	i = scan.Space(b, i+1)
	for more := scan.At(b, i) != ']'; more; count++ {
		if n.items == nil {
			i = r.skip(n, b, i, depth)
		} else {
			r.indexes[n.depth] = count
			r.counts[n.items.chances]++
			i = r.value(n.items, b, i, depth)
		}
		if i == stopped {
			return stopped
		}
		i = scan.Space(b, i)
		if more = scan.At(b, i) == ','; more {
			i = scan.Space(b, i+1)
		}
	}
	if scan.At(b, i) != ']' {
		return r.malformed(n, b, i, scan.WantArrayEnd)
	}
	if count < n.minLength || count > n.maxLength {
		r.wrongLength(n, count, "array", "item")
	}
	return i + 1
}

// openObject is what the walk remembers of an object's keys.
type openObject struct {
	// seen has a bit for each of the first 64 declared fields. The other bits
	// are in Result.seen, from moreSeen on.
	seen     uint64
	moreSeen int
	// undeclared holds the other keys.
	undeclared scan.Object
}

func (r *Result) object(n *node, b []byte, i, depth int) int {
	r.counts[n.entered]++
	o := openObject{moreSeen: len(r.seen)}
	for range n.moreRequired {
		r.seen = append(r.seen, 0)
	}
	next := 0
	i = scan.Space(b, i+1)
	for more := scan.At(b, i) != '}'; more; {
		index := next
		if size := n.leadAt(next, b, i); size > 0 {
			i += size
		} else if index, i = r.key(n, &o, b, i, depth); i == stopped {
			return stopped
		}
		if index >= 0 {
			next, i = index+1, scan.Space(b, i)
			if field := &n.fields[index]; r.firstSight(&o, index) {
				i = r.value(field, b, i, depth)
			} else {
				r.duplicate(field, repeated)
				i = r.skip(field, b, i, depth)
			}
			if i == stopped {
				return stopped
			}
		}
		i = scan.Space(b, i)
		if more = scan.At(b, i) == ','; more {
			i = scan.Space(b, i+1)
		}
	}
	if scan.At(b, i) != '}' {
		return r.malformed(n, b, i, scan.WantObjectEnd)
	}
	r.closeObject(n, &o)
	return i + 1
}

// leadAt returns the size of the lead of field index if it is at b[i], else 0.
func (n *node) leadAt(index int, b []byte, i int) int {
	if index >= len(n.fields) || len(b)-i < leadBytes {
		return 0
	}
	l := &n.fields[index].lead
	if l.starts((*[leadBytes]byte)(b[i:])) && (len(l.text) <= leadBytes || scan.Has(b, i, l.text)) {
		return len(l.text)
	}
	return 0
}

// firstSight marks a declared field as seen, and reports whether it was not yet.
func (r *Result) firstSight(o *openObject, index int) bool {
	word, bit := &o.seen, uint64(1)<<(index&63)
	if index >= 64 {
		word = &r.seen[o.moreSeen+index>>6-1]
	}
	first := *word&bit == 0
	*word |= bit
	return first
}

// key reads a key and its colon, and returns the declared field's index. For an
// undeclared key it returns -1, and reads the value too.
func (r *Result) key(n *node, o *openObject, b []byte, start, depth int) (index, end int) {
	if scan.At(b, start) != '"' {
		return -1, r.malformed(n, b, start, scan.WantKey)
	}
	end, escaped, fault := scan.String(b, start)
	if fault != scan.OK {
		return -1, r.malformed(n, b, end, fault)
	}
	name := r.content(b[start+1:end-1], escaped)
	if end = scan.Space(b, end); scan.At(b, end) != ':' {
		return -1, r.malformed(n, b, end, scan.WantColon)
	}
	if index = n.names.find(name); index >= 0 {
		return index, end + 1
	}
	end = scan.Space(b, end+1)
	if !r.keys.Add(&o.undeclared, name) {
		r.duplicateUndeclared(n, name, start)
	} else if n.undeclared != acceptKeys {
		r.Unknown++
		if n.undeclared == forbidKeys {
			r.unknownField(n, name, b[end:])
		}
	}
	return -1, r.undeclaredValue(n, b, start, end, depth)
}

// undeclaredValue reads the value at b[i] of the member that starts at b[start].
func (r *Result) undeclaredValue(n *node, b []byte, start, i, depth int) int {
	if n.values != nil {
		r.counts[n.values.chances]++
		return r.value(n.values, b, i, depth)
	}
	end := r.skip(n, b, i, depth)
	if end != stopped && n.undeclared == stripKeys {
		r.strip(b, start, end)
	}
	return end
}

// strip leaves the member b[start:end] out of the stripped record, with the
// white space before it and one comma.
func (r *Result) strip(b []byte, start, end int) {
	r.kept = bytes.TrimRight(append(r.kept, b[r.copied:start]...), " \t\r\n")
	r.copied = end
	if last := len(r.kept) - 1; r.kept[last] == ',' {
		r.kept = r.kept[:last]
	} else if comma := scan.Space(b, end); scan.At(b, comma) == ',' {
		r.copied = comma + 1
	}
}

func (r *Result) closeObject(n *node, o *openObject) {
	r.keys.Close(&o.undeclared)
	if missing := n.required &^ o.seen; missing != 0 {
		r.missing(n.fields, missing)
	}
	for word, required := range n.moreRequired {
		r.missing(n.fields[64*(word+1):], required&^r.seen[o.moreSeen+word])
	}
	r.seen = r.seen[:o.moreSeen]
}

func (r *Result) missing(fields []node, set uint64) {
	for ; set != 0 && !r.full(); set &= set - 1 {
		r.absent(&fields[bits.TrailingZeros64(set)])
	}
}
