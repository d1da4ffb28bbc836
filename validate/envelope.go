package validate

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"contractgateway/contract"
	"contractgateway/internal/format/connect"
	"contractgateway/internal/format/schema"
)

// envelopeLayer takes a record's row out of its envelope, and checks it as canonical JSON, whatever the record's format is.
type envelopeLayer struct {
	envelope connect.Envelope
	// outer is the validator that has this layer, and row is that of the contract without its envelope.
	outer, row *Validator
	// anyRow is for a row whose event type is not known, and ofEvent for each event type's rows.
	anyRow  rowReading
	ofEvent map[string]rowReading
	// eventsDisagree says that two event types read one column differently.
	eventsDisagree bool
	policy         contract.UnknownFields
	// aliased maps each alias of a column to the column's field.
	aliased map[string]*contract.Field
	// mayBeLarge says of each declared column whether a database can leave its value out of a change.
	mayBeLarge map[string]bool
}

// rowReading is what a contract says about the way in which a row is written.
type rowReading struct {
	expected *connect.Expected
	// keys checks only the row's keys. It is nil if the contract neither forbids nor rewrites any.
	keys *Validator
}

// envelopeState is the part of a Result that describes a record's envelope.
type envelopeState struct {
	// change is nil if the last record could not be taken apart.
	change *connect.Change
	// unavailable holds the columns without a known value, but only while their row is being checked.
	unavailable []string
	// inlineRow is the schema of a row whose ownSchema is inlineRowSchema.
	inlineRow *connect.Schema
	// enveloped is nil until the first record with an envelope.
	enveloped *envelopeScratch
}

type envelopeScratch struct {
	reader connect.Reader
	// keys is the result of checking the keys of a row as it is written, and output holds the rewritten record.
	keys   Result
	output []byte
	// unavailable is memory for envelopeState.unavailable.
	unavailable []string
}

// Row returns the row inside the last record's envelope, as canonical JSON. It is nil for a change without a new row,
// such as a delete, and means nothing unless the contract has an envelope.
func (r *Result) Row() []byte {
	if r.change == nil {
		return nil
	}
	return r.change.Row
}

// RowSchema returns the types that the last record's schema gives the columns of Row, or nil.
// It is for the gateway's own packages, and is not part of the stable API.
func (r *Result) RowSchema() *schema.Schema {
	if r.change == nil {
		return nil
	}
	return r.change.Schema
}

// concernsNoRow reports whether the last record is a truncate or a message, whose key is not that of a row.
func (r *Result) concernsNoRow() bool {
	if r.validator == nil || r.change == nil {
		return false
	}
	_, enveloped := r.validator.layer.(*envelopeLayer)
	return enveloped && r.change.Row == nil && !r.change.Deletes
}

func compileEnvelope(c *contract.Contract, opts Options) (*Validator, error) {
	switch {
	case c.Envelope != contract.EnvelopeDebezium && c.Envelope != contract.EnvelopeConnect:
		return nil, fmt.Errorf("envelope is %q; use debezium or connect", c.Envelope)
	case c.Format == contract.FormatOpaque, c.Format.Binary() && c.Envelope == contract.EnvelopeConnect:
		return nil, fmt.Errorf("`envelope: %s` cannot work with `format: %s`; remove one of them", c.Envelope, c.Format)
	case c.Format.Binary() && c.Framing == contract.FramingNone && c.Schema == nil:
		return nil, errors.New("with `framing: none`, nothing says which schema wrote a change event; give the contract that `schema`")
	}
	ofRow := *c
	ofRow.Envelope = ""
	row, err := Compile(&ofRow, opts)
	if err != nil {
		return nil, err
	}
	l := &envelopeLayer{envelope: connect.Envelope(c.Envelope), row: row, policy: cmp.Or(opts.UnknownFields, c.Policy.UnknownFields)}
	if err := l.compileReadings(c); err != nil {
		return nil, err
	}
	l.outer = row.within(l)
	l.outer.binary, l.outer.event.unlisted = c.Format.Binary(), true
	if l.outer.binary && c.Schema != nil && c.Schema.Writer != nil {
		l.outer.ownPlan = l.outer.Plan(c.Schema.Writer, false)
	}
	return l.outer, nil
}

func (l *envelopeLayer) validate(record []byte, own ownSchema, r *Result) bool {
	return l.check(r, l.row, own, func(reader *connect.Reader, want *connect.Expected) (*connect.Change, error) {
		return reader.Read(record, l.envelope, want)
	})
}

// envelopePlan checks the change events of one Avro or Protobuf schema.
type envelopePlan struct {
	layer  *envelopeLayer
	writer *schema.Schema
	framed bool
	rows   rowChecker
}

// rowChecker checks a row as canonical JSON.
type rowChecker interface {
	validate(row []byte, own ownSchema, r *Result) bool
}

// Under `schema_name`, an event type is named after the change event's schema, or after the row's.
func (l *envelopeLayer) plan(writer *schema.Schema, framed bool) layerPlan {
	p, events := &envelopePlan{l, writer, framed, l.row}, l.row.events
	if events == nil || !events.contract.EventType.SchemaName || writer.Root == nil {
		return p
	}
	row := cmp.Or(connect.RowSchema(writer), writer)
	index := slices.IndexFunc(events.contract.Events, func(e *contract.Event) bool {
		return e.NamesSchema(writer.Root.Name) || e.NamesSchema(row.Root.Name)
	})
	p.rows = unknownRows{events}
	if index >= 0 {
		p.rows = events.validators[index]
	}
	return p
}

// unknownRows refuses the rows of a schema that no event type is named after.
type unknownRows struct{ events *eventLayer }

func (u unknownRows) validate(row []byte, own ownSchema, r *Result) bool {
	u.events.common.validate(row, own, r)
	return u.events.refuse(unknownEvent, r)
}

func (p *envelopePlan) Validate(payload []byte, r *Result) bool {
	return p.layer.check(r, p.rows, writerSchema, func(reader *connect.Reader, want *connect.Expected) (*connect.Change, error) {
		return reader.ReadWritten(p.writer, payload, p.framed, want)
	})
}

// readChange takes the record at hand apart.
type readChange func(*connect.Reader, *connect.Expected) (*connect.Change, error)

func (l *envelopeLayer) check(r *Result, rows rowChecker, own ownSchema, read readChange) bool {
	if r.enveloped == nil {
		r.enveloped = new(envelopeScratch)
	}
	reader := &r.enveloped.reader
	defer reader.Detach()
	var err error
	r.change, err = read(reader, l.anyRow.expected)
	if err != nil {
		return l.unreadable(r, err)
	}
	if own == notLookedFor {
		own = noOwnSchema
		if r.change.Wrapped {
			own, r.inlineRow = inlineRowSchema, r.change.Inline
		}
	}
	reading := l.anyRow
	if r.change.Row == nil {
		l.noRow(r)
	} else {
		l.checkRow(r, rows, own)
		ofEvent, known := l.ofEvent[r.Event()]
		if known {
			reading = ofEvent
		}
		if known && l.eventsDisagree {
			r.change, err = read(reader, reading.expected)
			if err != nil {
				return l.unreadable(r, err)
			}
			l.checkRow(r, rows, own)
		}
	}
	l.checkKeys(r, reading, own)
	return len(r.Violations) == 0
}

func (l *envelopeLayer) unreadable(r *Result, err error) bool {
	r.reset(l.outer, 0)
	r.Fail(l.violation(err))
	return false
}

// noRow is for a delete, a truncate or a message. It has no time_field, so its time is that of the change.
func (l *envelopeLayer) noRow(r *Result) {
	r.reset(l.outer, 0)
	millis, timed := r.change.UnixMilli()
	if timed {
		r.when.form, r.when.unix = unixTime, time.UnixMilli(millis)
	}
}

func (l *envelopeLayer) checkRow(r *Result, rows rowChecker, own ownSchema) {
	r.unavailable = l.unavailableFields(r)
	rows.validate(r.change.Row, own, r)
	r.unavailable = nil
	if l.envelope == connect.Debezium && !r.change.NamesTypes {
		explainUnnamedTypes(r.Violations)
	}
}

// explainUnnamedTypes adds the remedy for a timestamp or a decimal that cannot be read without a schema.
func explainUnnamedTypes(violations []Violation) {
	for i := range violations {
		switch v := &violations[i]; {
		case v.Code != CodeWrongType:
		case v.Expected == "timestamp" && v.Found == "integer":
			v.Message += "; no schema gives its unit, so name that in the contract, as in `format: unix_us`"
		case v.Expected == "decimal" && v.Found == "string":
			v.Message += "; without a schema, base64 is read only if the contract gives the column's `scale`"
		}
	}
}

func (l *envelopeLayer) violation(err error) Violation {
	v := Violation{Code: CodeWrongType, Expected: "a Debezium change event", Message: err.Error()}
	if l.envelope == connect.Wrapper {
		v.Expected = "Connect's schema and payload wrapper"
	}
	cause, ok := errors.AsType[*connect.Error](err)
	if ok {
		v.Found = cause.Found
		switch cause.Kind {
		case connect.Malformed:
			v.Code = CodeMalformed
		case connect.TooDeep, connect.TooLarge:
			v.Code = CodeLimit
		case connect.DuplicateKey:
			v.Code = CodeDuplicateKey
		}
	}
	return v
}
