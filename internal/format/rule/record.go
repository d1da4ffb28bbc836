package rule

import (
	"slices"
	"time"

	"cel.dev/cel-go/common/types/ref"
)

// A record's budget is counted in steps and not in time, so that every replica gives it the same verdict. A step is
// one part of a rule evaluated inside a loop, or bytesPerStep bytes of text compared. The budget grows with what the
// rules read, so only work that grows faster than the record can spend it.
const (
	baseSteps       = 100_000
	stepsPerElement = 200
	stepsPerByte    = 4
	maxSteps        = 10_000_000
	bytesPerStep    = 16
	// maxSlots limits the values that are kept of one record.
	maxSlots = 250_000
	// maxText limits their bytes. A small Avro record can repeat a long symbol or field name without end.
	maxText = 16 << 20
)

// value is the content of a slot, or a result of direct evaluation. Its form says what whole and small mean.
type value struct {
	form  form
	small int32
	whole int64
}

type form uint8

const (
	absent form = iota
	// undecided is a result that only cel-go can work out.
	undecided
	// boolean is true if whole is 1.
	boolean
	// shortNumber has its units in whole, and its scale in small.
	shortNumber
	// instant has the seconds since 1970 in whole, and nanoseconds in small.
	instant
	// These three are small bytes at the offset whole of Record.text. A negative offset is the complement of one in Set.literals.
	characters
	octets
	longNumber
	// These two have small elements. The frame of the first one starts at the slot whole.
	list
	entries
	object
	// unreadable is present, but its content was not kept.
	unreadable
	// unknown is a value that the record does not tell, not even whether it is there.
	unknown
)

func truth(holds bool) value {
	if holds {
		return value{form: boolean, whole: 1}
	}
	return value{form: boolean}
}

func (n short) value() value { return value{shortNumber, n.scale, n.units} }
func (v value) short() short { return short{v.whole, v.small} }

// Record holds the values of one record that a Set's rules read. It keeps copies, and reuses its memory.
// A value that is never set is absent. The zero Record is ready for [Record.Reset].
type Record struct {
	set   *Set
	slots []value
	text  []byte
	// current holds the first slot of the latest frame of each kind, by the frame's index.
	current  []int32
	elements int64
	// steps is what remains of the budget.
	steps int64
	// loops holds the first slot of the current element of each open loop, during direct evaluation.
	loops [maxDirectLoops]int32
	// converted caches the lists and maps that were made for cel-go, by their slot.
	converted map[int32]ref.Val
}

// Reset empties r for a record under s.
func (r *Record) Reset(s *Set) {
	r.set, r.text, r.elements, r.converted = s, r.text[:0], 0, nil
	r.slots = slices.Grow(r.slots[:0], int(s.root.width))[:s.root.width]
	clear(r.slots)
	r.current = slices.Grow(r.current[:0], int(s.frames))[:s.frames]
	r.current[0] = 0
}

// Finish ends the record, and sets the budget that its rules share.
func (r *Record) Finish() {
	r.steps = min(baseSteps+stepsPerElement*r.elements+stepsPerByte*int64(len(r.text)), maxSteps)
	if len(r.slots) > maxSlots || len(r.text) > maxText {
		r.steps = -1
	}
}

// spend reports whether the budget covers some more steps.
func (r *Record) spend(steps int64) bool {
	r.steps -= steps
	return r.steps >= 0
}

func (r *Record) slot(p *Place) *value { return &r.slots[r.current[p.frameIndex]+p.offset] }

func (r *Record) keep(f form, text []byte) value {
	start := len(r.text)
	if start > maxText {
		return value{form: unreadable} // No rule will be evaluated.
	}
	r.text = append(r.text, text...)
	return value{f, int32(len(text)), int64(start)}
}

func (r *Record) textOf(v value) []byte {
	if v.whole < 0 {
		return r.set.literals[^v.whole:][:v.small]
	}
	return r.text[v.whole:][:v.small]
}

// SetBool sets the value at p, as the following methods do. Inside a list or a map, p means the latest element.
func (r *Record) SetBool(p *Place, b bool) { *r.slot(p) = truth(b) }

// SetString sets a string.
func (r *Record) SetString(p *Place, text []byte) {
	if p.need == needValue {
		*r.slot(p) = r.keep(characters, text)
	} else {
		r.slot(p).form = unreadable
	}
}

// SetBytes sets decoded bytes.
func (r *Record) SetBytes(p *Place, b []byte) { *r.slot(p) = r.keep(octets, b) }

// SetNumber sets a number that is written as in JSON.
func (r *Record) SetNumber(p *Place, text []byte) {
	n, isShort := parseShort(text)
	if isShort {
		*r.slot(p) = n.value()
	} else {
		*r.slot(p) = r.keep(longNumber, text)
	}
}

// SetInt sets a whole number.
func (r *Record) SetInt(p *Place, n int64) { *r.slot(p) = short{units: n}.value() }

// SetDecimal sets units × 10^-scale. If it reports false, the number must be set with SetNumber.
func (r *Record) SetDecimal(p *Place, units int64, scale int) bool {
	*r.slot(p) = short{units, int32(scale)}.value()
	return scale >= 0 && scale <= maxScale
}

// SetFloat sets the shortest decimal that reads back as f. If it reports false, the number must be set with SetNumber.
func (r *Record) SetFloat(p *Place, f float64) bool {
	n, ok := shortFloat(f)
	*r.slot(p) = n.value()
	return ok
}

// SetTime sets a timestamp.
func (r *Record) SetTime(p *Place, t time.Time) {
	*r.slot(p) = value{instant, int32(t.Nanosecond()), t.Unix()}
}

// SetUnknown replaces the value at p, and those of its fields. p may be nil, and must lie outside any list or map.
func (r *Record) SetUnknown(p *Place) {
	if p == nil {
		return
	}
	if p.IsRead() {
		*r.slot(p) = value{form: unknown}
	}
	for _, field := range p.fields {
		r.SetUnknown(field)
	}
}

// OpenList starts an array.
func (r *Record) OpenList(p *Place) {
	*r.slot(p) = value{form: unreadable}
	if p.Kind == List && p.need == needValue {
		r.slot(p).form = list
	}
}

// OpenObject starts an object or a map.
func (r *Record) OpenObject(p *Place) {
	switch {
	case p.Kind == Object:
		*r.slot(p) = value{form: object}
	case p.Kind == Map && p.need == needValue:
		*r.slot(p) = value{form: entries}
	default:
		*r.slot(p) = value{form: unreadable}
	}
}

// AddElement starts the next element at p, of the list or the map that was opened last. key is ignored in a list.
func (r *Record) AddElement(p *Place, key []byte) {
	start := len(r.slots)
	if start > maxSlots {
		// No rule will be evaluated, so the remaining values may overwrite any slots.
		r.current[p.frameIndex] = 0
		return
	}
	container := r.slot(p.parent)
	if container.small == 0 {
		container.whole = int64(start)
	} else {
		r.slots[r.current[p.frameIndex]+linkSlot].whole = int64(start)
	}
	container.small++
	r.elements++
	r.current[p.frameIndex] = int32(start)
	r.slots = slices.Grow(r.slots, int(p.frame.width))[:start+int(p.frame.width)]
	clear(r.slots[start:])
	if p.parent.Kind == Map {
		r.slots[start+keySlot] = r.keep(characters, key)
	}
}

// frames yields the first slot of each element of a list or a map.
func (r *Record) frames(container value, yield func(start int32) bool) {
	start := int32(container.whole)
	for range container.small {
		if !yield(start) {
			return
		}
		start = int32(r.slots[start+linkSlot].whole)
	}
}
