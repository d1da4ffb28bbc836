package draft

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"contractgateway/contract"
	"contractgateway/internal/base/fieldpath"
	"contractgateway/internal/base/text"
	writer "contractgateway/internal/format/schema"
	"contractgateway/internal/health/profile"
)

// describeRegistered sets the format and fields of c from writer schemas, and the null SLAs from the profile. It returns
// the notes for the top of the draft, and the number of records that the draft would reject.
func (d *drafter) describeRegistered(c *contract.Contract, r registered, p *profile.Profile) (notes []string, rejected int64) {
	if len(r.schemas) == 0 {
		c.Format = contract.FormatOpaque
		return []string{"The records' schema is too large to keep, so only their owner and cadence are promised."}, 0
	}
	newest := r.schemas[0]
	c.Format, rejected = contract.Format(newest.Format), p.Unreadable
	d.binary, d.unlimited = newest.Format != writer.JSON, map[string]bool{}
	var root *contract.Field
	for _, s := range r.schemas {
		fields := contract.FieldsOf(s)
		fields.Walk(func(path string, f *contract.Field) {
			d.unlimited[path] = d.unlimited[path] || s.Format == writer.Protobuf && !f.Nullable
		})
		root = widen(root, d.typesOf(fields))
	}
	notes = append(notes, "The types are those of the registered schema.")
	switch {
	case hasNamedKeys(root):
		c.Root = root
		d.measure("", root, &p.Root, nil)
		if len(r.schemas) > 1 {
			notes[0] = fmt.Sprintf("The types are those of the newest registered schema, widened to accept %s.", text.Count(int64(len(r.schemas)-1), "other"))
		}
	case newest.Format == writer.Avro && len(r.schemas) == 1 && len(newest.File.Source.References) == 0 && json.Valid([]byte(newest.File.Source.Text)):
		c.Root, c.Schema = &contract.Field{}, &contract.Schema{Document: json.RawMessage(newest.File.Source.Text), Writer: newest}
	default:
		c.Format = contract.FormatOpaque
		return []string{"The records' schemas have no named fields, so only their owner and cadence are promised. Add format and schema yourself."}, 0
	}
	if d.open {
		c.Policy.UnknownFields = contract.UnknownAllow
		notes = append(notes, "Some records have fields that their schema does not declare.")
	}
	if r.isIncomplete {
		notes = append(notes, lostSchemasNote)
	}
	if p.Unreadable > 0 {
		notes = append(notes, fmt.Sprintf("It would reject %s that could not be read.", text.Count(p.Unreadable, "record")))
	}
	if d.binary && p.Records > r.records {
		rejected = max(rejected, p.Records-r.records)
		notes = append(notes, fmt.Sprintf("It would reject %s without a schema in this format.", text.Count(p.Records-r.records, "record")))
	}
	return notes, rejected
}

// typesOf copies the types of a schema's field. It leaves out a JSON Schema's further rules, which serializers need not
// enforce, so that the records may not meet them.
func (d *drafter) typesOf(f *contract.Field) *contract.Field {
	if f == nil {
		return nil
	}
	nullable := f.Nullable || f.Optional && f.Name != ""
	rule := &contract.Field{
		Name: f.Name, Types: cmp.Or(f.Types, contract.TypeAny), TimeFormat: f.TimeFormat, Nullable: nullable, Optional: nullable,
		Description: f.Description, Items: d.typesOf(f.Items),
	}
	if d.binary {
		rule.Enum, rule.Scale = f.Enum, f.Scale
	}
	for _, child := range f.Fields {
		rule.Fields = append(rule.Fields, d.typesOf(child))
	}
	switch {
	case f.Values == nil:
	case rule.Fields == nil:
		rule.Types, rule.Values = rule.Types&^contract.TypeObject|contract.TypeMap, d.typesOf(f.Values)
	case d.binary: // A union of a record and a map.
		makeAny(rule)
	default:
		rule.Types, d.open = rule.Types&^contract.TypeMap|contract.TypeObject, true
	}
	return rule
}

func makeAny(f *contract.Field) {
	*f = contract.Field{Name: f.Name, Types: contract.TypeAny, Nullable: f.Nullable, Optional: f.Optional, Description: f.Description}
}

// widen changes f to accept the values of other too, and returns it. Either may be nil.
func widen(f, other *contract.Field) *contract.Field {
	if f == nil || other == nil {
		return cmp.Or(f, other)
	}
	f.Nullable = f.Nullable || other.Nullable
	f.Optional = f.Nullable
	// Rules for these types would apply to the values of the other types too.
	const particular = contract.TypeAny | contract.TypeMap | contract.TypeTimestamp | contract.TypeDecimal | contract.TypeBytes
	if f.Types != other.Types && (f.Types|other.Types)&particular != 0 || f.TimeFormat != other.TimeFormat {
		makeAny(f)
		return f
	}
	f.Types |= other.Types
	for _, wider := range []struct{ covering, covered contract.Types }{
		{contract.TypeNumber, contract.TypeInteger | contract.TypeInt64 | contract.TypeInt32}, {contract.TypeInteger, contract.TypeInt64 | contract.TypeInt32},
		{contract.TypeInt64, contract.TypeInt32}, {contract.TypeString, contract.TypeUUID | contract.TypeDate},
	} {
		if f.Types&wider.covering != 0 {
			f.Types &^= wider.covered
		}
	}
	f.Scale, f.Enum = widerScale(f.Scale, other.Scale), widerEnum(f.Enum, other.Enum)
	f.Items, f.Values, f.Fields = widen(f.Items, other.Items), widen(f.Values, other.Values), widenKeys(f.Fields, other.Fields)
	return f
}

func widerScale(a, b *int) *int {
	if a == nil || b == nil {
		return nil
	}
	return new(max(*a, *b))
}

func widerEnum(a, b []json.RawMessage) (all []json.RawMessage) {
	if a == nil || b == nil {
		return nil
	}
	seen := map[string]bool{}
	for _, value := range slices.Concat(a, b) {
		if !seen[string(value)] {
			seen[string(value)], all = true, append(all, value)
		}
	}
	return all
}

// widenKeys merges two objects' fields. A field that only one of them has becomes nullable.
func widenKeys(fields, others []*contract.Field) []*contract.Field {
	left := map[string]*contract.Field{}
	for _, other := range others {
		left[other.Name] = other
	}
	for _, f := range fields {
		if left[f.Name] == nil {
			f.Nullable, f.Optional = true, true
		}
		widen(f, left[f.Name])
		delete(left, f.Name)
	}
	for _, other := range others {
		if left[other.Name] != nil {
			other.Nullable, other.Optional, fields = true, true, append(fields, other)
		}
	}
	return fields
}

// measure adds what the records show to a field from a schema, and to the fields below it.
func (d *drafter) measure(path string, f *contract.Field, n, parent *profile.Node) {
	if f == nil || n == nil {
		return
	}
	if path != "" && !d.measureValues(path, f, n, parent) {
		return
	}
	d.measure(fieldpath.Items(path), f.Items, n.Items, n)
	if f.Values != nil {
		d.measure(fieldpath.Values(path), f.Values, n.MapValues(), nil)
		return
	}
	declared := 0
	for _, child := range f.Fields {
		seen := n.Field(child.Name)
		switch {
		case seen != nil:
			declared++
			d.measure(fieldpath.Key(path, child.Name), child, seen, n)
		case !d.binary && n.Counts.Object > 0:
			child.Nullable, child.Optional = true, true
		}
	}
	d.open = d.open || len(f.Fields) > 0 && (declared < len(n.Fields) || n.Values != nil)
}

// measureValues sets a field's null SLA. It returns false if the records break their schema, and so decide the type.
func (d *drafter) measureValues(path string, f *contract.Field, n, parent *profile.Node) (fits bool) {
	const floats, texts = contract.TypeNumber, contract.TypeString | contract.TypeBytes | contract.TypeAny
	switch {
	case d.binary && f.Types&floats != 0 && f.Types&texts == 0 && n.Counts.String > 0:
		makeAny(f)
		d.comments[path] = "some values are NaN or infinite, which only any accepts"
		return false
	case d.binary && f.Types == contract.TypeDate && n.Counts.Object > 0:
		makeAny(f)
		d.comments[path] = "some dates lack a year, a month or a day, which date does not accept"
		return false
	case !d.binary && !fitsJSON(f, &n.Counts):
		name := f.Name
		*f = *d.rule(path, n, parent)
		f.Name, d.comments[path] = name, "the records do not have the schema's type; "+d.comments[path]
		return false
	}
	nulls, chances := n.Nulls(parent), n.Chances(parent)
	switch {
	case chances == 0:
	case nulls == chances:
		f.Nullable, f.Optional, d.comments[path] = true, true, "only null so far"
	case nulls > 0:
		d.comments[path] = d.nulls(f, n, parent)
	case f.Nullable:
		f.MaxNull, d.comments[path] = nullLimit(0, float64(chances)*d.sampled), "never null so far"
	}
	if d.unlimited[path] {
		f.MaxNull = nil
	}
	return true
}

func fitsJSON(f *contract.Field, c *profile.Counts) bool {
	const wholes, fractions = contract.TypeInteger | contract.TypeInt64 | contract.TypeInt32, contract.TypeNumber | contract.TypeDecimal
	switch {
	case f.Types == contract.TypeTimestamp:
		return c.Timestamp == c.Present()
	case f.Types&wholes != 0 && f.Types&fractions == 0 && c.Number > 0:
		return false
	}
	return c.Misfits(f) == 0
}
