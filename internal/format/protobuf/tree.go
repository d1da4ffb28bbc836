package protobuf

import (
	"slices"
	"strings"

	"google.golang.org/protobuf/reflect/protoreflect"

	"contractgateway/internal/format/schema"
)

var scalars = map[protoreflect.Kind]schema.Type{
	protoreflect.BoolKind:     {Kind: schema.Boolean},
	protoreflect.Int32Kind:    {Kind: schema.Int32},
	protoreflect.Int64Kind:    {Kind: schema.Int64},
	protoreflect.Uint32Kind:   {Kind: schema.Uint32},
	protoreflect.Uint64Kind:   {Kind: schema.Uint64},
	protoreflect.Sint32Kind:   {Kind: schema.Int32, Encoding: schema.ZigZag},
	protoreflect.Sint64Kind:   {Kind: schema.Int64, Encoding: schema.ZigZag},
	protoreflect.Sfixed32Kind: {Kind: schema.Int32, Encoding: schema.FixedWidth},
	protoreflect.Sfixed64Kind: {Kind: schema.Int64, Encoding: schema.FixedWidth},
	protoreflect.Fixed32Kind:  {Kind: schema.Uint32, Encoding: schema.FixedWidth},
	protoreflect.Fixed64Kind:  {Kind: schema.Uint64, Encoding: schema.FixedWidth},
	protoreflect.FloatKind:    {Kind: schema.Float},
	protoreflect.DoubleKind:   {Kind: schema.Double},
	protoreflect.StringKind:   {Kind: schema.String},
	protoreflect.BytesKind:    {Kind: schema.Bytes},
}

// builder turns descriptors into types. Messages wait in pending, so that a long chain of them needs no deep stack.
type builder struct {
	file    *schema.File
	types   map[protoreflect.Descriptor]*schema.Type
	pending []protoreflect.MessageDescriptor
}

func buildFile(source schema.Source, root protoreflect.FileDescriptor) *schema.File {
	b := builder{file: &schema.File{Source: source}, types: map[protoreflect.Descriptor]*schema.Type{}}
	b.file.Schemas = b.schemas(root.Messages())
	for i := 0; i < len(b.pending); i++ {
		message := b.pending[i]
		record := b.types[message]
		for j := range message.Fields().Len() {
			record.Fields = append(record.Fields, b.field(message.Fields().Get(j)))
		}
	}
	return b.file
}

// schemas counts the hidden entry types of maps, as Python's serializer does. Java's skips them when it normalizes.
// Nobody writes an entry as a record, so an entry's index leads to the message that Java means by it, if there is one.
func (b *builder) schemas(messages protoreflect.MessageDescriptors) []*schema.Schema {
	var all, declared []*schema.Schema
	for i := range messages.Len() {
		message := messages.Get(i)
		s := &schema.Schema{Format: schema.Protobuf, Root: b.message(message), Nested: b.schemas(message.Messages()), File: b.file}
		all = append(all, s)
		if !message.IsMapEntry() {
			declared = append(declared, s)
		}
	}
	for i, s := range declared {
		if messages.Get(i).IsMapEntry() {
			all[i] = s
		}
	}
	return all
}

func (b *builder) message(message protoreflect.MessageDescriptor) *schema.Type {
	if b.types[message] == nil {
		b.types[message] = &schema.Type{Kind: schema.Record, Logical: logicalOf(message), Name: string(message.FullName()), Doc: doc(message)}
		b.pending = append(b.pending, message)
	}
	return b.types[message]
}

func (b *builder) enum(enum protoreflect.EnumDescriptor) *schema.Type {
	if b.types[enum] == nil {
		t := &schema.Type{Kind: schema.Enum, Name: string(enum.FullName()), Doc: doc(enum), Open: !enum.IsClosed()}
		for i := range enum.Values().Len() {
			value := enum.Values().Get(i)
			t.Symbols = append(t.Symbols, schema.Symbol{Name: string(value.Name()), Number: int32(value.Number())})
		}
		b.types[enum] = t
	}
	return b.types[enum]
}

func (b *builder) field(field protoreflect.FieldDescriptor) *schema.Field {
	f := &schema.Field{
		Name:        string(field.Name()),
		Doc:         doc(field),
		Number:      int32(field.Number()),
		HasPresence: field.HasPresence(),
		Required:    field.Cardinality() == protoreflect.Required,
		Group:       field.Kind() == protoreflect.GroupKind && !field.IsMap(),
	}
	oneof := field.ContainingOneof()
	if oneof != nil && !oneof.IsSynthetic() {
		f.Oneof = oneof.Index() + 1
	}
	switch {
	case field.IsMap():
		f.Type = &schema.Type{Kind: schema.Map, Key: b.value(field.MapKey()), Elem: b.value(field.MapValue())}
	case field.IsList():
		f.Type = &schema.Type{Kind: schema.Array, Elem: b.value(field)}
	default:
		f.Type = b.value(field)
	}
	return f
}

// value returns the type of one value of a field.
func (b *builder) value(field protoreflect.FieldDescriptor) *schema.Type {
	switch {
	case field.Message() != nil:
		return b.message(field.Message())
	case field.Enum() != nil:
		return b.enum(field.Enum())
	}
	scalar := scalars[field.Kind()]
	return &scalar
}

func doc(declaration protoreflect.Descriptor) string {
	return strings.TrimSpace(declaration.ParentFile().SourceLocations().ByDescriptor(declaration).LeadingComments)
}

// logicalOf recognizes the well-known types. A message that only borrows such a name stays plain.
func logicalOf(message protoreflect.MessageDescriptor) schema.Logical {
	switch message.ParentFile().Path() {
	case "google/protobuf/timestamp.proto":
		return schema.Timestamp
	case "google/protobuf/wrappers.proto":
		return schema.Wrapper
	case "google/protobuf/struct.proto":
		if !message.IsMapEntry() {
			return schema.AnyJSON
		}
	}
	switch name := message.FullName(); {
	case name == "google.type.Date" && hasFields(message, protoreflect.Int32Kind, protoreflect.Int32Kind, protoreflect.Int32Kind):
		return schema.Date
	case name == "confluent.type.Decimal" && hasFields(message, protoreflect.BytesKind, protoreflect.Uint32Kind, protoreflect.Int32Kind):
		return schema.Decimal
	}
	return schema.Plain
}

// hasFields reports whether a message has just these kinds of field, numbered from 1 and without presence.
func hasFields(message protoreflect.MessageDescriptor, kinds ...protoreflect.Kind) bool {
	var found []protoreflect.Kind
	for i := range message.Fields().Len() {
		field := message.Fields().Get(i)
		if int(field.Number()) != i+1 || field.IsList() || field.HasPresence() {
			return false
		}
		found = append(found, field.Kind())
	}
	return slices.Equal(found, kinds)
}
