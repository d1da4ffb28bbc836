package sample

import (
	"cmp"
	"encoding/json"
	"slices"
	"strconv"

	"contractgateway/contract"
	"contractgateway/internal/format/protobuf"
	"contractgateway/internal/format/schema"
)

// With an Avro or Protobuf schema, values follow its types. The contract's fields merge a union's
// branches and cut recursion short, so they supply only the null SLAs and the discriminator's value.

func isNullType(t *schema.Type) bool { return t.Kind == schema.Null || t.Name == protobuf.NullValue }

// chooseBranch picks the type of n's value, and makes n's rules those of that type.
func (d *drawer) chooseBranch(n *node) {
	t := n.typ
	if t.Kind == schema.Union {
		branches := slices.DeleteFunc(slices.Clone(t.Branches), isNullType)
		scalars := slices.DeleteFunc(slices.Clone(branches), func(branch *schema.Type) bool { return branch.Kind == schema.Record })
		switch {
		case len(scalars) > 0 && d.isLean(n):
			t = pick(d, scalars)
		case len(branches) > 0:
			t = pick(d, branches)
		}
	}
	n.branch = t
	constant := n.field.Enum
	switch {
	case t.Kind == schema.Union || isNullType(t):
		*n.rules = contract.Field{}
	case t.Logical == schema.AnyJSON:
		*n.rules = contract.Field{Types: cmp.Or(wellKnownJSON[t.Name], contract.TypeString), MaxLength: new(0)}
	case t.Kind == schema.Array:
		*n.rules = contract.Field{Types: contract.TypeArray, Items: n.field.Items}
	case t.Kind == schema.Map, t.Kind == schema.Record && t.Logical == schema.Plain:
		*n.rules = contract.Field{Types: contract.TypeObject, Fields: n.field.Fields, Values: n.field.Values}
	default:
		*n.rules = *d.scalarField(t)
		if len(constant) == 1 {
			n.rules.Enum = constant
		}
	}
}

// wellKnownJSON holds the types of the Protobuf messages that hold any JSON. They are left empty.
var wellKnownJSON = map[string]contract.Types{"google.protobuf.Struct": contract.TypeObject, "google.protobuf.ListValue": contract.TypeArray}

func (d *drawer) scalarField(t *schema.Type) *contract.Field {
	if d.scalars[t] != nil {
		return d.scalars[t]
	}
	f := contract.FieldsWithSymbols(&schema.Schema{Root: t})
	if t.Precision > 0 && t.Precision <= schema.MaxScale {
		limit := decimalText(quotient(powerOfTen(t.Precision), powerOfTen(t.Scale)))
		f.Min, f.Max, f.ExclusiveMin, f.ExclusiveMax = json.Number("-"+limit), json.Number(limit), true, true
	}
	d.scalars[t] = f
	return f
}

// fillRecord gives a record all its fields, with only one member of each oneof, and a map some entries.
func (d *drawer) fillRecord(n *node) {
	t := n.branch
	if t.Kind == schema.Map {
		d.fillMap(n)
		return
	}
	if t.Logical != schema.Plain {
		return
	}
	declared := map[string]*contract.Field{}
	for _, f := range n.rules.Fields {
		declared[f.Name] = f
	}
	oneofs := map[int][]*schema.Field{}
	for _, member := range t.Fields {
		oneofs[member.Oneof] = append(oneofs[member.Oneof], member)
	}
	chosen := map[int]*schema.Field{}
	for _, member := range t.Fields {
		f := *cmp.Or(declared[member.Name], anyValue)
		mayBeNull := member.HasPresence && !member.Required || slices.ContainsFunc(member.Type.Branches, isNullType)
		f.Nullable, f.Optional = f.Nullable && mayBeNull, false
		child := n.addMember(member.Name, shape{field: &f, typ: member.Type})
		if member.Oneof != 0 && chosen[member.Oneof] == nil {
			chosen[member.Oneof] = pick(d, oneofs[member.Oneof])
		}
		if member.Oneof == 0 || chosen[member.Oneof] == member || !child.clear() {
			d.draw(child)
		}
	}
}

func (d *drawer) fillMap(n *node) {
	t := n.branch
	for i := range d.length(n, n.rules.MinLength, n.rules.MaxLength) {
		key := strconv.Itoa(i + 1)
		switch t.Key.Kind {
		case schema.String:
			key = d.freeKey(n)
		case schema.Boolean:
			key = strconv.FormatBool(i == 0)
		}
		if n.member(key) == nil {
			d.fill(n.addEntry(key, shape{field: n.rules.Values, typ: t.Elem}))
		}
	}
}
