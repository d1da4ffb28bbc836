package validate

import (
	"slices"
	"unicode/utf8"

	"contractgateway/contract"
	"contractgateway/internal/base/fieldpath"
	"contractgateway/internal/format/connect"
	"contractgateway/internal/format/jsonscan"
	"contractgateway/internal/format/schema"
)

// Record is a whole record. A nil Key or Value is Kafka's null, so a record without a Value is a tombstone.
type Record struct {
	Key, Value []byte
	Headers    []Header
}

// Header is one header of a record. A nil Value is null.
type Header struct{ Key, Value []byte }

// LastHeader returns the value of the last header with exactly this name, which is the one that Kafka's clients read.
func LastHeader(headers []Header, name string) (value []byte, found bool) {
	for i := len(headers) - 1; i >= 0; i-- {
		if string(headers[i].Key) == name {
			return headers[i].Value, true
		}
	}
	return nil, false
}

func (r *Result) header(name string) (value []byte, found bool) { return LastHeader(r.headers, name) }

// ValidateRecord is Validate for a whole record: it also checks the key and the headers, gives them to the contract's
// rules, and finds an event type that a header names. Of a tombstone it checks only the key.
//
// An Avro or Protobuf key with fields cannot be read without a Schema Registry, so its violation is unknown_schema.
func (v *Validator) ValidateRecord(rec Record, r *Result) bool {
	return v.ValidateEncoded(&rec, Encoding{}, r)
}

// ReadsParts reports whether a record's key or headers can matter to the contract.
func (v *Validator) ReadsParts() bool { return v.parts != nil }

// RulesNeedingParts returns the sorted names of the rules that read a record's key or headers. Validate skips them.
func (v *Validator) RulesNeedingParts() (names []string) {
	switch l := v.layer.(type) {
	case *envelopeLayer:
		return l.row.RulesNeedingParts()
	case *eventLayer:
		for _, one := range l.validators {
			names = append(names, one.rulesNeedingParts()...)
		}
	default:
		names = v.rulesNeedingParts()
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

// Encoding is what a record's schema ids say about its key and its value.
// It is for the gateway's own packages, and is not part of the stable API.
type Encoding struct {
	// Value is the plan for an Avro or Protobuf value. Registered says that a JSON value had a schema id.
	Value      *Plan
	Registered bool
	// Key is the plan for an Avro or Protobuf key with fields. KeyFault says why such a key has none.
	Key      *KeyPlan
	KeyFault *Violation
}

// ValidateEncoded is ValidateRecord for a record whose value, and whose key if it has a plan, are without their framing.
// It is for the gateway's own packages, and is not part of the stable API.
func (v *Validator) ValidateEncoded(rec *Record, e Encoding, r *Result) bool {
	var found []Violation
	if v.parts != nil {
		r.hasParts, r.headers = true, rec.Headers
		found = v.parts.check(rec, &e, r)
		r.withoutRules = len(found) > 0
	}
	switch {
	case rec.Value == nil:
		r.reset(tombstones, 0)
	case e.Value != nil:
		e.Value.Validate(rec.Value, r)
	case e.Registered:
		v.ValidateRegistered(rec.Value, r)
	default:
		v.Validate(rec.Value, r)
	}
	r.hasParts, r.withoutRules, r.recordKey, r.headers = false, false, nil, nil
	inValue := r.Violations
	for _, violation := range found {
		if r.concernsNoRow() && fieldpath.Within(violation.Field, fieldpath.RecordKey) {
			continue
		}
		// A header that names the event type may be declared too, and has one violation all the same.
		if !r.full() && !slices.ContainsFunc(inValue, func(other Violation) bool { return other.Field == violation.Field }) {
			r.Violations = append(r.Violations, violation)
		}
	}
	return len(r.Violations) == 0
}

// tombstones is the validator of a value that is not there.
var tombstones = &Validator{layers: layers{event: eventPlace{unlisted: true}}}

// parts checks what a record has beside its value.
type parts struct {
	// key is nil if any key is allowed, and headers if no header is declared.
	key     *keyCheck
	headers *Validator
}

// partState is a Result for the walks over a key and headers, which must not disturb the walk over the value.
type partState struct {
	Result
	// rendered holds a key as canonical JSON.
	rendered []byte
	reader   connect.Reader
}

// compileParts returns nil if no record's key or headers can matter.
func compileParts(c *contract.Contract, opts Options) (_ *parts, err error) {
	hasRules := len(c.Rules) > 0 || slices.ContainsFunc(c.Events, func(e *contract.Event) bool { return len(e.Rules) > 0 })
	if c.Key == nil && c.Headers == nil && c.EventType.Header == "" && !hasRules {
		return nil, nil
	}
	p := new(parts)
	if c.Key != nil {
		p.key, err = compileKey(c, opts, hasRules)
	}
	if c.Headers != nil && err == nil {
		p.headers, err = compilePart(fieldpath.Headers, contract.Field{Types: contract.TypeObject, Fields: c.Headers}, Options{})
	}
	return p, err
}

// compilePart returns a validator whose root is f, and has a path of its own.
func compilePart(path string, f contract.Field, opts Options) (*Validator, error) {
	f.Name = path
	v, err := compilePlain(&contract.Contract{Root: &contract.Field{Types: contract.TypeObject, Fields: []*contract.Field{&f}}}, opts)
	if err != nil {
		return nil, err
	}
	v.root = &v.root.fields[0]
	return v, nil
}

// check returns the violations of a record's key and headers, which are valid until the next call. It sets r.recordKey.
func (p *parts) check(rec *Record, e *Encoding, r *Result) []Violation {
	r.recordKey = rec.Key
	if p.key == nil && p.headers == nil {
		return nil
	}
	if r.part == nil {
		r.part = new(partState)
	}
	part := r.part
	part.Violations = part.Violations[:0]
	if p.key != nil {
		r.recordKey = p.key.check(rec, e, part)
	}
	if p.headers != nil && rec.Value != nil {
		inKey := part.Violations
		part.reset(p.headers, 0)
		part.Violations = inKey
		part.checkHeaders(p.headers.root, rec.Headers)
	}
	return part.Violations
}

// checkHeaders checks every occurrence of each declared header, because a consumer may read any of them.
func (r *Result) checkHeaders(declared *node, headers []Header) {
	for i := range declared.fields {
		n, present, before := &declared.fields[i], false, len(r.Violations)
		for _, h := range headers {
			if string(h.Key) == n.field.Name && len(r.Violations) == before {
				present = true
				r.checkText(n, h.Value)
			}
		}
		if !present && !n.field.Optional && !r.full() {
			r.absent(n)
		}
	}
}

var rawBytes = &schema.Type{Kind: schema.Bytes}

// checkText checks a header or a scalar key, as the JSON value that its text stands for under n's types.
func (r *Result) checkText(n *node, text []byte) {
	// Eight-byte loads must not read beyond the text.
	text = slices.Clip(text)
	switch {
	case text == nil:
		r.typedNull(n)
	case n.types&contract.TypeBytes != 0:
		check := newScalarCheck(n, rawBytes)
		r.typedBytes(&check, text)
	case !utf8.Valid(text):
		r.wrongType(n, "bytes that are not UTF-8")
	case n.unchecked&kindString != 0:
	case n.types&contract.TypeString == 0 && spellsValue(n, text):
		r.value(n, text, 0, n.depth)
	default:
		r.output = schema.AppendString(r.output[:0], text)
		r.value(n, slices.Clip(r.output), 0, n.depth)
	}
}

// spellsValue reports whether text is a number or a boolean, and n takes that kind.
func spellsValue(n *node, text []byte) bool {
	return n.allowed&kindNumber != 0 && jsonscan.IsNumber(text) ||
		n.allowed&kindBoolean != 0 && (string(text) == "true" || string(text) == "false")
}
