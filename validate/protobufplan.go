package validate

import (
	"cmp"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"

	"contractgateway/internal/format/protobuf"
	"contractgateway/internal/format/schema"
)

const (
	// maxProtoBindings bounds the fields and symbols that one plan binds to a contract. The walk binds any others as it meets them.
	maxProtoBindings = 1 << 18
	// protoSpareNumbers is how many unused numbers a message's table of field numbers may hold, beyond one for each field.
	protoSpareNumbers = 32
)

// protoPlan checks the records of one Protobuf message against one contract.
type protoPlan struct {
	validator *Validator
	writer    *schema.Schema
	framed    bool
	root      *protoType
	binding   *protoBinding
}

// protoType says how to read one type of the writer schema. It does not depend on the
// contract, so all uses of a type share it, and a recursive schema is a cycle of pointers.
type protoType struct {
	schema.Type
	// wire is the wire type of one value, unless that is a group.
	wire protowire.Type
	// elem is the type of a list's items or a map's values.
	elem *protoType
	// fields are those of a message, or the key and the value of a map's entry.
	fields []protoField
	// low and high give a field's index plus one, by its number.
	low  []int32
	high map[protowire.Number]int32
	// slots counts the fields and the oneofs.
	slots int
	// emptySize is at least the size of the message's JSON when all its fields are omitted.
	emptySize int
	// symbols holds the first name of each of an enum's numbers, in the order of the numbers.
	symbols []protoSymbol
	isNull  bool
	// checked is the type to compile a scalarCheck for, and unruled is that check for a value without a rule.
	checked *schema.Type
	unruled scalarCheck
}

type protoField struct {
	typ    *protoType
	name   []byte
	hash   uint64
	number int32
	// wires has a bit for each wire type that the field may have.
	wires                 uint8
	hasPresence, required bool
	// oneof is the slot that holds the chosen member of the field's oneof, or zero if the field is in none.
	oneof int
}

type protoSymbol struct {
	number   int32
	name     []byte
	position int
}

// protoBinding pairs a type with the contract's node at one path: a scalar has a check, and a message has fields. A list,
// a map or a wrapper has the binding of its values. A binding only saves time, so a nil one gives the same verdict.
type protoBinding struct {
	check  scalarCheck
	fields []protoBound
	// streams says that the stream can read the message. declared has a bit for each contract field that the message has.
	streams  bool
	declared uint64
}

type protoBound struct {
	// index is that of the contract's field, or -1.
	index int
	inner *protoBinding

	// The rest is for the stream. excludes has a bit for the field, and for each other member of its oneof.
	step     protoStep
	wire     protowire.Type
	excludes uint64
	node     *node
}

func compileProtobuf(v *Validator, writer *schema.Schema, framed bool) *protoPlan {
	c := protoCompiler{types: map[*schema.Type]*protoType{}}
	p := &protoPlan{validator: v, writer: writer, framed: framed, root: c.typeOf(writer.Root)}
	for i := 0; i < len(c.pending); i++ {
		c.complete(c.pending[i])
	}
	p.binding = c.bind(p.root, v.root)
	return p
}

// protoCompiler keeps types in pending until their turn, so that a long chain of messages needs no deep stack.
type protoCompiler struct {
	types   map[*schema.Type]*protoType
	pending []*protoType
	bound   int
}

func (c *protoCompiler) typeOf(t *schema.Type) *protoType {
	if c.types[t] == nil {
		c.types[t] = newProtoType(t)
		c.pending = append(c.pending, c.types[t])
	}
	return c.types[t]
}

func newProtoType(t *schema.Type) *protoType {
	checked := t
	if t.Logical == schema.Decimal {
		// Each value carries its own scale.
		checked = &schema.Type{Kind: t.Kind, Logical: schema.BigDecimal}
	}
	return &protoType{
		Type: *t, wire: protobuf.WireType(t), isNull: t.Kind == schema.Enum && t.Name == protobuf.NullValue,
		checked: checked, unruled: newScalarCheck(anyValue, checked),
	}
}

func (c *protoCompiler) complete(t *protoType) {
	switch t.Kind {
	case schema.Record:
		c.addFields(t, t.Fields)
	case schema.Array:
		t.elem = c.typeOf(t.Elem)
	case schema.Map:
		t.elem = c.typeOf(t.Elem)
		c.addFields(t, []*schema.Field{{Number: 1, Type: t.Key}, {Number: 2, Type: t.Elem}})
	default:
		for i, symbol := range t.Symbols {
			t.symbols = append(t.symbols, protoSymbol{symbol.Number, []byte(symbol.Name), i})
		}
		slices.SortStableFunc(t.symbols, func(a, b protoSymbol) int { return cmp.Compare(a.number, b.number) })
		t.symbols = slices.CompactFunc(t.symbols, func(a, b protoSymbol) bool { return a.number == b.number })
	}
}

func (c *protoCompiler) addFields(t *protoType, fields []*schema.Field) {
	t.slots, t.low = len(fields), make([]int32, 2*len(fields)+protoSpareNumbers)
	for i, f := range fields {
		field := protoField{
			typ: c.typeOf(f.Type), name: []byte(f.Name), hash: hashPath(f.Name),
			number: f.Number, hasPresence: f.HasPresence, required: f.Required,
		}
		for wire := range protowire.Fixed32Type + 1 {
			if protobuf.Accepts(f, wire) {
				field.wires |= 1 << wire
			}
		}
		if f.Oneof != 0 {
			field.oneof = len(fields) + f.Oneof - 1
			t.slots = max(t.slots, field.oneof+1)
		}
		t.fields = append(t.fields, field)
		t.emptySize += len(f.Name) + len(`"":false,`)
		switch {
		case int(f.Number) < len(t.low):
			t.low[f.Number] = int32(i + 1)
		case t.high == nil:
			t.high = map[protowire.Number]int32{protowire.Number(f.Number): int32(i + 1)}
		default:
			t.high[protowire.Number(f.Number)] = int32(i + 1)
		}
	}
}

// bind returns the binding of t at n, or nil. It follows the contract, which has no cycles.
func (c *protoCompiler) bind(t *protoType, n *node) *protoBinding {
	switch {
	case n == nil, t.Logical == schema.AnyJSON, c.bound > maxProtoBindings:
		return nil
	case t.Kind == schema.Array:
		return c.bind(t.elem, n.items)
	case t.Kind == schema.Map:
		return c.bind(t.elem, n.values)
	case t.Logical == schema.Wrapper:
		return c.bind(t.fields[0].typ, n)
	case t.Kind != schema.Record || t.Logical != schema.Plain:
		c.bound += len(t.Symbols)
		return &protoBinding{check: newScalarCheck(n, t.checked)}
	case len(n.fields) == 0:
		return nil
	}
	c.bound += len(t.fields)
	b := &protoBinding{fields: make([]protoBound, len(t.fields))}
	for i, f := range t.fields {
		index := n.names.find(f.name)
		b.fields[i].index = index
		if index >= 0 {
			b.fields[i].inner = c.bind(f.typ, &n.fields[index])
		}
	}
	b.prepareStream(t, n)
	return b
}

// index returns the index of the field with a number, or -1.
func (t *protoType) index(number protowire.Number) int {
	if int(number) < len(t.low) {
		return int(t.low[number]) - 1
	}
	return int(t.high[number]) - 1
}

// symbol returns the first symbol with an enum's number, or nil.
func (t *protoType) symbol(number int32) *protoSymbol {
	if uint(number) < uint(len(t.symbols)) && t.symbols[number].number == number {
		return &t.symbols[number]
	}
	i, found := slices.BinarySearchFunc(t.symbols, number, func(s protoSymbol, number int32) int { return cmp.Compare(s.number, number) })
	if !found {
		return nil
	}
	return &t.symbols[i]
}
