package contract

import (
	"cmp"
	"fmt"
	"slices"

	"contractgateway/internal/base/fieldpath"
	"contractgateway/internal/base/text"
	"contractgateway/internal/format/schema"
)

// wireDiffer compares how two schemas encode their values.
type wireDiffer struct {
	*differ
	breaks affected
	seen   map[[2]*schema.Type]bool
	// broken holds the paths at which a change to the fields already breaks consumers.
	broken map[string]bool
	// shown holds the schemas' fields that are not too deep to be fields of a contract.
	shown map[*schema.Field]bool
	// reported holds the kinds of change that the contracts' fields show at each path.
	reported map[string][]ChangeKind
	// merged says that the types at hand lie in a union of several, whose fields the contract merges.
	merged bool
}

// maxWirePath is where a path is cut, since a long chain of types would otherwise take quadratic memory.
const maxWirePath = 4096

// reportHidden records a change unless the contracts' fields show it already.
func (w *wireDiffer) reportHidden(kind ChangeKind, path string, breaks affected, detail string) {
	if !slices.Contains(w.reported[path], kind) && !slices.Contains(w.reported[path], ChangeType) {
		w.add(kind, path, breaks, detail).Key = "schema"
	}
}

// hidden reports whether the contracts' fields cannot show that f was added or removed.
func (w *wireDiffer) hidden(path string, f *schema.Field) bool {
	return !w.shown[f] || w.merged && len(w.reported[path]) == 0
}

func (w *wireDiffer) nullBranch(path string, was, now bool) {
	switch {
	case now && !was:
		w.reportHidden(ChangeNowNullable, path, consumers, "the schema now lets it be null")
	case was && !now:
		w.reportHidden(ChangeNowRequired, path, producers, "the schema no longer lets it be null")
	}
}

func (w *wireDiffer) report(path, detail string) {
	w.add(ChangeType, path, w.breaks, detail).Key = "schema"
}

func (w *wireDiffer) types(path string, a, b *schema.Type) {
	if a == nil || b == nil || w.seen[[2]*schema.Type{a, b}] {
		return
	}
	w.seen[[2]*schema.Type{a, b}] = true
	path = path[:min(len(path), maxWirePath)]
	switch {
	case a.Kind == schema.Union || b.Kind == schema.Union:
		w.unions(path, a, b)
	case wireName(a) != wireName(b):
		if !w.broken[path] {
			w.report(path, "was written as "+wireName(a)+", now as "+wireName(b))
		}
	case a.Kind == schema.Array:
		w.types(fieldpath.Items(path), a.Elem, b.Elem)
	case a.Kind == schema.Map:
		w.types(fieldpath.Values(path), a.Elem, b.Elem)
	case w.after.Format == FormatAvro && a.Name != b.Name:
		w.report(path, "the Avro type was named "+text.Quote(a.Name)+", now "+text.Quote(b.Name))
		w.records(path, a, b)
	case a.Kind == schema.Enum:
		w.symbols(path, a, b)
	default:
		w.records(path, a, b)
	}
}

// unions pairs branches by name and kind, and then the last one of each side.
func (w *wireDiffer) unions(path string, a, b *schema.Type) {
	var left []*schema.Type
	right := valueBranches(b)
	w.nullBranch(path, allowsNull(a), allowsNull(b))
	defer func(outer bool) { w.merged = outer }(w.merged)
	w.merged = w.merged || len(right) > 1
	for _, old := range valueBranches(a) {
		at := slices.IndexFunc(right, func(t *schema.Type) bool { return t.Kind == old.Kind && t.Name == old.Name })
		if at < 0 {
			left = append(left, old)
			continue
		}
		w.types(path, old, right[at])
		right = slices.Delete(right, at, at+1)
	}
	if len(left) == 1 && len(right) == 1 {
		w.types(path, left[0], right[0])
	} else if len(left)+len(right) > 0 && !w.broken[path] {
		w.report(path, "the union has other branches")
	}
}

func allowsNull(t *schema.Type) bool {
	return t.Kind == schema.Null || slices.ContainsFunc(t.Branches, allowsNull)
}

func valueBranches(t *schema.Type) []*schema.Type {
	if t.Kind != schema.Union {
		t = &schema.Type{Branches: []*schema.Type{t}}
	}
	return slices.DeleteFunc(slices.Clone(t.Branches), func(t *schema.Type) bool { return t.Kind == schema.Null })
}

func (w *wireDiffer) symbols(path string, a, b *schema.Type) {
	was, now := symbolValues(a), symbolValues(b)
	lost, gained := notIn(was, now), notIn(now, was)
	if lost != "" {
		w.reportHidden(ChangeNarrowed, path, producers, "the enum lost "+lost)
	}
	if gained != "" {
		w.reportHidden(ChangeNewValue, path, consumers, "the enum gained "+gained)
	}
	if w.after.Format != FormatProtobuf {
		return // Avro resolves symbols by name.
	}
	numbers := map[string]int32{}
	for _, symbol := range b.Symbols {
		numbers[symbol.Name] = symbol.Number
	}
	for _, symbol := range a.Symbols {
		number, kept := numbers[symbol.Name]
		if kept && number != symbol.Number {
			w.report(path, fmt.Sprintf("the enum value %s had the number %d, now %d", text.Quote(symbol.Name), symbol.Number, number))
		}
	}
}

func (w *wireDiffer) records(path string, a, b *schema.Type) {
	if a.Logical != schema.Plain {
		return
	}
	named, numbered, oldNames := map[string]*schema.Field{}, map[int32]*schema.Field{}, map[string]bool{}
	for _, f := range a.Fields {
		oldNames[f.Name] = true
	}
	for _, f := range b.Fields {
		named[f.Name], numbered[f.Number] = f, f
		for _, alias := range f.Aliases {
			named[alias] = cmp.Or(named[alias], f)
		}
		if !oldNames[f.Name] && w.hidden(fieldpath.Key(path, f.Name), f) {
			w.report(fieldpath.Key(path, f.Name), "was added, in a part of the schema that the contract's fields do not describe")
		}
	}
	for _, old := range a.Fields {
		at, next := fieldpath.Key(path, old.Name), named[old.Name]
		holder := numbered[old.Number]
		switch {
		case old.Number == 0 || holder == nil || holder == next:
		case next == nil && !oldNames[holder.Name] && renameProof(old, holder) != "":
			next = holder
		default:
			w.report(at, fmt.Sprintf("its field number %d is reused for %s", old.Number, text.Quote(holder.Name)))
		}
		if next != nil {
			w.member(at, old, next)
		} else if w.hidden(at, old) {
			w.report(at, "was removed, in a part of the schema that the contract's fields do not describe")
		}
	}
}

func (w *wireDiffer) member(path string, a, b *schema.Field) {
	switch {
	case a.Number != b.Number:
		w.report(path, fmt.Sprintf("the field number was %d, now %d", a.Number, b.Number))
	case a.Group != b.Group:
		w.report(path, "it changed between a group and a message")
	case (a.Oneof == 0) != (b.Oneof == 0):
		w.report(path, "it moved into or out of a oneof")
	}
	w.nullBranch(path, a.HasPresence && !a.Required, b.HasPresence && !b.Required)
	w.types(path, a.Type, b.Type)
}

var (
	kindNames = []string{
		"null", "boolean", "int32", "int64", "uint32", "uint64", "float", "double",
		"string", "bytes", "fixed", "enum", "record", "array", "map", "union",
	}
	logicalNames  = []string{"", "decimal", "big-decimal", "uuid", "date", "timestamp", "local timestamp"}
	encodingNames = []string{"", "zigzag ", "fixed-width "}
	unitNames     = map[int64]string{1e3: " in milliseconds", 1e6: " in microseconds", 1e9: " in nanoseconds"}
)

// wireName describes how a type is encoded, without the types that it contains.
func wireName(t *schema.Type) string {
	name := encodingNames[t.Encoding] + kindNames[t.Kind]
	switch {
	case t.Kind == schema.Record && t.Logical != schema.Plain:
		return t.Name
	case t.Kind == schema.Map:
		return "map with " + wireName(t.Key) + " keys"
	case t.Kind == schema.Fixed:
		name = fmt.Sprintf("fixed(%d)", t.Size)
	}
	switch t.Logical {
	case schema.Plain:
		return name
	case schema.Decimal:
		return fmt.Sprintf("decimal(%d,%d) on %s", t.Precision, t.Scale, name)
	}
	return logicalNames[t.Logical] + unitNames[t.Unit] + " on " + name
}

// sameLayout reports whether two Avro types give the same bytes the same meaning.
func sameLayout(a, b *schema.Type, seen map[[2]*schema.Type]bool) bool {
	if a == nil || b == nil || seen[[2]*schema.Type{a, b}] {
		return (a == nil) == (b == nil)
	}
	seen[[2]*schema.Type{a, b}] = true
	same := func(a, b *schema.Type) bool { return sameLayout(a, b, seen) }
	return wireName(a) == wireName(b) && same(a.Elem, b.Elem) && slices.Equal(a.Symbols, b.Symbols) &&
		slices.EqualFunc(a.Branches, b.Branches, same) &&
		slices.EqualFunc(a.Fields, b.Fields, func(x, y *schema.Field) bool {
			return (x.Name == y.Name || renameProof(x, y) != "") && same(x.Type, y.Type)
		})
}
