package contract

import (
	"cmp"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"contractgateway/internal/base/fieldpath"
	"contractgateway/internal/base/text"

	out "contractgateway/internal/base/yamlfile/yamlwrite"
)

// field compares the old field a, at path, with the new field b, at newPath.
func (d *differ) field(path, newPath string, a, b *Field) {
	if d.types(path, a, b) {
		shared := func(types Types) bool { return a.Types&types != 0 && b.Types&types != 0 }
		d.enum(path, a.Enum, b.Enum)
		d.enumSpellings(path, a, b)
		if shared(numericTypes) || a.unixTime() && b.Types&numericTypes != 0 {
			d.bound(path, "min", schemaBound{a.Min, a.ExclusiveMin}, schemaBound{b.Min, b.ExclusiveMin}, +1)
			d.bound(path, "max", schemaBound{a.Max, a.ExclusiveMax}, schemaBound{b.Max, b.ExclusiveMax}, -1)
			d.scale(path, a, b)
		}
		if shared(textTypes) {
			d.rule(path, "pattern", a.Pattern, b.Pattern)
			d.stringFormat(path, a, b)
		}
		if shared(textTypes | TypeArray) {
			d.lengths(path, a, b)
		}
		if shared(TypeArray) {
			d.element(fieldpath.Items(path), fieldpath.Items(newPath), a.Items, b.Items)
		}
		if shared(TypeObject | TypeMap) {
			d.keys(path, newPath, a, b)
			d.otherKeys(path, newPath, a, b)
		}
	}
	d.nulls(path, a, b)
	d.nullValues(path, a, b)
	if a.Description != b.Description {
		d.add(ChangeDescription, path, nobody, "the description was edited")
	}
	d.setting(ChangeMetadata, path, "discovered", out.True(a.Discovered), out.True(b.Discovered))
	d.aliases(path, a, b)
}

const textTypes = TypeString | TypeUUID | TypeDate | TypeTimestamp | TypeDecimal | TypeBytes

// covers reports whether f's types accept every value that other's types accept. binary selects the rules for Avro and Protobuf.
func (f *Field) covers(other *Field, binary bool) bool {
	covered := f.Types
	for _, wider := range [][2]Types{
		{TypeAny, everyType}, {TypeNumber, wholeTypes}, {TypeInteger, wholeTypes}, {TypeInt64, TypeInt32},
		{TypeDecimal, wholeTypes | TypeNumber}, {TypeString, TypeUUID | TypeDate}, {TypeObject, TypeMap}, {TypeMap, TypeObject},
	} {
		if f.Types&wider[0] != 0 {
			covered |= wider[1]
		}
	}
	if f.Types&TypeString != 0 && !binary {
		covered |= TypeBytes
	}
	if f.Types&TypeString != 0 && f.Types&TypeNumber != 0 {
		covered |= TypeDecimal
	}
	// A Unix time may have a fraction, so integers do not cover it. A binary
	// record may also meet a Unix format with a timestamp of its schema, which is otherwise a string.
	asNumber, asText := other.unixTime(), !other.unixTime() || binary
	if (!asNumber || covered&TypeNumber != 0) && (!asText || f.Types&TypeString != 0) {
		covered |= TypeTimestamp
	}
	return other.Types&^covered == 0
}

// types records a change of type, and reports whether the types are close enough for their constraints to be compared.
func (d *differ) types(path string, a, b *Field) bool {
	detail := "was " + typeName(a) + ", now " + typeName(b)
	binary := d.plainText || d.before.Format.Binary() && d.after.Format.Binary()
	wider, narrower := b.covers(a, binary), a.covers(b, binary)
	switch {
	case !wider && !narrower, d.plainText && readsTextOtherwise(a, b):
		d.add(ChangeType, path, everyone, detail)
		return false
	case !wider:
		d.add(ChangeNarrowed, path, producers, detail)
	case !narrower:
		d.add(ChangeWidened, path, consumers, detail)
		d.retyped = append(d.retyped, path)
	}
	if a.Types&b.Types&TypeTimestamp != 0 {
		d.timestamp(path, a, b)
	}
	return true
}

// readsTextOtherwise reports whether b holds a key or a header to rules for strings or bytes, where a read the same
// text as something else. Beside those two types, no other is tried.
func readsTextOtherwise(a, b *Field) bool {
	gained := b.Types &^ a.Types & (TypeString | TypeBytes)
	hasRules := b.Enum != nil || b.MinLength > 0 || b.MaxLength != nil || b.Pattern != "" || b.StringFormat != ""
	return gained != 0 && hasRules && (gained&TypeBytes != 0 || a.Types&^(TypeUUID|TypeDate) != 0)
}

// typeName names a field's types. A JSON Schema that allows only null, or nothing at all, has "no value".
func typeName(f *Field) string { return cmp.Or(f.Types.String(), "no value") }

func (d *differ) timestamp(path string, a, b *Field) {
	was, now := cmp.Or(a.TimeFormat, TimeRFC3339), cmp.Or(b.TimeFormat, TimeRFC3339)
	format := edit("format", string(was), string(now))
	switch {
	case a.unixTime() != b.unixTime():
		d.add(ChangeType, path, everyone, format)
	case was != now && a.unixTime():
		d.add(ChangeScaleShift, path, everyone, format)
	case was == TimeISO8601 || now == TimeISO8601:
		d.isoTimestamp(path, a, b, format)
	case was != now:
		d.add(ChangeTimezoneShift, path, everyone, format)
	case a.Zone != b.Zone && a.Zone != "" && b.Zone != "":
		d.add(ChangeTimezoneShift, path, everyone, edit("zone", a.Zone, b.Zone))
	default:
		d.rule(path, "zone", a.Zone, b.Zone)
	}
}

// isoTimestamp compares two written timestamps, of which at least one is iso8601. That format takes all that the others do.
func (d *differ) isoTimestamp(path string, a, b *Field, format string) {
	switch {
	case a.TimeFormat != TimeISO8601:
		d.add(ChangeWidened, path, consumers, format)
	case b.TimeFormat != TimeISO8601:
		d.add(ChangeNarrowed, path, producers, format)
	}
	readsLocal := func(f *Field) bool { return f.TimeFormat == TimeISO8601 || f.TimeFormat == TimeLocal }
	was, now := cmp.Or(a.Zone, "utc"), cmp.Or(b.Zone, "utc")
	if readsLocal(a) && readsLocal(b) && was != now {
		d.add(ChangeTimezoneShift, path, everyone, edit("zone", was, now))
	} else if a.TimeFormat == b.TimeFormat {
		d.setting(ChangeMetadata, path, "zone", out.Text(a.Zone), out.Text(b.Zone))
	}
}

// scale compares the limits on digits after the point. Whole numbers meet any limit.
func (d *differ) scale(path string, a, b *Field) {
	whole := func(f *Field) bool { return f.Types&(TypeNumber|TypeDecimal) == 0 && !f.unixTime() }
	limit := func(f *Field) (most schemaBound) {
		if f.Scale != nil {
			most.number = json.Number(strconv.Itoa(*f.Scale))
		}
		return most
	}
	if !whole(a) && !whole(b) {
		d.bound(path, "scale", limit(a), limit(b), -1)
	}
}

// enumSpellings notes when an enum starts or stops matching every spelling of a decimal or of bytes.
func (d *differ) enumSpellings(path string, a, b *Field) {
	switch {
	case a.Enum == nil || b.Enum == nil || a.Types.encoded() == b.Types.encoded():
	case a.Types.encoded() != 0:
		d.add(ChangeNarrowed, path, producers, "the enum now matches a string only as it is spelled")
	default:
		d.add(ChangeWidened, path, consumers, "the enum now matches every spelling of its values")
	}
}

// rule compares a constraint such as a pattern. One value cannot be ranked as stricter than another, so replacing it
// breaks both producers and consumers.
func (d *differ) rule(path, key, was, now string) {
	switch {
	case was == now:
	case was == "":
		d.add(ChangeNarrowed, path, producers, edit(key, was, now))
	case now == "":
		d.add(ChangeWidened, path, consumers, edit(key, was, now))
	default:
		d.add(ChangeNarrowed, path, everyone, edit(key, was, now))
	}
}

func (d *differ) bound(path, key string, was, now schemaBound, direction int) {
	if was == now || was.exclusive == now.exclusive && was.number != "" && now.number != "" &&
		exactValue(was.number).Cmp(exactValue(now.number)) == 0 {
		return
	}
	text := func(b schemaBound) string {
		if b.exclusive {
			return string(b.number) + " (exclusive)"
		}
		return string(b.number)
	}
	if was.tighter(now, direction) == now {
		d.add(ChangeNarrowed, path, producers, edit(key, text(was), text(now)))
	} else {
		d.add(ChangeWidened, path, consumers, edit(key, text(was), text(now)))
	}
}

func (d *differ) lengths(path string, a, b *Field) {
	bounds := func(f *Field) (least, most schemaBound) {
		if f.MinLength > 0 {
			least.number = json.Number(strconv.Itoa(f.MinLength))
		}
		if f.MaxLength != nil {
			most.number = json.Number(strconv.Itoa(*f.MaxLength))
		}
		return least, most
	}
	leastWas, mostWas := bounds(a)
	leastNow, mostNow := bounds(b)
	if (a.Types.encoded() == TypeBytes) != (b.Types.encoded() == TypeBytes) && (leastWas.number != "" || mostWas.number != "") &&
		(leastNow.number != "" || mostNow.number != "") {
		d.add(ChangeNarrowed, path, everyone, "the lengths count bytes in one version and characters in the other")
		return
	}
	d.bound(path, "min_length", leastWas, leastNow, +1)
	d.bound(path, "max_length", mostWas, mostNow, -1)
}

func (d *differ) enum(path string, was, now []json.RawMessage) {
	switch {
	case was == nil && now == nil:
	case was == nil:
		d.add(ChangeNarrowed, path, producers, "only the values of an enum are allowed now")
	case now == nil:
		d.add(ChangeWidened, path, consumers, "the enum is gone")
	default:
		if lost := notIn(was, now); lost != "" {
			d.add(ChangeNarrowed, path, producers, "the enum lost "+lost)
		}
		if gained := notIn(now, was); gained != "" {
			d.add(ChangeNewValue, path, consumers, "the enum gained "+gained)
		}
	}
}

// notIn lists the values that are missing from others. Numbers are compared by value, so 1.0 equals 1.
func notIn(values, others []json.RawMessage) string {
	id := func(value json.RawMessage) string {
		if number := exactValue(json.Number(value)); number != nil {
			return number.RatString()
		}
		return string(value)
	}
	known := map[string]bool{}
	for _, value := range others {
		known[id(value)] = true
	}
	var missing []string
	for _, value := range values {
		if !known[id(value)] {
			missing = append(missing, string(value))
		}
	}
	if missing == nil {
		return ""
	}
	return text.Quote(strings.Join(missing, ", "))
}

func (d *differ) nulls(path string, a, b *Field) {
	// Only an object's key can be absent. An array item or a map value cannot.
	key := a.Name != "" || strings.HasSuffix(path, `[""]`)
	lost := func(a, b *Field) string {
		null := a.Nullable && !b.Nullable
		absent := key && a.Optional && !b.Optional
		switch {
		case null && absent:
			return "null or absent"
		case null:
			return "null"
		case absent:
			return "absent"
		}
		return ""
	}
	forbidden, allowed := lost(a, b), lost(b, a)
	if forbidden != "" {
		d.add(ChangeNowRequired, path, producers, "may no longer be "+forbidden)
	}
	if allowed != "" {
		d.add(ChangeNowNullable, path, consumers, "may now be "+allowed)
	}
	if forbidden+allowed == "" {
		d.setting(ChangeSLA, path, "max_null", printShare(a.MaxNull), printShare(b.MaxNull))
	}
}

func (d *differ) aliases(path string, a, b *Field) {
	if slices.ContainsFunc(a.Aliases, func(alias string) bool { return alias != b.Name && !slices.Contains(b.Aliases, alias) }) {
		d.add(ChangeNarrowed, path, producers, edit("aliases", strings.Join(a.Aliases, ", "), strings.Join(b.Aliases, ", "))).LostAlias = true
	} else if a.Name == b.Name {
		d.setting(ChangeMetadata, path, "aliases", out.Texts(a.Aliases), out.Texts(b.Aliases))
	}
}

// element compares the rules for an array's items or a map's values. A nil rule allows any value.
func (d *differ) element(path, newPath string, a, b *Field) {
	if a != nil || b != nil {
		d.field(path, newPath, cmp.Or(a, anyValue()), cmp.Or(b, anyValue()))
	}
}
