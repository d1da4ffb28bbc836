package validate

import (
	"bytes"
	"math/bits"

	"contractgateway/internal/format/jsonscan"
)

// openObject tracks the keys of an object that is being read.
type openObject struct {
	// seen has a bit for each of the first 64 declared fields. The bits for further
	// fields are in Result.seen, starting at the index moreSeen.
	seen     uint64
	moreSeen int
	// undeclared holds the keys that the contract does not declare.
	undeclared jsonscan.Object
}

func (r *Result) object(n *node, b []byte, i, depth int) int {
	o := openObject{moreSeen: len(r.seen)}
	for range n.moreFields {
		r.seen = append(r.seen, 0)
	}
	i = jsonscan.Space(b, i+1)
	if jsonscan.At(b, i) != '}' {
		i = r.members(n, &o, b, i, depth)
		if i == stopped {
			return stopped
		}
	}
	r.keys.Close(&o.undeclared)
	r.counts[n.objectCounter]++
	if set := &n.firstFields; set.counted&o.seen|set.required&^o.seen != 0 {
		r.finishFields(n.fields, *set, o.seen)
	}
	for word, set := range n.moreFields {
		r.finishFields(n.fields[64*(word+1):], set, r.seen[o.moreSeen+word])
	}
	r.seen = r.seen[:o.moreSeen]
	return i + 1
}

// members reads an object's members, starting at its first key. It returns the offset of the closing brace.
func (r *Result) members(n *node, o *openObject, b []byte, i, depth int) int {
	var expected *node
	if len(n.fields) > 0 {
		expected = &n.fields[0]
	}
	for ; ; i++ {
		field := expected
		switch {
		case field != nil && field.prefix.matchesHead(b, i) && field.prefix.matchesTail(b, i):
			i += len(field.prefix.text)
		case jsonscan.IsSpace(jsonscan.At(b, i)):
			i = jsonscan.Space(b, i+1) - 1
			continue
		default:
			var index int
			index, i = n.guess(b, i)
			if index < 0 {
				index, i = r.key(n, o, b, i, depth)
			}
			field = nil
			if index >= 0 {
				field = &n.fields[index]
			}
		}
		if field != nil {
			expected = field.sibling
			first := field.bit&^o.seen != 0 || field.bit == 0 && r.markSeen(o, field.position)
			o.seen |= field.bit
			// Simple strings and numbers are read inline, because a call to r.value would double their cost.
			switch c := jsonscan.At(b, i); {
			case !first:
				r.duplicate(field, repeated)
				i = r.skip(field, b, i, depth)
			case c == '"':
				end := jsonscan.Plain(b, i+1)
				if jsonscan.At(b, end) != '"' {
					i = r.value(field, b, i, depth)
					break
				}
				r.shape += field.pathHash * shapeString
				if field.unchecked&kindString == 0 {
					r.checkString(field, b[i+1:end])
				}
				i = end + 1
			case c-'1' <= 8:
				end, plain := jsonscan.Digits(b, i), true
				c = jsonscan.At(b, end)
				if c == '.' && jsonscan.At(b, end+1)-'0' <= 9 {
					end, plain = jsonscan.Digits(b, end+1), false
					c = jsonscan.At(b, end)
				}
				if c != ',' && c != '}' {
					i = r.value(field, b, i, depth)
					break
				}
				r.shape += field.pathHash * numberShape(plain, end-i)
				if field.unchecked&kindNumber == 0 && (!plain || end-i > field.uncheckedDigits) {
					r.checkNumber(field, b[i:end])
				}
				i = end
			default:
				i = r.value(field, b, i, depth)
			}
		}
		if jsonscan.At(b, i) != ',' {
			if i == stopped {
				return stopped
			}
			i = jsonscan.Space(b, i)
			if jsonscan.At(b, i) == '}' {
				return i
			}
			if jsonscan.At(b, i) != ',' {
				return r.malformed(n, b, i, jsonscan.WantObjectEnd)
			}
		}
	}
}

// markSeen marks a declared field as seen, and reports whether this is its first occurrence.
func (r *Result) markSeen(o *openObject, index int) bool {
	word, bit := &o.seen, uint64(1)<<(index&63)
	if index >= 64 {
		word = &r.seen[o.moreSeen+index>>6-1]
	}
	first := *word&bit == 0
	*word |= bit
	return first
}

// key reads a key and its colon, and returns the declared field's index. For an
// undeclared key, it also reads the value, and returns -1.
func (r *Result) key(n *node, o *openObject, b []byte, start, depth int) (index, end int) {
	if jsonscan.At(b, start) != '"' {
		return -1, r.malformed(n, b, start, jsonscan.WantKey)
	}
	end, escaped, fault := jsonscan.String(b, start)
	if fault != jsonscan.OK {
		return -1, r.malformed(n, b, end, fault)
	}
	name := r.content(b[start+1:end-1], escaped)
	end = jsonscan.Space(b, end)
	if jsonscan.At(b, end) != ':' {
		return -1, r.malformed(n, b, end, jsonscan.WantColon)
	}
	index = n.names.find(name)
	if index >= 0 {
		return index, end + 1
	}
	return -1, r.undeclaredMember(n, o, name, b, start, end+1, depth)
}

// undeclaredMember handles a member whose key is not declared. The key starts at b[start] and the value at b[i].
func (r *Result) undeclaredMember(n *node, o *openObject, name, b []byte, start, i, depth int) int {
	fresh := r.keys.Add(&o.undeclared, name)
	if fresh && n.aliases != nil {
		if field := r.renameAlias(n, o, name, b, start); field != nil {
			r.shape += r.keys.LastHash()
			return r.value(field, b, i, depth)
		}
	}
	if !fresh {
		r.duplicateUndeclared(n, name, start)
	} else if n.undeclared != acceptKeys {
		r.Unknown++
		if n.undeclared == forbidKeys {
			r.unknownField(n, name, b[jsonscan.Space(b, i):])
		}
	}
	if n.values != nil {
		r.startElement(n.values, name)
		return r.value(n.values, b, i, depth)
	}
	// Decide now, because reading the value may overwrite the buffer that name points into.
	strip := n.undeclared == stripKeys && r.mayStrip(n, name, b)
	outer, mark := r.shape, r.keys.LastHash()^n.pathHash|1
	r.shape = 0
	end := r.skip(n, b, i, depth)
	r.shape = outer + r.shape*mark
	if end != stopped && strip {
		r.strip(b, start, end)
	}
	return end
}

// strip omits the member b[start:end] from the rewritten record, together with the
// white space before the member and one comma.
func (r *Result) strip(b []byte, start, end int) {
	r.output = bytes.TrimRight(append(r.output, b[r.copied:start]...), " \t\r\n")
	r.copied = end
	if last := len(r.output) - 1; r.output[last] == ',' {
		r.output = r.output[:last]
	} else if comma := jsonscan.Space(b, end); jsonscan.At(b, comma) == ',' {
		r.copied = comma + 1
	}
}

// finishFields handles up to 64 declared fields when their object ends. It counts
// the present fields and reports the missing required ones. The walk has already
// subtracted 1 for a null value, so a null field's net count is zero.
func (r *Result) finishFields(fields []node, set fieldSet, seen uint64) {
	for present := set.counted & seen; present != 0; present &= present - 1 {
		r.counts[fields[bits.TrailingZeros64(present)].presentCounter]++
	}
	for missing := set.required &^ seen; missing != 0 && !r.full(); missing &= missing - 1 {
		r.absent(&fields[bits.TrailingZeros64(missing)])
	}
}
