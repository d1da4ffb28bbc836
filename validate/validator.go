// Package validate checks JSON records against a contract in one pass over
// their bytes. A good record costs no allocation, and no verdict depends on
// float64 rounding. Violations never hold a record's values.
package validate

import (
	"slices"
	"time"

	"contractgateway/contract"
	"contractgateway/internal/format/jsonscan"
)

// MaxViolations is the most violations that one record reports.
const MaxViolations = 32

// Options are the choices that the policy cascade makes for a contract.
type Options struct {
	// UnknownFields replaces the contract's own policy, unless it is empty.
	// Without either, undeclared keys are allowed. Adopt acts as allow here.
	UnknownFields contract.UnknownFields
}

// Validator checks records against one contract. It never changes, so
// goroutines may share it, each with a Result of its own.
type Validator struct {
	// root is nil for an opaque contract.
	root *node
	// schema is nil unless a JSON Schema says more than root does.
	schema *schemaChecker
	// nullFields and nullCounters are parallel.
	nullFields   []NullField
	nullCounters []nullCounter
	counters     int
	// timeZone is the wall clock of a time field that has no offset.
	timeZone *time.Location
}

// NullField is a field that may be null or absent.
type NullField struct {
	Path string
	// MaxNull is its null SLA as a share from 0 to 1, or nil without one.
	MaxNull *float64
}

// NullCount is how often a field was null or absent, out of the Total of times
// that its parent was present.
type NullCount struct{ Nulls, Total int64 }

// nullCounter locates in Result.counts a field's chances to have a value, and
// the values that it had.
type nullCounter struct{ total, present int32 }

// NullFields lists the fields that may be null or absent, in the contract's order.
func (v *Validator) NullFields() []NullField { return slices.Clone(v.nullFields) }

// Result is the outcome for one record, and the memory that reaching it takes.
// The zero Result is ready. Reuse it, with any Validator, to avoid allocation;
// each use overwrites its slices, so copy what must last longer.
type Result struct {
	// Violations holds the first MaxViolations. A record that is malformed or
	// too deep gets that one violation, and nothing else is reported about it.
	Violations []Violation
	// Unknown counts the undeclared keys, whatever became of them.
	Unknown int
	// Rewritten is the record with each alias replaced by its field's name and,
	// under the strip policy, without its undeclared keys. It is nil if nothing changed.
	// A record with violations gets every change that can be made to it.
	Rewritten []byte

	// validator is nil unless the last record was read to its end.
	validator *Validator
	counts    []int64
	shape     uint64
	when      eventTime
	// owner is the declared field around the undeclared value being read.
	owner *node
	// indexes holds, by depth, the current position in each open array.
	indexes [maxDepth]int
	// copied is how much of the record has been rewritten into kept.
	copied int
	own    ownSchema
	scratch
}

// scratch is the memory that grows with a record.
type scratch struct {
	// largest is the size of the largest record that it has served.
	largest int
	keys    jsonscan.Keys
	// seen is a stack of bits for the declared fields beyond each object's 64th.
	seen []uint64
	// text holds the one string that is unescaped at a time.
	text []byte
	kept []byte
	// laterKey holds a key that is unescaped while text is in use.
	laterKey []byte
	// inline is the last Connect schema that a record carried, and inlineText its text.
	inline     *connectSchema
	inlineText []byte
}

// keptRecordSize is the largest record whose scratch is never released.
const keptRecordSize = 64 << 10

// Validate reports whether record meets the contract, and fills r with the
// details. It neither changes nor keeps record.
func (v *Validator) Validate(record []byte, r *Result) bool {
	return v.validate(record, notLookedFor, r)
}

func (v *Validator) validate(record []byte, own ownSchema, r *Result) bool {
	r.reset(v, len(record))
	r.own = own
	if v.root == nil {
		return true
	}
	// Words are loaded up to a slice's capacity, which must not be another's memory.
	record = slices.Clip(record)
	end := r.value(v.root, record, jsonscan.Space(record, 0), 0)
	if end != stopped {
		end = jsonscan.Space(record, end)
		if end < len(record) {
			end = r.malformed(v.root, record, end, jsonscan.TrailingText)
		}
	}
	if end == stopped {
		return false
	}
	if r.copied > 0 {
		r.kept = append(r.kept, record[r.copied:]...)
		r.Rewritten, record = r.kept, r.kept
	}
	if v.schema != nil && len(r.Violations) == 0 {
		r.Violations = append(r.Violations, v.schema.check(record, MaxViolations)...)
	}
	return len(r.Violations) == 0
}

func (r *Result) reset(v *Validator, size int) {
	if r.largest > keptRecordSize && size < r.largest/4 {
		r.scratch = scratch{}
	}
	r.largest = max(r.largest, size)
	r.keys.Reset()
	r.seen, r.kept, r.copied = r.seen[:0], r.kept[:0], 0
	r.Violations, r.Unknown, r.Rewritten = r.Violations[:0], 0, nil
	r.validator, r.when.form, r.shape = v, noTime, 0
	// Room for sixteen keeps two goroutines' counters off one cache line.
	r.counts = slices.Grow(r.counts[:0], max(v.counters, 16))[:v.counters]
	clear(r.counts)
}

// AddNulls adds the last record to counts, which is parallel to the NullFields
// of the Validator that checked it. It panics if counts is shorter.
func (r *Result) AddNulls(counts []NullCount) {
	if r.validator == nil {
		return
	}
	for i, counter := range r.validator.nullCounters {
		total := r.counts[counter.total]
		counts[i].Total += total
		counts[i].Nulls += total - r.counts[counter.present]
	}
}

// eventTime is the value of the time field, in the form that was cheapest to keep.
type eventTime struct {
	form    timeForm
	written jsonscan.Timestamp
	unix    time.Time
}

type timeForm uint8

const (
	noTime timeForm = iota
	writtenTime
	unixTime
)

// Time returns, in UTC, the last record's value of freshness.time_field. It
// reports false if the contract names none, or the record has no timestamp there.
func (r *Result) Time() (time.Time, bool) {
	switch {
	case r.validator == nil || r.when.form == noTime:
		return time.Time{}, false
	case r.when.form == unixTime:
		return r.when.unix.UTC(), true
	default:
		return r.when.written.Time(r.validator.timeZone), true
	}
}
