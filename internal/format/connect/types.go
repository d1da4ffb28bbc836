package connect

import (
	"encoding/json"
	"slices"
	"strings"

	"contractgateway/internal/format/schema"
)

const decimalName = "org.apache.kafka.connect.data.Decimal"

// logicalType is what a name means on a value of one kind.
type logicalType struct {
	kind    schema.Kind
	logical schema.Logical
	// unit is the number of a timestamp's ticks in one second.
	unit int64
}

// Debezium's numeric timestamps come from columns without a time zone, which it reads as UTC.
var logicalTypes = map[string]logicalType{
	"org.apache.kafka.connect.data.Date":      {schema.Int32, schema.Date, 0},
	"org.apache.kafka.connect.data.Timestamp": {schema.Int64, schema.Timestamp, 1e3},
	"io.debezium.time.Date":                   {schema.Int32, schema.Date, 0},
	"io.debezium.time.Timestamp":              {schema.Int64, schema.Timestamp, 1e3},
	"io.debezium.time.MicroTimestamp":         {schema.Int64, schema.Timestamp, 1e6},
	"io.debezium.time.NanoTimestamp":          {schema.Int64, schema.Timestamp, 1e9},
	"io.debezium.time.ZonedTimestamp":         {schema.String, schema.Timestamp, 0},
	"io.debezium.time.IsoDate":                {schema.String, schema.Date, 0},
	"io.debezium.time.IsoTimestamp":           {schema.String, schema.Timestamp, 0},
	"io.debezium.data.Uuid":                   {schema.String, schema.UUID, 0},
}

// setLogical gives t the logical type that its name stands for.
func setLogical(t *schema.Type) {
	named, known := logicalTypes[t.ConnectName]
	switch {
	case t.Logical != schema.Plain:
	case known && named.kind == t.Kind:
		t.Logical, t.Unit = named.logical, named.unit
	case isVariableScaleDecimal(t):
		t.Logical = schema.BigDecimal
	}
}

// isVariableScaleDecimal ignores the namespace, because the Protobuf converter drops it.
func isVariableScaleDecimal(t *schema.Type) bool {
	name := t.Name[strings.LastIndexByte(t.Name, '.')+1:]
	return t.Kind == schema.Record && name == "VariableScaleDecimal" && len(t.Fields) == 2 &&
		t.Fields[0].Name == "scale" && t.Fields[1].Name == "value"
}

// RowSchema returns the schema of the row in a change event's writer schema, or nil if the writer schema is not
// that of a change event. Columns have the logical types that Connect's names stand for, so the result describes
// Change.Row, and is no means to decode a payload. Its File is the writer's. It is built anew on each call.
func RowSchema(writer *schema.Schema) *schema.Schema {
	if writer.Root == nil {
		return jsonRowSchema(writer)
	}
	root := withoutNull(writer.Root)
	after := withoutNull(fieldType(root, "after"))
	if after == nil || after.Kind != schema.Record || fieldType(root, "op") == nil || fieldType(root, "before") == nil {
		return nil
	}
	return &schema.Schema{Format: writer.Format, Root: withLogicalTypes(after), File: writer.File}
}

// AsRow is RowSchema for an Avro or Protobuf schema that describes a row, or a key, without any envelope.
func AsRow(writer *schema.Schema) *schema.Schema {
	return &schema.Schema{Format: writer.Format, Root: withLogicalTypes(writer.Root), File: writer.File}
}

// RecognizeSchema returns the envelope of the records of a writer schema, for a topic that has no contract to name it.
func RecognizeSchema(writer *schema.Schema) Envelope {
	if RowSchema(writer) == nil || writer.Root != nil && fieldType(withoutNull(writer.Root), "source") == nil {
		return ""
	}
	return Debezium
}

// NamesTypes reports whether a change event's writer schema names Debezium's logical types. If not, a date is a plain
// integer in the schema, and the contract's type decides. Protobuf has no place for the names, and an Avro converter can omit them.
func NamesTypes(writer *schema.Schema) bool {
	return writer.Root != nil && withoutNull(writer.Root).ConnectName != ""
}

func fieldType(record *schema.Type, name string) *schema.Type {
	for _, f := range record.Fields {
		if f.Name == name {
			return f.Type
		}
	}
	return nil
}

// withoutNull returns the other branch of a union of null and one type. It returns any other t as it is.
func withoutNull(t *schema.Type) *schema.Type {
	if t == nil || len(t.Branches) != 2 {
		return t
	}
	null := slices.IndexFunc(t.Branches, func(branch *schema.Type) bool { return branch.Kind == schema.Null })
	if null < 0 {
		return t
	}
	return t.Branches[1-null]
}

// withLogicalTypes copies a tree of types, and applies setLogical to each. Types wait in pending, so that a long chain of them needs no deep stack.
func withLogicalTypes(root *schema.Type) *schema.Type {
	copies := map[*schema.Type]*schema.Type{}
	var pending []*schema.Type
	copyOf := func(t *schema.Type) *schema.Type {
		if t != nil && copies[t] == nil {
			copies[t] = new(*t)
			pending = append(pending, copies[t])
		}
		return copies[t]
	}
	root = copyOf(root)
	for i := 0; i < len(pending); i++ {
		t := pending[i]
		setLogical(t)
		t.Elem, t.Fields, t.Branches = copyOf(t.Elem), slices.Clone(t.Fields), slices.Clone(t.Branches)
		for at, f := range t.Fields {
			t.Fields[at] = new(*f)
			t.Fields[at].Type = copyOf(f.Type)
		}
		for at, branch := range t.Branches {
			t.Branches[at] = copyOf(branch)
		}
	}
	return root
}

// jsonRowSchema is RowSchema for a JSON Schema. The row keeps the document's definitions, to which it may refer.
func jsonRowSchema(writer *schema.Schema) *schema.Schema {
	var document, properties, row map[string]json.RawMessage
	if json.Unmarshal(writer.Document, &document) != nil || json.Unmarshal(document["properties"], &properties) != nil ||
		properties["op"] == nil || properties["before"] == nil || json.Unmarshal(properties["after"], &row) != nil || row == nil {
		return nil
	}
	var branches []map[string]json.RawMessage
	if json.Unmarshal(row["oneOf"], &branches) == nil {
		branches = slices.DeleteFunc(branches, func(b map[string]json.RawMessage) bool { return b == nil || string(b["type"]) == `"null"` })
	}
	if len(branches) == 1 {
		row = branches[0]
	}
	for _, key := range []string{"$schema", "$defs", "definitions"} {
		if document[key] != nil {
			row[key] = document[key]
		}
	}
	text, _ := json.Marshal(row) // What was decoded always encodes.
	return &schema.Schema{Format: schema.JSON, Document: text, File: writer.File}
}
