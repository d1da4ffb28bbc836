package profile

import (
	"contractgateway/contract"
	"contractgateway/internal/format/connect"
	"contractgateway/internal/format/schema"
)

// Column is the type that the schema in or behind an envelope gives a value of the row.
type Column struct {
	// Types has several members if schemas disagree. Scale is a decimal's, or nil if it varies.
	Types    contract.Types `json:"types"`
	Scale    *int           `json:"scale,omitzero"`
	Nullable bool           `json:"nullable,omitzero"`
}

func (n *Node) addColumn(other Column) {
	c := n.Column
	switch {
	case c == nil:
		n.Column = new(other)
		return
	case other.Scale == nil, c.Scale != nil && *other.Scale > *c.Scale:
		c.Scale = other.Scale
	}
	c.Types, c.Nullable = c.Types|other.Types, c.Nullable || other.Nullable
}

// addColumns notes the types of f's fields and items in the nodes below n.
func (n *Node) addColumns(f *contract.Field) {
	add := func(n *Node, f *contract.Field) {
		if n != nil && f != nil {
			n.addColumn(Column{f.Types, f.Scale, f.Nullable})
			n.addColumns(f)
		}
	}
	for i, column := range f.Fields {
		if i < len(n.Fields) && n.Fields[i].Name == column.Name {
			add(n.Fields[i], column)
		} else {
			add(n.Field(column.Name), column)
		}
	}
	add(n.Items, f.Items)
}

// row is what is inside an envelope.
type row struct {
	envelope contract.Envelope
	// value is nil for a change without a new row, such as a delete.
	value   []byte
	wrapped bool
	// columns is nil unless a schema gives the row's types. isNewSchema says that the reader has not seen it before.
	columns     *contract.Field
	isNewSchema bool
}

// maxRowSchemas limits the schemas that a rowReader remembers.
const maxRowSchemas = 32

// rowReader recognises the envelopes of records that have no contract, and takes their rows out.
type rowReader struct {
	reader connect.Reader
	// columns holds the fields of each row schema. It also has each writer schema that is a change event's, with nil.
	columns map[*schema.Schema]*contract.Field
}

// read returns the zero row for a record without an envelope. writer may be nil. The row is valid until the next call.
func (r *rowReader) read(writer *schema.Schema, payload []byte, framed bool) row {
	var change *connect.Change
	var err error
	var envelope connect.Envelope
	if writer == nil || writer.Format == schema.JSON {
		envelope = r.reader.Recognize(payload)
		if envelope != "" {
			change, err = r.reader.Read(payload, envelope, nil)
		}
	} else if r.isChangeEvent(writer) {
		envelope = connect.Debezium
		change, err = r.reader.ReadWritten(writer, payload, framed, nil)
	}
	r.reader.Detach()
	if envelope == "" || err != nil {
		return row{}
	}
	found := row{envelope: contract.Envelope(envelope), value: change.Row, wrapped: change.Wrapped, columns: r.columns[change.Schema]}
	if found.columns == nil && change.Schema != nil && change.Row != nil {
		found.columns, found.isNewSchema = contract.FieldsOf(change.Schema), true
		r.remember(change.Schema, found.columns)
	}
	return found
}

func (r *rowReader) isChangeEvent(writer *schema.Schema) bool {
	_, known := r.columns[writer]
	if !known && connect.RecognizeSchema(writer) != "" {
		r.remember(writer, nil)
		return true
	}
	return known
}

func (r *rowReader) remember(s *schema.Schema, columns *contract.Field) {
	if r.columns == nil || len(r.columns) >= 2*maxRowSchemas {
		r.columns = map[*schema.Schema]*contract.Field{}
	}
	r.columns[s] = columns
}

// HoldsWholeEnvelopes reports whether p describes change events or Connect's wrapper as they are, and not their rows.
func (p *Profile) HoldsWholeEnvelopes() bool {
	has := func(key string) bool { return p.Root.Field(key) != nil }
	return p.Envelope == "" && (has("op") && has("after") && has("before") || has("schema") && has("payload"))
}

func (p *Profile) isEmpty() bool { return p.Records == 0 && p.Examined == 0 }

// setAside calls add with p.Aside. Afterwards p describes whichever records are more, except that rows always
// take the place of whole envelopes.
func (p *Profile) setAside(add func(aside *Profile)) {
	if p.Aside == nil {
		p.Aside = SplitOn(p.declared())
	}
	aside := p.Aside
	add(aside)
	if p.HoldsWholeEnvelopes() || aside.Records > p.Records && !aside.HoldsWholeEnvelopes() {
		*p, *aside = *aside, *p
		p.Aside, aside.Aside = aside, p.Aside
		p.Arrivals.Merge(&aside.Arrivals)
	}
}
