package drift

import (
	"bytes"
	"fmt"
	"slices"

	"contractgateway/contract"
	"contractgateway/internal/base/fieldpath"
	"contractgateway/internal/format/connect"
	"contractgateway/internal/format/schema"
)

// outline is a writer schema as contract fields, so that it can be compared as contracts are.
type outline struct {
	schema *schema.Schema
	root   *contract.Field
	// numbers holds the number of each Protobuf field.
	numbers map[*contract.Field]int32
	// rows is true if root describes only the row of the change events that the schema writes.
	rows bool
}

func newOutline(s *schema.Schema) outline {
	o := outline{s, contract.FieldsWithSymbols(s), map[*contract.Field]int32{}, false}
	o.annotate(o.root, s.Root)
	return o
}

// newRowOutline leaves out a change event's envelope, in which a column's change would show in both `before` and `after`.
func newRowOutline(s *schema.Schema) outline {
	row := connect.RowSchema(s)
	if row == nil {
		return newOutline(s)
	}
	o := newOutline(row)
	o.schema, o.rows = s, true
	return o
}

// isOtherType reports whether two JSON Schemas, which have no names, differ in a constant, as event types do.
func (o outline) isOtherType(before outline) bool {
	return o.schema.Format == schema.JSON && slices.ContainsFunc(o.root.Fields, func(f *contract.Field) bool {
		old := before.root.Lookup(fieldpath.Key("", f.Name))
		return f.Types == contract.TypeString && old != nil && len(old.Enum) == 1 && len(f.Enum) == 1 && !bytes.Equal(old.Enum[0], f.Enum[0])
	})
}

// annotate adds what the fields leave out: Avro's aliases and Protobuf's numbers.
func (o outline) annotate(f *contract.Field, t *schema.Type) {
	if f == nil || t == nil || f.Types == contract.TypeAny {
		return
	}
	switch t.Kind {
	case schema.Union:
		for _, branch := range t.Branches {
			o.annotate(f, branch)
		}
	case schema.Array:
		o.annotate(f.Items, t.Elem)
	case schema.Map:
		o.annotate(f.Values, t.Elem)
	case schema.Record:
		children := map[string]*contract.Field{}
		for _, child := range f.Fields {
			children[child.Name] = child
		}
		for _, field := range t.Fields {
			child := children[field.Name]
			if child != nil {
				child.Aliases, o.numbers[child] = slices.Clone(field.Aliases), field.Number
				o.annotate(child, field.Type)
			}
		}
	default:
	}
}

// followNumbers gives each Protobuf field that has kept its number under a new name its old name as an alias. It
// returns a change for each field that has kept its name under a new number, which consumers can no longer read.
func (o outline) followNumbers(before outline, path string, was, now *contract.Field) (renumbered []contract.Change) {
	if was == nil || now == nil {
		return nil
	}
	byName, byNumber := map[string]*contract.Field{}, map[int32]*contract.Field{}
	for _, f := range now.Fields {
		byName[f.Name], byNumber[o.numbers[f]] = f, f
	}
	for _, old := range was.Fields {
		at, number, next := fieldpath.Key(path, old.Name), before.numbers[old], byName[old.Name]
		switch {
		case next == nil && byNumber[number] != nil:
			next = byNumber[number]
			next.Aliases = appendNew(next.Aliases, old.Name)
		case next != nil && o.numbers[next] != number:
			detail := fmt.Sprintf("was field number %d, now %d", number, o.numbers[next])
			renumbered = append(renumbered, contract.Change{Kind: contract.ChangeType, Field: at, Detail: detail})
		}
		renumbered = append(renumbered, o.followNumbers(before, at, old, next)...)
	}
	return slices.Concat(renumbered,
		o.followNumbers(before, fieldpath.Items(path), was.Items, now.Items), o.followNumbers(before, fieldpath.Values(path), was.Values, now.Values))
}

// saysNothing reports whether the schema is a JSON Schema that allows any value, as one that cannot be loaded does.
func (o outline) saysNothing() bool {
	return o.schema.Format == schema.JSON && o.root.Types == contract.TypeAny
}

// since lists the changes from an earlier writer schema.
func (o outline) since(before outline) (found []evidence) {
	if o.saysNothing() || before.saysNothing() || o.isOtherType(before) {
		return nil
	}
	o.followColumns(before.root, func(f *contract.Field) bool { return !before.rows && f.Optional })
	numbered := o.schema.Format == schema.Protobuf && before.schema.Format == schema.Protobuf
	if numbered {
		for _, c := range o.followNumbers(before, "", before.root, o.root) {
			e := o.evidence(c, before.root, c.Field)
			e.Writer.Renumbered = true
			found = append(found, e)
		}
	}
	var renames []contract.Change
	for _, c := range compare(before.root, o.root) {
		switch {
		case c.LostAlias, c.Kind == contract.ChangeMetadata, c.Kind == contract.ChangeDescription:
			continue
		case c.Kind == contract.ChangeReordered && o.schema.Format != schema.Avro: // Only Avro writes by position.
			continue
		case c.Kind == contract.ChangeRenamed:
			renames = append(renames, c)
		}
		found = addOnce(found, o.evidence(c, before.root, newPath(c.Field, renames)))
	}
	for _, e := range found {
		e.Writer.Against = before.schema.Fingerprint()
	}
	return found
}

// newPath returns where the field at path is after some renames, which are listed parents first.
func newPath(path string, renames []contract.Change) string {
	for _, c := range slices.Backward(renames) {
		if fieldpath.Within(path, c.Field) {
			return c.To + path[len(c.Field):]
		}
	}
	return path
}

// evidence describes a change from the fields in before. at is the changed field's path in o.
func (o outline) evidence(c contract.Change, before *contract.Field, at string) evidence {
	e := evidence{Change: Change{c.Kind, c.Field, c.To, c.Detail}, Writer: &writerEvidence{Fingerprint: o.schema.Fingerprint()}}
	old, now := before.Lookup(c.Field), o.root.Lookup(at)
	if old != nil {
		e.From = old.Types
	}
	if now == nil || c.Kind == contract.ChangeRemoved {
		return e
	}
	e.Writer.Rule = newWrittenField(now, c.Kind == contract.ChangeAdded || c.Kind == contract.ChangeType || c.Kind == contract.ChangeWidened)
	switch {
	case c.Kind == contract.ChangeRenamed:
		e.Detail, e.Now = "now "+c.To, fieldBaselines{c.To: {location: location{Name: now.Name}}}
	// An enum's symbols are also the values of records.
	case c.Kind == contract.ChangeNewValue:
		e.Detail = "the schema's enum has gained symbols"
	case c.Kind == contract.ChangeNarrowed && old != nil && old.Enum != nil && now.Enum != nil:
		e.Detail = "the schema's enum has lost symbols"
	}
	return e
}

// addOnce appends e, unless the list has the same change or has reached maxLive.
func addOnce(list []evidence, e evidence) []evidence {
	if len(list) >= maxLive || slices.ContainsFunc(list, func(other evidence) bool { return other.same(e.Change) }) {
		return list
	}
	return append(list, e)
}

// touches reports whether the change concerns the field at path, under its old or its new name.
func (c Change) touches(path string) bool {
	return c.Kind != contract.ChangeReordered && (fieldpath.Within(path, c.Field) || c.To != "" && fieldpath.Within(path, c.To))
}

func touched(list []evidence, path string) bool {
	return slices.ContainsFunc(list, func(e evidence) bool { return e.touches(path) })
}

// under lists the schema's drift under a contract. changes are those since the previous writer schema. A contract may
// be stricter than a schema, so a difference counts only if it is new, or if no record could meet the contract.
func (o outline) under(c *contract.Contract, changes []evidence) (found []evidence) {
	if c.Schema != nil && c.Schema.Writer != nil {
		// A producer may be older than the contract, and never have had one of its optional fields.
		own := slices.DeleteFunc(o.since(newOutline(c.Schema.Writer)), func(e evidence) bool { return e.Kind == contract.ChangeRemoved })
		changes = slices.Concat(own, changes)
	}
	misfits := c.Misfits(o.schema)
	for _, e := range changes {
		if judge(&e, c.Root, misfits) {
			found = addOnce(found, e)
		}
	}
	explained := slices.DeleteFunc(slices.Clone(found), func(e evidence) bool {
		return e.Kind != contract.ChangeRenamed && e.Kind != contract.ChangeRemoved && (e.Kind != contract.ChangeType || !e.Declared)
	})
	for _, e := range o.against(c.Root, misfits, explained) {
		found = slices.DeleteFunc(found, func(other evidence) bool { return other.same(e.Change) })
		found = addOnce(found, e)
	}
	return found
}

// judge reports whether a change between two schemas is drift under a contract, and sets e.Declared.
func judge(e *evidence, root *contract.Field, misfits []contract.Misfit) bool {
	rule := root.Lookup(e.Field)
	switch {
	case rule == nil:
		return e.To == "" || root.Lookup(e.To) == nil
	case e.Kind == contract.ChangeReordered, e.Writer.Renumbered, e.Kind == contract.ChangeNewValue && rule.Enum == nil:
		return true
	case e.Kind == contract.ChangeAdded, e.Kind == contract.ChangeNarrowed, e.Kind == contract.ChangeNowRequired:
		return false
	case e.Kind == contract.ChangeRemoved, e.Kind == contract.ChangeRenamed:
		e.Declared = true
	case e.Kind == contract.ChangeNowNullable:
		e.Declared = !rule.Nullable
	case e.Kind == contract.ChangeNewValue:
		allowed := enumTexts(rule)
		e.Declared = e.Writer.Rule != nil && slices.ContainsFunc(e.Writer.Rule.Symbols, func(symbol string) bool { return !slices.Contains(allowed, symbol) })
	default:
		e.Declared = slices.ContainsFunc(misfits, func(m contract.Misfit) bool { return m.Field == e.Field && !m.NeverNull })
	}
	return e.Declared
}

// against lists the fields that a contract does not declare, and the reasons why no record could meet it. It leaves
// out the fields that are explained already.
func (o outline) against(root *contract.Field, misfits []contract.Misfit, explained []evidence) (found []evidence) {
	misfits = slices.DeleteFunc(slices.Clone(misfits), func(m contract.Misfit) bool { return !m.Certain })
	report := func(c contract.Change, at string) {
		if !touched(explained, c.Field) && !touched(found, c.Field) {
			e := o.evidence(c, root, at)
			e.Declared = true
			found = addOnce(found, e)
		}
	}
	o.followColumns(root, func(f *contract.Field) bool { return f.Optional })
	for _, c := range compare(root, o.root) {
		certain := slices.ContainsFunc(misfits, func(m contract.Misfit) bool { return m.Field == c.Field })
		switch {
		case c.Kind == contract.ChangeAdded && declaresKeysBeside(root, c.Field),
			certain && (c.Kind == contract.ChangeRemoved || c.Kind == contract.ChangeType || c.Kind == contract.ChangeTimezoneShift):
			report(c, c.Field)
		case c.Kind == contract.ChangeRenamed && (certain || slices.Contains(o.root.Lookup(c.To).Aliases, root.Lookup(c.Field).Name)):
			report(c, c.To)
		}
	}
	for _, m := range misfits {
		report(contract.Change{Kind: contract.ChangeType, Field: m.Field, Detail: m.Message}, m.Field)
	}
	return found
}

// declaresKeysBeside reports whether the contract names the keys of the object that holds the field at path.
func declaresKeysBeside(root *contract.Field, path string) bool {
	at, _, _ := fieldpath.CutKey(path)
	parent := root.Lookup(at)
	return parent != nil && len(parent.Fields) > 0 && parent.Values == nil
}
