package contract

import (
	"cmp"
	"fmt"
	"slices"

	"contractgateway/internal/format/schema"
)

func formatName(c *Contract) string {
	return cmp.Or(map[Format]string{FormatAvro: "Avro", FormatProtobuf: "Protobuf"}[c.Format], "JSON")
}

// framing fills in the default, which a contract that was not loaded may lack.
func (c *Contract) framing() Framing {
	if c.Format.Binary() {
		return cmp.Or(c.Framing, FramingConfluent)
	}
	return c.Framing
}

// encoding compares the format and the framing of two contracts that are not opaque.
func (d *differ) encoding() {
	was, now := d.before.framing(), d.after.framing()
	framing := edit("framing", string(was), string(now))
	switch {
	case formatName(d.before) != formatName(d.after):
		d.add(ChangeType, "", everyone, "the payload was "+formatName(d.before)+", now "+formatName(d.after)).Key = "format"
	case was == now:
	case was == "":
		d.add(ChangeNarrowed, "", producers, framing).Key = "framing"
	case now == "":
		d.add(ChangeWidened, "", consumers, framing).Key = "framing"
	default:
		d.add(ChangeType, "", everyone, framing).Key = "framing"
	}
}

// binarySchema returns the contract's own Avro or Protobuf schema, or nil.
func (c *Contract) binarySchema() *schema.Schema {
	if c.Schema == nil || !c.Format.Binary() {
		return nil
	}
	return c.Schema.Writer
}

// indexMembers finds the schema's field behind each of the contracts' fields, if both have a schema of one format.
func (d *differ) indexMembers() {
	before, after := d.before.binarySchema(), d.after.binarySchema()
	if before == nil || after == nil || before.Format != after.Format {
		return
	}
	d.members = map[*Field]*schema.Field{}
	d.index(d.before.Root, d.before.rowSchema(before).Root, map[fieldAndType]bool{})
	d.index(d.after.Root, d.after.rowSchema(after).Root, map[fieldAndType]bool{})
}

type fieldAndType struct {
	f *Field
	t *schema.Type
}

func (d *differ) index(f *Field, t *schema.Type, seen map[fieldAndType]bool) {
	if f == nil || t == nil || seen[fieldAndType{f, t}] {
		return
	}
	seen[fieldAndType{f, t}] = true
	for _, branch := range t.Branches {
		d.index(f, branch, seen)
	}
	d.index(f.Items, t.Elem, seen)
	d.index(f.Values, t.Elem, seen)
	fields := membersByName(f)
	for _, member := range t.Fields {
		child := fields[member.Name]
		if child != nil {
			d.members[child] = member
			d.index(child, member.Type, seen)
		}
	}
}

// renameProof returns what shows that the field b is the field a under another name, or "".
func renameProof(a, b *schema.Field) string {
	switch {
	case a == nil || b == nil:
	case slices.Contains(b.Aliases, a.Name):
		return ", as its Avro alias shows"
	case a.Number != 0 && a.Number == b.Number && wireName(a.Type) == wireName(b.Type):
		return fmt.Sprintf(", which keeps the field number %d", a.Number)
	}
	return ""
}

// pair is like pairFields, but it first pairs the renames that the schemas prove. It never guesses at numbered fields.
func (d *differ) pair(before, after *Field) map[*Field]*Field {
	if d.members == nil {
		return pairFields(before.Fields, after.Fields)
	}
	old, next := membersByName(before), membersByName(after)
	added := slices.DeleteFunc(slices.Clone(after.Fields), func(f *Field) bool { return old[f.Name] != nil })
	successors := map[*Field]*Field{}
	var unpaired []*Field
	for _, f := range before.Fields {
		successors[f] = next[f.Name]
		if successors[f] != nil {
			continue
		}
		at := slices.IndexFunc(added, func(to *Field) bool { return renameProof(d.members[f], d.members[to]) != "" })
		if at >= 0 {
			successors[f] = added[at]
			added = slices.Delete(added, at, at+1)
		} else if d.after.Format == FormatAvro {
			unpaired = append(unpaired, f)
		}
	}
	for f, guess := range pairFields(unpaired, added) {
		successors[f] = guess
	}
	return successors
}

// writerSchemas reports the changes of an Avro or Protobuf schema that the fields do not show.
func (d *differ) writerSchemas() {
	before, after := d.before.binarySchema(), d.after.binarySchema()
	switch {
	case d.before.Format != d.after.Format || before == after:
		return
	case before == nil:
		d.add(ChangeMetadata, "", nobody, "the contract had `fields`, and now has a `schema`").Key = "schema"
		return
	case after == nil:
		d.add(ChangeMetadata, "", nobody, "the contract had a `schema`, and now has `fields`").Key = "schema"
		return
	}
	w := wireDiffer{differ: d, seen: map[[2]*schema.Type]bool{}, broken: map[string]bool{}, shown: map[*schema.Field]bool{}}
	w.reported = map[string][]ChangeKind{}
	for _, change := range d.changes {
		w.reported[change.Field] = append(w.reported[change.Field], change.Kind)
		if change.To != "" {
			w.reported[change.To] = append(w.reported[change.To], change.Kind)
		}
		w.broken[change.Field] = w.broken[change.Field] || change.BreaksConsumers
	}
	for _, member := range d.members {
		w.shown[member] = true
	}
	w.breaks = consumers
	if d.after.Framing == FramingNone {
		w.breaks = everyone // The gateway reads the producers' bytes with this very schema.
	}
	w.types("", d.before.rowSchema(before).Root, d.after.rowSchema(after).Root)
	if d.after.Framing == FramingNone && d.after.Format == FormatAvro && !sameLayout(before.Root, after.Root, map[[2]*schema.Type]bool{}) {
		d.add(ChangeType, "", everyone, "the bytes have another layout, and with `framing: none` nothing says which schema wrote them").Key = "schema"
	}
	was, now := before.File.Source, after.File.Source
	switch {
	case len(d.changes) > 0:
	case before.Fingerprint() != after.Fingerprint():
		d.add(ChangeMetadata, "", nobody, "the schema's names, aliases or order changed, but it reads the same records").Key = "schema"
	case was.Text != now.Text || !slices.Equal(was.References, now.References):
		d.add(ChangeMetadata, "", nobody, "the schema's text changed, but its types did not").Key = "schema"
	}
}
