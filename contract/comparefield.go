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

// field compares a, which is at path, with b, which is at newPath.
func (d *differ) field(path, newPath string, a, b *Field) {
	if d.types(path, a, b) {
		shared := func(types Types) bool { return a.Types&types != 0 && b.Types&types != 0 }
		d.enum(path, a.Enum, b.Enum)
		if shared(numericTypes) || a.unixTime() && b.Types&numericTypes != 0 {
			d.bound(path, "min", schemaBound{a.Min, a.ExclusiveMin}, schemaBound{b.Min, b.ExclusiveMin}, +1)
			d.bound(path, "max", schemaBound{a.Max, a.ExclusiveMax}, schemaBound{b.Max, b.ExclusiveMax}, -1)
		}
		if shared(textTypes) {
			d.rule(path, "pattern", a.Pattern, b.Pattern)
			d.rule(path, "format", a.StringFormat, b.StringFormat)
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
	if a.Description != b.Description {
		d.add(ChangeDescription, path, nobody, "the description was edited")
	}
	d.setting(ChangeMetadata, path, "discovered", out.True(a.Discovered), out.True(b.Discovered))
	d.aliases(path, a, b)
}

const textTypes = TypeString | TypeUUID | TypeDate | TypeTimestamp

// covers reports whether every value of other's types is of one of f's.
func (f *Field) covers(other *Field) bool {
	covered := f.Types
	for _, wider := range [][2]Types{
		{TypeAny, everyType}, {TypeNumber, wholeTypes}, {TypeInteger, wholeTypes}, {TypeInt64, TypeInt32},
		{TypeString, TypeUUID | TypeDate}, {TypeObject, TypeMap}, {TypeMap, TypeObject},
	} {
		if f.Types&wider[0] != 0 {
			covered |= wider[1]
		}
	}
	// A Unix time may have a fraction, so integers do not cover it.
	if other.unixTime() && covered&TypeNumber != 0 || !other.unixTime() && f.Types&TypeString != 0 {
		covered |= TypeTimestamp
	}
	return other.Types&^covered == 0
}

// types reports whether the fields are alike enough to compare their rules.
func (d *differ) types(path string, a, b *Field) bool {
	detail := "was " + typeName(a) + ", now " + typeName(b)
	switch wider, narrower := b.covers(a), a.covers(b); {
	case !wider && !narrower:
		d.add(ChangeType, path, everyone, detail)
		return false
	case !wider:
		d.add(ChangeNarrowed, path, producers, detail)
	case !narrower:
		d.add(ChangeWidened, path, consumers, detail)
	}
	if a.Types&b.Types&TypeTimestamp != 0 {
		d.timestamp(path, a, b)
	}
	return true
}

// typeName has a name for the field of a schema that allows nothing, or only null.
func typeName(f *Field) string { return cmp.Or(f.Types.String(), "no value") }

func (d *differ) timestamp(path string, a, b *Field) {
	was, now := cmp.Or(a.TimeFormat, TimeRFC3339), cmp.Or(b.TimeFormat, TimeRFC3339)
	format := edit("format", string(was), string(now))
	switch {
	case a.unixTime() != b.unixTime():
		d.add(ChangeType, path, everyone, format)
	case was != now && a.unixTime():
		d.add(ChangeScaleShift, path, everyone, format)
	case was != now:
		d.add(ChangeTimezoneShift, path, everyone, format)
	case a.Zone != b.Zone && a.Zone != "" && b.Zone != "":
		d.add(ChangeTimezoneShift, path, everyone, edit("zone", a.Zone, b.Zone))
	default:
		d.rule(path, "zone", a.Zone, b.Zone)
	}
}

// rule compares constraints that have no order: a different one may let in and keep out.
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

// notIn lists the values that others lacks, however either spells a number.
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
	// Only a key can be absent.
	key := a.Name != "" || strings.HasSuffix(path, `[""]`)
	lost := func(a, b *Field) string {
		switch null, absent := a.Nullable && !b.Nullable, key && a.Optional && !b.Optional; {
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

// element compares the rules for items or values, where nil allows anything.
func (d *differ) element(path, newPath string, a, b *Field) {
	if a != nil || b != nil {
		d.field(path, newPath, cmp.Or(a, anyValue()), cmp.Or(b, anyValue()))
	}
}

// otherValues returns the rule that an object promises for undeclared keys, or nil if it
// promises none. An object that declares no field takes any key.
func otherValues(object *Field) *Field {
	if object.Values == nil && !object.Closed && len(object.Fields) == 0 {
		return anyValue()
	}
	return object.Values
}

// refusesMore reports whether b may refuse a value that a takes.
func (d *differ) refusesMore(a, b *Field) bool {
	was, now := *a, *b
	was.Name, was.Aliases, now.Name, now.Aliases = "", nil, "", nil
	trial := differ{before: d.before, after: d.after}
	trial.field("", "", &was, &now)
	// Beyond its fields, a schema may refuse anything.
	return d.after.Schema != nil && !d.after.Schema.Lowered ||
		slices.ContainsFunc(trial.changes, func(c Change) bool { return c.BreaksProducers || c.Unless != "" })
}

// claimsKeys settles whom it breaks that a field takes names which an object left undeclared.
func (d *differ) claimsKeys(change *Change, object, f *Field) {
	if change.BreaksProducers || !slices.ContainsFunc(append([]string{f.Name}, f.Aliases...), func(name string) bool { return !object.hasName(name) }) {
		return
	}
	switch rest, policy := otherValues(object), d.before.Policy.UnknownFields; {
	case rest != nil && (len(f.Aliases) > 0 || d.refusesMore(rest, f)):
		change.BreaksProducers, change.Detail = true, change.Detail+"; until now that key could be "+typeName(rest)
	case rest == nil && policy != UnknownForbid && (!object.Closed || policy == UnknownStrip):
		change.Unless = unlessSent
	}
}

// missesStrippedKeys reports whether a record may fail for the keys that strip takes out of it, as under minProperties.
func (d *differ) missesStrippedKeys() bool {
	return d.after.Policy.UnknownFields == UnknownStrip && d.after.Schema != nil && !d.after.Schema.Lowered
}

func (d *differ) otherKeys(path, newPath string, a, b *Field) {
	switch {
	case !a.Closed && b.Closed:
		d.add(ChangeNarrowed, path, producers, "undeclared keys are now forbidden")
	case a.Closed && !b.Closed:
		opened := d.add(ChangeWidened, path, consumers, "undeclared keys are no longer forbidden")
		if d.before.Policy.UnknownFields == UnknownStrip {
			opened.Unless = unlessUndeclared // They were stripped, and now rules may apply to them.
		}
	case otherValues(a) != nil && otherValues(b) == nil && !b.Closed && d.after.Policy.UnknownFields == UnknownForbid:
		d.add(ChangeNarrowed, path, producers, "its keys were free, and now unknown_fields forbids the undeclared ones")
	case otherValues(a) != nil && otherValues(b) == nil && !b.Closed && d.after.Policy.UnknownFields == UnknownStrip:
		d.add(ChangeRemoved, path, consumers, "its keys were free, and now unknown_fields strips the undeclared ones").BreaksProducers = d.missesStrippedKeys()
	case otherValues(a) == nil && b.Values != nil && !a.Closed && d.before.Policy.UnknownFields == UnknownForbid:
		d.add(ChangeWidened, path, consumers, "unknown_fields forbade its undeclared keys, and now they may be "+typeName(b.Values))
	default:
		d.element(fieldpath.Values(path), fieldpath.Values(newPath), a.Values, b.Values)
	}
}

func (d *differ) keys(path, newPath string, a, b *Field) {
	successors := pairFields(a.Fields, b.Fields)
	var kept []*Field
	inherited := map[*Field]bool{}
	for _, old := range a.Fields {
		at, next := fieldpath.Key(path, old.Name), successors[old]
		if next == nil && old.Discovered && b.hasName(old.Name) {
			d.add(ChangeMetadata, at, nobody, "was discovered, and is now an alias").Unless = unlessSent
			continue
		}
		if next == nil {
			breaks := consumers
			if b.Closed || b.hasName(old.Name) || b.Values != nil && d.refusesMore(old, b.Values) || d.after.Policy.UnknownFields == UnknownForbid || d.missesStrippedKeys() {
				breaks = everyone
			}
			d.add(ChangeRemoved, at, breaks, "was "+typeName(old))
			continue
		}
		to := fieldpath.Key(newPath, next.Name)
		if slices.Contains(next.Aliases, old.Name) {
			renamed := d.add(ChangeRenamed, at, consumers, "now "+to+", to which the old name is rewritten")
			renamed.To = to
			d.claimsKeys(renamed, a, next)
		} else if old.Name != next.Name {
			d.add(ChangeRenamed, at, everyone, "now "+to).To = to
		}
		d.field(at, to, old, next)
		if last := len(d.changes) - 1; old.Name == next.Name && !slices.Equal(old.Aliases, next.Aliases) && last >= 0 {
			d.claimsKeys(&d.changes[last], a, next)
		}
		kept, inherited[next] = append(kept, next), true
	}
	var order []*Field
	for _, f := range b.Fields {
		switch at := fieldpath.Key(newPath, f.Name); {
		case inherited[f]:
			order = append(order, f)
		case f.Optional:
			d.claimsKeys(d.add(ChangeAdded, at, nobody, typeName(f)+", may be absent"), a, f)
		default:
			d.add(ChangeAdded, at, producers, typeName(f)+", required")
		}
	}
	if !slices.Equal(kept, order) {
		d.add(ChangeReordered, path, nobody, "the fields are in another order")
	}
}
