package contract

import (
	"encoding/json"
	"slices"
	"strings"
	"unicode/utf8"

	"contractgateway/internal/base/text"
	"contractgateway/internal/format/jsonschema"
	"contractgateway/internal/format/pattern"
)

// nullValues compares what becomes of each value that either field counts as missing.
func (d *differ) nullValues(path string, a, b *Field) {
	type outcome struct {
		kind   ChangeKind
		breaks affected
		detail string
	}
	var order []outcome
	values := map[outcome][]string{}
	for _, value := range slices.Concat(a.NullValues, b.NullValues) {
		listed := func(f *Field) bool { return notIn([]json.RawMessage{value}, f.NullValues) == "" }
		was, now := listed(a), listed(b)
		var o outcome
		switch {
		case was && now && (a.MayBeNull() == b.MayBeNull() || a.Nullable != b.Nullable || a.Optional != b.Optional):
			continue
		case now && !b.MayBeNull():
			o = outcome{ChangeNarrowed, producers, "may no longer be %s, which counts as missing"}
		case was && !a.MayBeNull():
			o = outcome{ChangeWidened, consumers, "may now be %s"}
		case now && d.before.surelyAccepts(a, value):
			o = outcome{ChangeSLA, nobody, "%s now counts as missing"}
		case now:
			o = outcome{ChangeWidened, consumers, "may now be %s, which counts as missing"}
		case d.after.surelyAccepts(b, value):
			o = outcome{ChangeSLA, nobody, "%s no longer counts as missing"}
		default:
			o = outcome{ChangeNarrowed, producers, "%s no longer counts as missing, so it must meet the field's rules"}
		}
		if values[o] == nil {
			order = append(order, o)
		}
		if !slices.Contains(values[o], string(value)) {
			values[o] = append(values[o], string(value))
		}
	}
	for _, o := range order {
		change := d.add(o.kind, path, o.breaks, strings.Replace(o.detail, "%s", text.Quote(strings.Join(values[o], ", ")), 1))
		change.Key = "null_values"
		change.unlessIf(!change.BreaksProducers && b.MaxNull != nil && d.after.Policy.OnNullBreach == ReactionEnforce, unlessBreached)
	}
}

// surelyAccepts reports whether a string or a number is known to pass the rules of f, which is one of c's fields.
func (c *Contract) surelyAccepts(f *Field, value json.RawMessage) bool {
	if c.Schema != nil && !c.Schema.Lowered || f.Enum != nil && notIn([]json.RawMessage{value}, f.Enum) != "" {
		return false
	}
	var word string
	if json.Unmarshal(value, &word) != nil {
		number := exactValue(json.Number(value))
		return number != nil && !f.unixTime() && !f.ExclusiveMin && !f.ExclusiveMax && f.holdsNumber(number) && f.allowsNumber(number)
	}
	compiled, err := pattern.Compile(f.Pattern)
	length, steps := utf8.RuneCountInString(word), pattern.NewBudget(len(word))
	inFormat := jsonschema.Format(f.StringFormat)
	return f.Types&(TypeString|TypeAny) != 0 && length >= f.MinLength && (f.MaxLength == nil || length <= *f.MaxLength) &&
		err == nil && compiled.MatchString(word, &steps) && (inFormat == nil || inFormat([]byte(word)))
}
