package validate

import (
	"bytes"
	"cmp"
	"math/bits"
	"slices"
	"strconv"

	"contractgateway/contract"
	"contractgateway/internal/base/fieldpath"
	"contractgateway/internal/format/jsonscan"
	"contractgateway/internal/format/schema"
)

// discriminator reads the field that tells a contract's event types apart.
type discriminator struct {
	// steps leads from the record to the field.
	steps []pathStep
	// key is the field's key as JSON, with its quotes.
	key string
	// values maps each event type's value to the type's index. A string is there without its quotes.
	values nameTable
	// kindOf holds the kind of each event type's value, and kinds holds them all.
	kindOf []kinds
	kinds  kinds
	// lengths holds each length that a value has.
	lengths []valueLength
}

type pathStep struct {
	name    string
	aliases []string
}

func newDiscriminator(c *contract.Contract) *discriminator {
	d := &discriminator{values: newNameTable(len(c.Events))}
	for path := c.EventType.Field; path != ""; {
		parent, name, isKey := fieldpath.CutKey(path)
		if !isKey {
			parent, name = "", path
		}
		step := pathStep{name: name}
		for _, one := range c.ByEvent() {
			f := one.Root.Lookup(path)
			if f != nil {
				step.aliases = append(step.aliases, f.Aliases...)
			}
		}
		step.aliases = slices.Compact(slices.Sorted(slices.Values(step.aliases)))
		d.steps, path = slices.Insert(d.steps, 0, step), parent
	}
	d.key = string(schema.AppendString(nil, []byte(d.steps[len(d.steps)-1].name)))
	var scratch Result
	for i, e := range c.Events {
		value, kind := scratch.scalarAt(e.Value, 0)
		d.values.add(string(value), i)
		d.kindOf, d.kinds = append(d.kindOf, kind), d.kinds|kind
		length := newValueLength(len(value))
		if !slices.Contains(d.lengths, length) {
			d.lengths = append(d.lengths, length)
		}
	}
	return d
}

// withObjectsOnly returns a copy of the field at a depth of the path, in which each of the discriminator's parents must be an object.
func (d *discriminator) withObjectsOnly(f *contract.Field, depth int) *contract.Field {
	if depth == len(d.steps) {
		return f
	}
	copied := *f
	copied.Types, copied.Fields = cmp.Or(f.Types&objectTypes, contract.TypeObject), slices.Clone(f.Fields)
	for i, child := range f.Fields {
		if child.Name == d.steps[depth].name {
			copied.Fields[i] = d.withObjectsOnly(child, depth+1)
		}
	}
	return &copied
}

// mayLack reports whether an event's own fields allow a record without a value in the discriminator.
func (d *discriminator) mayLack(e *contract.Event) bool {
	f := e.Root
	for _, step := range d.steps {
		if f == nil || f.Types&^objectTypes != 0 || f.Nullable {
			return true
		}
		f = f.Lookup(fieldpath.Key("", step.name))
		if f == nil || f.Optional {
			return true
		}
	}
	return f.Nullable
}

// scalarAt returns the kind of the JSON value at b[i], and the text by which a string, a number or a boolean is looked up.
func (r *Result) scalarAt(b []byte, i int) ([]byte, kinds) {
	switch jsonscan.At(b, i) {
	case '"':
		end, escaped, fault := jsonscan.String(b, i)
		if fault != jsonscan.OK {
			return nil, 0
		}
		return r.content(b[i+1:end-1], escaped), kindString
	case 't':
		return b[i:min(i+len("true"), len(b))], kindBoolean
	case 'f':
		return b[i:min(i+len("false"), len(b))], kindBoolean
	case 'n':
		return nil, kindNull
	case '{':
		return nil, kindObject
	case '[':
		return nil, kindArray
	}
	end, plain, fault := jsonscan.Number(b, i)
	if fault != jsonscan.OK {
		return nil, 0
	}
	if plain && b[i] != '-' {
		return b[i:end], kindNumber
	}
	whole, isWhole := jsonscan.ParseDecimal(b[i:end]).Int64()
	if !isWhole {
		return b[i:end], kindNumber
	}
	r.text = strconv.AppendInt(r.text[:0], whole, 10)
	return r.text, kindNumber
}

// Multiplying a byte by everyByte repeats it across a word.
const everyByte = 0x0101010101010101

// zeroBytes sets the high bit of each zero byte of a word. It may also set that of a byte after the first such one.
func zeroBytes(word uint64) uint64 { return (word - everyByte) &^ word & (0x80 * everyByte) }

// guess returns the index of the event type that a JSON record probably has, or -1. It looks eight bytes at a time
// for the discriminator's key with a declared value after it, at any depth, and starts at the end that was nearer before.
func (d *discriminator) guess(b []byte, r *Result) int {
	// A candidate has the key's first letter, and a quote at the right distance from it.
	distance, letters := len(d.key)-2, uint64(d.key[1])*everyByte
	last := len(b) - 8 - distance
	for read := 0; last >= 0 && read < last+8; read += 8 {
		i := min(read, last)
		if r.guessFromEnd {
			i = last - i
		}
		differences := (jsonscan.Word(b, i) ^ letters) | (jsonscan.Word(b, i+distance) ^ '"'*everyByte)
		for found := zeroBytes(differences); found != 0; found &= found - 1 {
			start := i + bits.TrailingZeros64(found)>>3 - 1
			if start < 0 || !jsonscan.Has(b, start, d.key) {
				continue
			}
			index := d.values.find(r.likelyValue(b, start+len(d.key)))
			if index >= 0 {
				r.guessFromEnd = r.guessFromEnd != (3*read > 2*last)
				return index
			}
		}
	}
	return -1
}

// likelyValue is scalarAt for the value whose key ends at b[i]. It takes a string in compact JSON to have no escapes.
func (r *Result) likelyValue(b []byte, i int) []byte {
	if i+2 < len(b) && b[i] == ':' && b[i+1] == '"' {
		rest := b[i+2:]
		return rest[:max(bytes.IndexByte(rest, '"'), 0)]
	}
	value, _ := r.scalarAt(b, afterColon(b, i))
	return value
}

// find returns the index of a JSON record's event type, or -1. Its result means nothing if the record is malformed.
func (d *discriminator) find(b []byte, r *Result) (int, eventMiss) {
	at := jsonscan.Space(b, 0)
	for _, step := range d.steps {
		at = step.valueIn(b, at, r)
		if at < 0 {
			return -1, absentEvent
		}
	}
	value, kind := r.scalarAt(b, at)
	index := d.values.find(value)
	switch {
	case kind == kindNull:
		return -1, nullEvent
	case kind&d.kinds == 0:
		return -1, eventMiss{CodeWrongType, typeAt(b[at:])}
	case index < 0 || d.kindOf[index] != kind:
		return -1, unknownEvent
	}
	return index, eventMiss{}
}

// valueIn returns the offset of the step's value in the object at b[i], or -1. The field's own name beats its aliases.
func (s pathStep) valueIn(b []byte, i int, r *Result) int {
	aliased := -1
	for opening := byte('{'); jsonscan.At(b, i) == opening; opening = ',' {
		start := jsonscan.Space(b, i+1)
		if jsonscan.At(b, start) != '"' {
			break
		}
		end, escaped, fault := jsonscan.String(b, start)
		if fault != jsonscan.OK {
			break
		}
		name := r.content(b[start+1:end-1], escaped)
		if string(name) == s.name {
			return afterColon(b, end)
		}
		if aliased < 0 && slices.ContainsFunc(s.aliases, func(alias string) bool { return alias == string(name) }) {
			aliased = afterColon(b, end)
		}
		i = endOfMember(b, end)
	}
	return aliased
}

// afterColon returns the offset of the value whose key ends at b[i], or len(b) if no colon follows.
func afterColon(b []byte, i int) int {
	i = jsonscan.Space(b, i)
	if jsonscan.At(b, i) != ':' {
		return len(b)
	}
	return jsonscan.Space(b, i+1)
}
