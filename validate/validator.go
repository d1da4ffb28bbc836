// Package validate checks JSON, Avro and Protobuf records against a contract in one pass over their bytes. A valid record
// causes no allocation, and no verdict depends on float64 rounding. Violations never contain a record's values.
package validate

import (
	"slices"
	"time"

	"contractgateway/contract"
	"contractgateway/internal/format/jsonscan"
	"contractgateway/internal/format/jsonschema"
	"contractgateway/internal/format/pattern"
	recordrule "contractgateway/internal/format/rule"
)

// MaxViolations is the most violations that one record reports.
const MaxViolations = 32

// Options holds the policy settings that affect validation.
type Options struct {
	// UnknownFields overrides the contract's unknown_fields policy, unless it is empty. If
	// neither is set, undeclared keys are allowed. The validator treats adopt as allow.
	UnknownFields contract.UnknownFields
}

// Validator checks records against one contract. It is immutable, so goroutines
// may share it, provided that each uses its own Result.
type Validator struct {
	// root is nil for an opaque contract.
	root *node
	// schema is nil unless the contract has a JSON Schema with rules that root cannot express.
	schema *jsonschema.Document
	// rules is nil unless the contract has record rules.
	rules *recordRules
	// fromSchema is true if the contract was written with `schema`.
	fromSchema bool
	// nullFields and nullCounters have the same length and order.
	nullFields   []NullField
	nullCounters []nullCounter
	counters     int
	// timeZone is the zone in which to read a time field that has no UTC offset.
	timeZone *time.Location
	// binary says that the contract's format is Avro or Protobuf. ownPlan is for such a contract's own schema, if it has one.
	binary     bool
	ownPlan    *Plan
	hasAliases bool
	layers
}

// Result holds the outcome for one record, and the buffers that validation needs.
// The zero Result is ready to use. Reuse it, with any Validator, to avoid
// allocation. Each use overwrites its slices, so copy any that you need to keep.
type Result struct {
	// Violations holds the first MaxViolations violations. A record that is malformed
	// or nested too deeply gets only that one violation.
	Violations []Violation
	// Unknown counts the undeclared keys, whether they were allowed, stripped or forbidden.
	Unknown int
	// Rewritten is the record with each alias replaced by its field's name and, under
	// the strip policy, without its undeclared keys. It is nil if nothing changed. A
	// record with violations is still rewritten as far as possible.
	Rewritten []byte

	// validator is nil unless the last record was read to its end.
	validator *Validator
	counts    []int64
	shape     uint64
	when      eventTime
	// enclosing is the declared field that contains the undeclared value being read.
	enclosing *node
	// indexes holds the current index of each open array, by depth.
	indexes [maxDepth]int
	// copied is the number of the record's bytes that have been handled in output.
	copied int
	own    ownSchema
	// patternSteps is what remains of the record's budget for patterns that backtrack.
	patternSteps pattern.Budget
	// empties is how many more Avro values may take no bytes.
	empties int
	// withoutRules keeps the record rules from running, as for a record whose key has a violation. Starting a walk does not clear it.
	withoutRules bool
	layerState
	envelopeState
	scratch
}

// scratch holds the buffers that grow with the size of a record.
type scratch struct {
	// largest is the size of the largest record since the buffers were last released.
	largest int
	keys    jsonscan.Keys
	// seen is a stack of bit sets that continues openObject.seen beyond 64 declared fields.
	seen []uint64
	// text holds the most recently unescaped string.
	text   []byte
	output []byte
	// laterKey holds a key that is unescaped during a look-ahead, while text is in use.
	laterKey []byte
	// inline caches the last Kafka Connect schema found in a record, parsed from inlineText.
	inline     *connectSchema
	inlineText []byte
	protobuf   protoWalk
	// captured holds the values that the record rules read, and decoded is room for the bytes of one of them.
	captured recordrule.Record
	decoded  []byte
}

// Buffers that grew for a record larger than maxRetainedSize are released when a much smaller record follows.
const maxRetainedSize = 64 << 10

// Validate reports whether record meets the contract, and fills r with the
// details. It does not modify or retain record.
//
// Under an Avro or Protobuf contract, record is a payload without any framing, written with
// the contract's own schema. If the contract has no schema, the violation is unknown_schema.
func (v *Validator) Validate(record []byte, r *Result) bool {
	if v.binary {
		return v.validateBare(record, r)
	}
	return v.validate(record, notLookedFor, r)
}

func (v *Validator) validate(record []byte, own ownSchema, r *Result) bool {
	if v.layer != nil {
		return v.layer.validate(record, own, r)
	}
	r.reset(v, len(record))
	r.own = own
	if v.root == nil {
		return r.conclude(v)
	}
	// Eight-byte loads may read up to the slice's capacity. Clip it, so that they
	// cannot read the bytes after the record, which another goroutine may be writing.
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
		r.output = append(r.output, record[r.copied:]...)
		r.Rewritten, record = r.output, r.output
	}
	if v.schema != nil && len(r.Violations) == 0 {
		r.Violations = append(r.Violations, checkSchema(v.schema, record, MaxViolations)...)
		// The walk passes over the columns without a known value, but the schema's further keywords do not.
		r.Violations = slices.DeleteFunc(r.Violations, func(found Violation) bool { return r.excuses(found.Code, found.Field) })
	}
	return r.conclude(v)
}

func (r *Result) reset(v *Validator, size int) {
	if r.largest > maxRetainedSize && size < r.largest/4 {
		r.scratch = scratch{}
	}
	r.largest = max(r.largest, size)
	r.keys.Reset()
	r.patternSteps = pattern.NewBudget(size)
	r.seen, r.output, r.copied = r.seen[:0], r.output[:0], 0
	r.Violations, r.Unknown, r.Rewritten = r.Violations[:0], 0, nil
	r.validator, r.when.form, r.shape = v, noTime, 0
	// A capacity of at least 16 keeps two goroutines' counters on separate cache lines.
	r.counts = slices.Grow(r.counts[:0], max(v.counters, 16))[:v.counters]
	clear(r.counts)
	if v.rules != nil {
		r.captured.Reset(v.rules.set)
	}
}

// Fail makes r the result for a record that could not be read at all, with violation as the reason.
func (r *Result) Fail(violation Violation) {
	r.stop()
	r.Violations, r.Rewritten = append(r.Violations, violation), nil
}

// eventTime is the value of freshness.time_field. A timestamp string is converted
// to a time.Time only when Result.Time is called.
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

// Time returns the last record's value of freshness.time_field, in UTC. It returns false
// if the contract has no time_field, or the record has no timestamp in that field.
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
