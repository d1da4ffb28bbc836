package sample

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"cel.dev/cel-go/common/ast"

	"contractgateway/contract"
	"contractgateway/internal/base/text"
	"contractgateway/internal/format"
	"contractgateway/internal/format/connect"
	"contractgateway/internal/format/jsonschema"
	"contractgateway/internal/format/schema"
	"contractgateway/validate"
)

// eventType makes and checks the records of one event type, or of a contract that has none.
type eventType struct {
	name string
	// contract is the plain contract for these records. header is the one that names the event type, or empty.
	contract *contract.Contract
	header   string
	// maxAge is zero unless a field of the record gives its age.
	maxAge time.Duration
	// writer is the Avro or Protobuf schema of the whole value, or nil.
	writer *schema.Schema

	// prepare sets the rest. asJSON checks a record's JSON, with every rule binding, and plan checks its payload.
	asJSON *validate.Validator
	plan   *validate.Plan
	rules  []namedRule
	// guides holds the JSON Schema if fields cannot express it, and typ is the Avro or Protobuf type of what is drawn.
	guides []*jsonschema.Value
	typ    *schema.Type
	// nulls holds the null counts of the records so far.
	nulls  []validate.NullCount
	result validate.Result
}

type namedRule struct {
	name      string
	condition ast.Expr
}

func newEventType(whole *contract.Contract, name string, c *contract.Contract) *eventType {
	t := &eventType{name: name, contract: c, header: whole.EventType.Header}
	if c.Freshness != nil && c.Freshness.TimeField != "" {
		t.maxAge = c.Freshness.MaxAge
	}
	if !c.Format.Binary() || c.Schema == nil {
		return t
	}
	t.writer, t.typ = c.Schema.Writer, c.Schema.Writer.Root
	if c.Envelope != "" {
		t.typ = connect.AsRow(t.writer).Root
		if connect.RowSchema(t.writer) == nil {
			t.writer = nil // The schema is only the row's.
		}
	}
	return t
}

// prepare compiles what the first record needs.
func (t *eventType) prepare(whole *validate.Validator) (err error) {
	if t.asJSON != nil {
		return nil
	}
	c := *t.contract
	c.Rules = slices.Clone(c.Rules)
	for i, rule := range c.Rules {
		c.Rules[i].MaxFailing = nil
		condition, err := parseRule(rule.Require)
		if err != nil {
			return fmt.Errorf("the rule %s: %w", rule.Name, err)
		}
		t.rules = append(t.rules, namedRule{rule.Name, condition})
	}
	if c.Format.Binary() {
		c.Format, c.Framing, c.Schema = contract.FormatJSON, "", nil
	}
	if c.Schema != nil && !c.Schema.Lowered {
		loaded, err := jsonschema.LoadWithFormats(c.Schema.Document, nil, jsonschema.Formats{Relaxed: c.Schema.RelaxedFormats, Ignored: c.Schema.IgnoredFormats})
		if err != nil {
			return err
		}
		t.guides = []*jsonschema.Value{loaded.Root}
	}
	if t.writer != nil {
		t.plan = whole.Plan(t.writer, false)
	}
	t.asJSON, err = validate.Compile(&c, validate.Options{})
	if err == nil {
		t.nulls = make([]validate.NullCount, len(t.asJSON.NullFields()))
	}
	return err
}

// check writes a draft, and returns the record if it is valid in every way.
func (t *eventType) check(d *draft, whole *validate.Validator) (Record, []validate.Violation) {
	record, err := t.write(d)
	if err != nil {
		return Record{}, []validate.Violation{{Field: err.path, Message: err.Error()}}
	}
	checked := validate.Record{Key: record.Key, Value: record.JSON, Headers: record.Headers}
	if !t.asJSON.ValidateRecord(checked, &t.result) {
		return Record{}, t.result.Violations
	}
	nulls := slices.Clone(t.nulls)
	t.result.AddNulls(nulls)
	violations := t.breaches(nulls, d.now)
	valid := true
	switch {
	case violations != nil:
		return Record{}, violations
	case t.plan != nil:
		checked.Value = record.Payload
		valid = whole.ValidateEncoded(&checked, validate.Encoding{Value: t.plan}, &t.result)
	case !t.contract.Format.Binary():
		valid = whole.ValidateRecord(checked, &t.result)
	}
	if !valid {
		return Record{}, t.result.Violations
	}
	t.nulls = nulls
	return record, nil
}

// breaches returns the ways in which the last record would break a null SLA or max_age.
func (t *eventType) breaches(nulls []validate.NullCount, now time.Time) (violations []validate.Violation) {
	for i, f := range t.asJSON.NullFields() {
		if f.MaxNull != nil && float64(nulls[i].Nulls) > *f.MaxNull*float64(nulls[i].Total) {
			violations = append(violations, validate.Violation{Field: f.Path, Message: f.Path + " is null more often than its max_null allows"})
		}
	}
	written, timed := t.result.Time()
	if timed && t.maxAge > 0 && now.Sub(written).Abs() > t.maxAge {
		path := t.contract.Freshness.TimeField
		violations = append(violations, validate.Violation{Field: path, Message: path + " is not within the max_age of " + text.Duration(t.maxAge)})
	}
	return violations
}

func (t *eventType) write(d *draft) (Record, *encodingError) {
	record := Record{Event: t.name, Key: d.key.plainText(), JSON: d.value.appendJSON(nil)}
	for _, header := range d.headers.children {
		if !header.isMissing() {
			record.Headers = append(record.Headers, validate.Header{Key: []byte(header.name), Value: header.plainText()})
		}
	}
	if t.writer == nil {
		return record, nil
	}
	var e encoder
	if t.writer.Format == schema.Avro {
		record.Payload = e.avro([]byte{}, d.value)
	} else {
		record.Payload = e.message([]byte{}, d.value)
	}
	if e.err != nil || t.contract.Envelope != "" {
		return record, e.err
	}
	rendered, err := format.AppendJSON(nil, t.writer, record.Payload, false)
	if err != nil {
		return record, &encodingError{cause: err.Error()}
	}
	record.JSON = rendered
	return record, nil
}

// newDraft draws a whole record.
func (t *eventType) newDraft(drawer *drawer) *draft {
	c := t.contract
	d := &draft{drawer: drawer, failures: map[string]int{}}
	d.row = &node{shape: shape{field: cmp.Or(c.Root, &contract.Field{Types: contract.TypeString}), guides: t.guides, typ: t.typ}}
	d.value = d.row
	switch {
	case c.Envelope == "":
	case t.writer != nil:
		d.wrapAsWritten(t.typ)
	default:
		d.wrap(c.Envelope)
	}
	d.fill(d.row)
	d.drawParts(c, t.header, t.name)
	return d
}
