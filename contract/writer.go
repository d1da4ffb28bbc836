package contract

import (
	"cmp"
	"encoding/json"
	"slices"

	"contractgateway/internal/base/fieldpath"
	"contractgateway/internal/format/connect"
	"contractgateway/internal/format/jsonschema"
	"contractgateway/internal/format/schema"
)

// FieldsOf returns the fields that describe the canonical JSON of every record that a schema can write. Where
// the schema is recursive, or too large, the deeper values have the type any. It is for the gateway's own packages.
func FieldsOf(writer *schema.Schema) *Field {
	if writer.Root != nil {
		return new(typeLowering).root(writer.Root)
	}
	loaded, err := jsonschema.Load(writer.Document, nil)
	if err != nil {
		return anyValue()
	}
	l := &schemaLowering{sets: map[*jsonschema.Value]*valueSet{}, budget: new(textBudget)}
	return l.field(l.setOf(loaded.Root), 0)
}

// FieldsWithSymbols is FieldsOf, except that it limits an open enum to its
// symbols, since its writer means to write no other value. It is for the gateway's own packages.
func FieldsWithSymbols(writer *schema.Schema) *Field {
	if writer.Root == nil {
		return FieldsOf(writer)
	}
	return (&typeLowering{symbolsOnly: true}).root(writer.Root)
}

// rowSchema returns the part of a contract's own Avro or Protobuf schema that its fields describe. Under Debezium's
// envelope, the schema may be that of the whole change event, or that of the row alone.
func (c *Contract) rowSchema(writer *schema.Schema) *schema.Schema {
	if c.Envelope != EnvelopeDebezium {
		return writer
	}
	row := connect.RowSchema(writer)
	if row == nil {
		return connect.AsRow(writer)
	}
	return row
}

// typeLowering converts the types of an Avro or Protobuf schema to fields.
type typeLowering struct {
	// symbolsOnly limits an open enum to its symbols.
	symbolsOnly bool
	// reader says that consumers read with the schema, so a writer may lack an Avro field only if it has a default.
	reader bool
	// inside holds the records that enclose the type at hand.
	inside        []*schema.Type
	depth, fields int
	budget        textBudget
	// unchecked holds the paths at which the fields allow more than the schema's types do.
	unchecked []string
}

var (
	logicalTypes = map[schema.Logical]Types{
		schema.Decimal: TypeDecimal, schema.BigDecimal: TypeDecimal, schema.UUID: TypeUUID, schema.Date: TypeDate,
		schema.Timestamp: TypeTimestamp, schema.LocalTimestamp: TypeTimestamp,
	}
	kindTypes = map[schema.Kind]Types{
		schema.Boolean: TypeBoolean, schema.Int32: TypeInt32, schema.Int64: TypeInt64, schema.Uint32: TypeInt64,
		schema.Uint64: TypeInteger, schema.Float: TypeNumber, schema.Double: TypeNumber, schema.String: TypeString,
		schema.Bytes: TypeBytes, schema.Fixed: TypeBytes, schema.Enum: TypeString, schema.Record: TypeObject,
		schema.Array: TypeArray, schema.Map: TypeMap,
	}
)

// root lowers a whole schema. No type of a contract means null alone, so such a field gets the type any.
func (l *typeLowering) root(t *schema.Type) *Field {
	root := l.field("", t)
	root.Walk(func(_ string, f *Field) { f.Types = cmp.Or(f.Types, TypeAny) })
	return root
}

func (l *typeLowering) field(path string, t *schema.Type) *Field {
	l.fields++
	switch {
	case t.Kind == schema.Null || t.Kind == schema.Enum && t.Name == "google.protobuf.NullValue":
		return onlyNull()
	case t.Logical == schema.Wrapper:
		return l.field(path, t.Fields[0].Type)
	case t.Logical != schema.Plain:
		return logicalField(t)
	case l.depth >= maxLoweredDepth || l.fields > maxLoweredFields || slices.Contains(l.inside, t) || !l.pathsFit(path, t):
		l.unchecked = append(l.unchecked, path)
		return anyValue()
	}
	l.depth++
	defer func() { l.depth-- }()
	f := &Field{Types: kindTypes[t.Kind]}
	switch t.Kind {
	case schema.Uint32, schema.Uint64:
		f.Min = "0"
	case schema.Fixed:
		f.MinLength, f.MaxLength = t.Size, new(t.Size)
	case schema.Enum:
		f.Enum = l.symbols(path, t)
	case schema.Array:
		f.Items = l.field(fieldpath.Items(path), t.Elem)
	case schema.Map:
		f.Values = l.field(fieldpath.Values(path), t.Elem)
	case schema.Record:
		f.Fields = l.members(path, t)
	case schema.Union:
		f = l.union(path, t.Branches)
	}
	return f
}

// pathsFit charges for the paths just below a type, and for its fields' aliases.
func (l *typeLowering) pathsFit(path string, t *schema.Type) bool {
	if t.Elem != nil {
		return l.budget.fitsPaths(1, func(int) int { return len(path) })
	}
	return l.budget.fitsPaths(len(t.Fields), func(i int) int {
		size := len(path) + len(t.Fields[i].Name)
		for _, alias := range t.Fields[i].Aliases {
			size += listEntryBytes + len(alias)
		}
		return size
	})
}

// onlyNull has no type, so it allows null alone.
func onlyNull() *Field { return &Field{Nullable: true, Optional: true} }

func logicalField(t *schema.Type) *Field {
	f := &Field{Types: logicalTypes[t.Logical]}
	switch {
	case t.Logical == schema.LocalTimestamp:
		f.TimeFormat = TimeLocal
	case t.Logical == schema.Decimal && t.Kind != schema.Record:
		f.Scale = new(t.Scale)
	case t.Logical != schema.AnyJSON:
	case t.Name == "google.protobuf.Struct":
		f.Types, f.Values = TypeMap, anyValue()
	case t.Name == "google.protobuf.ListValue":
		f.Types = TypeArray
	default:
		return anyValue()
	}
	return f
}

func (l *typeLowering) symbols(path string, t *schema.Type) []json.RawMessage {
	if t.Open && !l.symbolsOnly {
		return nil
	}
	if l.fields+len(t.Symbols)/10 > maxLoweredFields || !l.budget.fitsValues(len(t.Symbols), func(i int) int { return len(t.Symbols[i].Name) }) {
		l.unchecked = append(l.unchecked, path)
		return nil
	}
	l.fields += len(t.Symbols) / 10 // An enum that many fields share must not multiply without limit.
	return symbolValues(t)
}

func symbolValues(t *schema.Type) (values []json.RawMessage) {
	for _, symbol := range t.Symbols {
		values = append(values, schema.AppendString(nil, []byte(symbol.Name)))
	}
	return values
}

func (l *typeLowering) members(path string, record *schema.Type) (fields []*Field) {
	l.inside = append(l.inside, record)
	for _, member := range record.Fields {
		f := l.field(fieldpath.Key(path, member.Name), member.Type)
		f.Name, f.Description = member.Name, l.budget.description(member.Doc)
		f.Nullable = f.Nullable || member.HasPresence && !member.Required
		f.Optional = f.Nullable
		if l.reader && member.Number == 0 { // Only Protobuf numbers its fields.
			f.Optional = member.HasDefault
		}
		fields = append(fields, f)
	}
	l.inside = l.inside[:len(l.inside)-1]
	return fields
}

func (l *typeLowering) union(path string, branches []*schema.Type) *Field {
	f := &Field{}
	for _, branch := range branches {
		f = eitherField(f, l.field(path, branch))
	}
	if f.Types == TypeAny {
		l.unchecked = append(l.unchecked, path)
	}
	return f
}

// eitherField returns a field that allows the values of both a and b. It may reuse them.
func eitherField(a, b *Field) *Field {
	if a == nil || b == nil {
		return cmp.Or(a, b)
	}
	nullable, optional := a.Nullable || b.Nullable, a.Optional || b.Optional
	f := &Field{Name: a.Name, Description: a.Description, Types: a.Types | b.Types}
	switch {
	case a.Types == 0:
		f = b
	case b.Types == 0:
		f = a
	case f.Types&TypeAny != 0, f.Types.encoded() == TypeDecimal|TypeBytes, f.Types&(TypeObject|TypeMap) == TypeObject|TypeMap:
		f.Types = TypeAny
	default:
		f.Items, f.Values, f.Fields = eitherField(a.Items, b.Items), eitherField(a.Values, b.Values), eitherMembers(a, b)
		f.Enum, f.TimeFormat = eitherEnum(a.Enum, b.Enum), eitherTimeFormat(a, b)
	}
	f.Nullable, f.Optional = nullable, optional
	return f
}

func eitherEnum(a, b []json.RawMessage) (values []json.RawMessage) {
	if a == nil || b == nil {
		return nil
	}
	seen := map[string]bool{}
	for _, value := range slices.Concat(a, b) {
		if !seen[string(value)] {
			values = append(values, value)
		}
		seen[string(value)] = true
	}
	return values
}

func eitherTimeFormat(a, b *Field) TimeFormat {
	switch {
	case a.Types&TypeTimestamp == 0:
		return b.TimeFormat
	case b.Types&TypeTimestamp == 0 || a.TimeFormat == b.TimeFormat:
		return a.TimeFormat
	}
	return TimeISO8601
}

// eitherMembers merges the fields of two records. A field that only one of them has may be absent.
func eitherMembers(a, b *Field) (fields []*Field) {
	if a.Types&b.Types&TypeObject == 0 {
		return slices.Concat(a.Fields, b.Fields)
	}
	inA, inB := membersByName(a), membersByName(b)
	for _, f := range slices.Concat(a.Fields, b.Fields) {
		switch {
		case inA[f.Name] == nil || inB[f.Name] == nil:
			f.Nullable, f.Optional = true, true
			fields = append(fields, f)
		case f == inA[f.Name]:
			fields = append(fields, eitherField(f, inB[f.Name]))
		}
	}
	return fields
}

func membersByName(object *Field) map[string]*Field {
	members := make(map[string]*Field, len(object.Fields))
	for _, f := range object.Fields {
		members[f.Name] = f
	}
	return members
}
