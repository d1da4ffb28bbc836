package contract

import (
	"math"
	"slices"
	"strings"

	"contractgateway/internal/base/text"
	"contractgateway/internal/base/yamlfile"
)

const (
	wholeTypes   = TypeInteger | TypeInt32 | TypeInt64
	numericTypes = wholeTypes | TypeNumber | TypeDecimal
	everyType    = TypeBytes<<1 - 1
)

// fieldOptions lists each key of a field and the types that it can apply to.
var fieldOptions = []struct {
	key   string
	types Types
}{
	{"type", everyType},
	{"nullable", everyType},
	{"max_null", everyType},
	{"null_values", everyType},
	{"enum", everyType &^ (TypeObject | TypeArray | TypeMap)},
	{"min", numericTypes},
	{"max", numericTypes},
	{"scale", TypeDecimal},
	{"min_length", TypeString | TypeBytes | TypeArray},
	{"max_length", TypeString | TypeBytes | TypeArray},
	{"pattern", TypeString | TypeUUID},
	{"format", TypeTimestamp | TypeString},
	{"zone", TypeTimestamp},
	{"fields", TypeObject},
	{"items", TypeArray},
	{"values", TypeMap},
	{"description", everyType},
	{"aliases", everyType},
	{"discovered", everyType},
}

// foreignTypes maps the type names of other schema languages to ours.
var foreignTypes = map[string]Types{
	"str": TypeString, "text": TypeString, "varchar": TypeString, "bool": TypeBoolean,
	"int": TypeInteger, "long": TypeInt64, "bigint": TypeInt64,
	"float": TypeNumber, "double": TypeNumber, "numeric": TypeDecimal, "binary": TypeBytes, "base64": TypeBytes,
	"datetime": TypeTimestamp, "date-time": TypeTimestamp,
	"record": TypeObject, "struct": TypeObject, "list": TypeArray, "dict": TypeMap,
}

func (r *reader) readFields(n *yamlfile.Node) []*Field {
	if n.Kind() == yamlfile.KindNull {
		n.Fail("`fields` is empty", "indent the fields under it, as in `order_id: uuid`")
	}
	entries := n.Entries()
	var fields []*Field
	names := map[string]bool{}
	for _, entry := range entries {
		f := r.readField(entry)
		f.Name = entry.Key().Text()
		fields = append(fields, f)
		names[f.Name] = true
	}
	for _, entry := range entries {
		for _, alias := range entry.Get("aliases").List() {
			if names[alias.Name()] {
				alias.Fail("the alias "+alias.Shown()+" already names a field of this object", "remove one of them")
			}
			names[alias.Name()] = true
		}
	}
	return fields
}

// readField reads a type, a list of types, or a mapping of a type and options. Its options replace those of a named type.
func (r *reader) readField(own *yamlfile.Node) *Field {
	defer func(open int) { r.types.open = r.types.open[:open] }(len(r.types.open))
	n := r.types.expand(own)
	if n == nil || !hasOptions(n) {
		return &Field{}
	}
	f := &Field{Types: r.readTypes(typeOf(n[len(n)-1]))}
	for _, option := range fieldOptions {
		value := n.Get(option.key)
		if f.Types != 0 && f.Types&option.types == 0 {
			value.Key().Fail("`"+option.key+"` does not apply to "+f.Types.String(),
				"remove it, or make the type "+option.types.String())
		}
	}
	f.Description = n.Get("description").Text()
	if aliases := n.Get("aliases"); aliases != nil {
		f.Aliases = append([]string{}, aliases.Texts()...)
		r.refuseAliases(aliases)
	}
	f.Discovered = n.Get("discovered").Bool()
	f.Pattern = readPattern(n.Get("pattern"))
	f.readNulls(n)
	f.readNullValues(n.Get("null_values"))
	f.readBounds(n)
	f.readScale(n.Get("scale"))
	f.readLengths(n)
	f.readFormat(n)
	f.readEnum(n.Get("enum"))

	f.Fields = r.readFields(n.Get("fields"))
	f.Items, f.Values = r.readElement(n.Get("items")), r.readElement(n.Get("values"))
	return withOpenValues(f)
}

// hasOptions checks that each of a field's mappings has a type and only known options.
func hasOptions(layers fieldText) bool {
	keys := make([]string, len(fieldOptions))
	for i, option := range fieldOptions {
		keys[i] = option.key
	}
	for _, n := range layers {
		switch {
		case n.Kind() != yamlfile.KindMap:
		case !hasAny(n, keys...) && n.Misspelt("type") == nil:
			n.Require("type", "write `type: object` and put nested fields under `fields`")
			return false
		default:
			n.Only(keys...).Require("type", "add one, such as `type: string`")
		}
	}
	return true
}

// withOpenValues makes a map without `values` accept any value.
func withOpenValues(f *Field) *Field {
	if f.Types&TypeMap != 0 && f.Values == nil {
		f.Values = anyValue()
	}
	return f
}

func anyValue() *Field { return &Field{Types: TypeAny, Nullable: true, Optional: true} }

func (r *reader) readElement(n *yamlfile.Node) *Field {
	if n == nil {
		return nil
	}
	n.Get("aliases").Key().Fail("only a named field can have `aliases`", "remove them")
	return r.readField(n)
}

func (r *reader) readTypes(n *yamlfile.Node) Types {
	if len(n.List()) == 0 {
		n.Fail("the type is missing", "name one, such as `string`")
	}
	var types Types
	for _, item := range n.List() {
		types |= r.readType(item)
	}
	switch {
	case types&TypeAny != 0 && types != TypeAny:
		n.Fail("`any` already covers the other types", "keep `any` or the others")
	case types.encoded() == TypeDecimal|TypeBytes:
		n.Fail("`decimal` and `bytes` cannot be told apart in a record", "keep one, or add `string`")
	case types&TypeObject != 0 && types&TypeMap != 0:
		n.Fail("`object` and `map` cannot be told apart in a record", "keep one")
	}
	return types
}

func (r *reader) readType(n *yamlfile.Node) Types {
	if n.Kind() == yamlfile.KindNull || n.Text() == "null" {
		n.Fail("`null` is not a type", "set `nullable: true` or `max_null` on the field")
		return 0
	}
	if r.types.definitions[n.Text()] != nil {
		n.Fail("the named type "+n.Shown()+" cannot be one of several types", "name it alone, or define a type that lists them all")
		return 0
	}
	name := strings.ToLower(n.Text())
	if bit := slices.Index(typeNames, name); bit >= 0 {
		return 1 << bit
	}
	if ours, known := foreignTypes[name]; known {
		name = ours.String()
	}
	n.Fail("unknown type "+n.Shown(), text.Suggest(name, slices.Concat(typeNames, r.types.names)))
	return 0
}

func (f *Field) readNulls(n fieldText) {
	nullable, limit := n.Get("nullable"), n.Get("max_null")
	f.Nullable = nullable.Bool()
	if limit != nil {
		if !f.Nullable {
			nullable.Fail("`nullable: false` forbids the nulls that `max_null` allows", "keep one")
		}
		f.Nullable, f.MaxNull = true, new(limit.Share())
	}
	f.Optional = f.Nullable
}

func (f *Field) readLengths(n fieldText) {
	f.MinLength = n.Get("min_length").Int(0, math.MaxInt32)
	if most := n.Get("max_length"); most != nil {
		f.MaxLength = new(most.Int(0, math.MaxInt32))
		if *f.MaxLength < f.MinLength {
			most.Fail("`max_length` is below `min_length`, so no value can pass", "swap or correct them")
		}
	}
}
