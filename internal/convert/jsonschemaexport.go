package convert

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"regexp"
	"slices"
	"strconv"

	"go.yaml.in/yaml/v3"

	"contractgateway/contract"
	"contractgateway/internal/base/fieldpath"
	"contractgateway/internal/base/yamlfile"
	out "contractgateway/internal/base/yamlfile/yamlwrite"
)

const (
	draft2020 = "https://json-schema.org/draft/2020-12/schema"
	// localTime is the pattern for `format: local`, which has no JSON Schema format.
	localTime = `^[0-9]{4}-(0[1-9]|1[0-2])-(0[1-9]|[12][0-9]|3[01])[Tt ]([01][0-9]|2[0-3]):[0-5][0-9]:[0-5][0-9](\.[0-9]+)?$`
	// isoTime is the pattern for `format: iso8601`.
	isoTime = `^[0-9]{4}-(0[1-9]|1[0-2])-(0[1-9]|[12][0-9]|3[01])[Tt ]([01][0-9]|2[0-3]):[0-5][0-9]:([0-5][0-9]|60)(\.[0-9]+)?` +
		`([Zz]|[+-]([01][0-9]|2[0-3])(:?[0-5][0-9])?)?$`
	decimalText = `^-?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][+-]?[0-9]+)?$`
	base64Text  = `^([A-Za-z0-9+/]{4})*([A-Za-z0-9+/]{2}(==)?|[A-Za-z0-9+/]{3}=?)?$`
	// The Unix times, in seconds, at which the years 0000 and 10000 begin.
	firstSecond, endSecond = "-62167219200", "253402300800"
)

// ToJSONSchema returns a schema that accepts the same records as the contract. The
// warnings list the rules that the schema cannot express.
func ToJSONSchema(c *contract.Contract) (string, []contract.Warning, error) {
	if c.Root == nil {
		return "", nil, errors.New(c.File + ": an opaque payload has no JSON Schema; export it as ODCS")
	}
	e, err := newExporter(c)
	if err != nil {
		return "", nil, err
	}
	var document, extension mapping
	document.set("$schema", out.Quoted(draft2020))
	schema := e.printed.Get("schema")
	if c.Format.Binary() {
		schema = nil // The fields stand in for it, and the extension keeps it.
	}
	switch schema.Kind() {
	case yamlfile.KindAbsent:
		document.set("title", out.Quoted(c.Topic))
		root := e.schema("", c.Root)
		if len(c.Events) > 0 {
			root = e.eventSchemas()
		}
		root.set("description", out.Text(c.Description))
		for _, key := range root.keys {
			document.set(key, root.values[key])
		}
	case yamlfile.KindBool:
		document.set("allOf", list(copied(schema)))
	default:
		document.overlay(schema)
	}
	if c.Format.Binary() {
		extension.overlay(e.printed)
	} else {
		extension.overlay(e.printed, "schema")
	}
	if c.Schema == nil && extension.values["fields"] == nil {
		extension.set("fields", new(mapping).node()) // The key tells an import that the schema was made from the contract.
	}
	document.set(schemaExtension, extension.node())
	e.warnNotInSchema()

	var text bytes.Buffer
	if err := json.Indent(&text, appendJSON(nil, document.node()), "", "  "); err != nil {
		return "", nil, err
	}
	return text.String() + "\n", e.sorted(), nil
}

func (e *exporter) warnNotInSchema() {
	e.warnBeyondFields("a JSON Schema cannot say ", "", notInSchemas...)
	keepsSchema := e.c.Schema != nil && !e.c.Format.Binary()
	if keepsSchema && !e.c.EventsFromSchema {
		e.warn(e.source.Get("events"), "the event types are not in the JSON Schema, so it allows undeclared ones")
	}
	for _, setting := range e.source.Get("policy").Entries() {
		if setting.Key().Text() != "unknown_fields" || !e.saysUnknownFields() {
			e.warn(setting, "the policy "+setting.Key().Shown()+" is not in the JSON Schema")
		}
	}
	if keepsSchema {
		e.warnBeyondFields("what ", " lists is not in the JSON Schema", "discovered", "null_values")
	}
	for _, one := range e.byEvent() {
		e.warnOfFields(one)
	}
}

func (e *exporter) warnOfFields(c *contract.Contract) {
	c.Root.Walk(func(path string, f *contract.Field) {
		if f.MaxNull != nil {
			e.warnOption(path, "max_null", "a JSON Schema cannot limit the rate of nulls, so it allows any")
		}
		if len(f.Aliases) > 0 {
			e.warnOption(path, "aliases", "a JSON Schema cannot rename a key, so it takes an alias for an undeclared one")
		}
		if f.TimeFormat == contract.TimeLocal {
			e.warnOption(path, "format", "a local time becomes a pattern, which lets 30 February pass")
		}
		if f.TimeFormat == contract.TimeISO8601 {
			e.warnOption(path, "format", "an ISO 8601 time becomes a pattern, which lets 30 February pass")
		}
		if f.Types&contract.TypeDecimal != 0 && (f.Min != "" || f.Max != "" || f.Scale != nil) {
			e.warnOption(path, "type", "a JSON Schema applies bounds and a scale to numbers, but not to a decimal in a string")
		}
		if f.Types&(contract.TypeDecimal|contract.TypeBytes) != 0 && f.Enum != nil {
			e.warnOption(path, "enum", "a JSON Schema takes the values of this enum only as they are spelled here")
		}
		if countsBytes(f) && (f.MinLength > 0 || f.MaxLength != nil) {
			e.warnOption(path, "type", "a JSON Schema counts characters of base64, so up to two bytes too few or too many may pass")
		}
		if c.Schema == nil {
			e.checkPattern(path, f)
		}
	})
}

func (e *exporter) saysUnknownFields() bool {
	policy := e.c.Policy.UnknownFields
	return policy == contract.UnknownAllow || policy == contract.UnknownForbid && (e.c.Schema == nil || e.c.Format.Binary())
}

// schema converts a field. Each of the field's types becomes a branch. Options such as min go
// beside the branches, because in both languages an option applies only to values of its own type.
func (e *exporter) schema(path string, f *contract.Field) *mapping {
	var branches []*mapping
	for t := contract.TypeString; t <= contract.TypeBytes; t <<= 1 {
		if f.Types&t != 0 {
			branches = append(branches, typeSchemas(t, f)...)
		}
	}
	if f.Nullable {
		branches = append(branches, ofType("null"))
	}
	m := union(branches)
	if branches == nil {
		m = new(mapping)
		m.set("allOf", list(out.Plain("false")))
	}
	m.set("description", out.Text(f.Description))
	if len(f.Enum) == 1 && path == e.c.EventType.Field && path != "" {
		m.set("const", out.JSON(f.Enum[0]))
	} else if f.Enum != nil {
		values := out.List(f.Enum, out.JSON)
		if f.Nullable {
			values.Content = append(values.Content, out.Plain("null"))
		}
		m.set("enum", values)
	}
	tighten := func(key string, bound json.Number, inward int) {
		typeBound := cmp.Or(m.values[key], &yaml.Node{}).Value
		m.set(key, out.Plain(tighter(string(bound), typeBound, inward)))
	}
	least, most := boundKeywords(f)
	tighten(least, f.Min, +1)
	tighten(most, f.Max, -1)
	if f.StringFormat != "" {
		m.set("format", out.Quoted(f.StringFormat))
	}
	if f.Pattern != "" {
		m.set("pattern", out.Quoted(f.Pattern))
	}
	if f.Scale != nil {
		m.set("multipleOf", out.Plain(out.Decimal(exact("1e-"+strconv.Itoa(*f.Scale)))))
	}
	if countsBytes(f) {
		m.set("minLength", out.Count(base64.RawStdEncoding.EncodedLen(f.MinLength)))
		if f.MaxLength != nil {
			m.set("maxLength", out.Optional(new(base64.StdEncoding.EncodedLen(*f.MaxLength))))
		}
	} else if f.Types&(contract.TypeString|contract.TypeUUID|contract.TypeDate|contract.TypeTimestamp|contract.TypeDecimal) != 0 {
		m.set("minLength", out.Count(f.MinLength))
		m.set("maxLength", out.Optional(f.MaxLength))
	}
	if f.Types&contract.TypeArray != 0 {
		m.set("minItems", out.Count(f.MinLength))
		m.set("maxItems", out.Optional(f.MaxLength))
	}
	if f.Items != nil {
		m.set("items", e.schema(fieldpath.Items(path), f.Items).node())
	}
	if f.Values != nil {
		m.set("additionalProperties", e.schema(fieldpath.Values(path), f.Values).node())
	}
	var properties out.Map
	var required []string
	for _, child := range f.Fields {
		properties.Set(child.Name, e.schema(fieldpath.Key(path, child.Name), child).node())
		if !child.Optional {
			required = append(required, child.Name)
		}
	}
	m.set("properties", properties.Node())
	m.set("required", out.Texts(required))
	if f.Closed || f.Values == nil && len(f.Fields) > 0 && e.c.Policy.UnknownFields == contract.UnknownForbid {
		m.set("additionalProperties", out.Plain("false"))
	}
	return withNullValues(m, f)
}

// boundKeywords returns the keywords for a field's min and max, which JSON Schema and ODCS share.
func boundKeywords(f *contract.Field) (least, most string) {
	least, most = "minimum", "maximum"
	if f.ExclusiveMin {
		least = "exclusiveMinimum"
	}
	if f.ExclusiveMax {
		most = "exclusiveMaximum"
	}
	return least, most
}

func countsBytes(f *contract.Field) bool {
	return f.Types&(contract.TypeBytes|contract.TypeString) == contract.TypeBytes
}

func ofType(name string) *mapping {
	var m mapping
	m.set("type", out.Quoted(name))
	return &m
}

// union merges branches into one schema with a list of types. If two branches have
// the same JSON type, it uses anyOf.
func union(branches []*mapping) *mapping {
	merged := ofType("")
	var names []*yaml.Node
	var kinds []string
	for _, branch := range branches {
		name := branch.values["type"]
		kind := name.Value
		if kind == "integer" {
			kind = "number"
		}
		if slices.Contains(kinds, kind) {
			var m mapping
			m.set("anyOf", out.List(branches, (*mapping).node))
			return &m
		}
		names, kinds = append(names, name), append(kinds, kind)
		for _, key := range branch.keys {
			merged.set(key, branch.values[key])
		}
	}
	if len(names) > 1 {
		merged.set("type", list(names...))
	}
	return merged
}

func typeSchemas(t contract.Types, f *contract.Field) []*mapping {
	m := ofType("string")
	switch t {
	case contract.TypeAny:
		return []*mapping{m, ofType("number"), ofType("boolean"), ofType("object"), ofType("array")}
	case contract.TypeDecimal:
		m.set("pattern", out.Quoted(decimalText))
		return []*mapping{ofType("number"), m}
	case contract.TypeBytes:
		m.set("contentEncoding", out.Quoted("base64"))
		m.set("pattern", out.Quoted(base64Text))
	case contract.TypeMap:
		m = ofType("object")
	case contract.TypeUUID, contract.TypeDate:
		m.set("format", out.Quoted(t.String()))
	case contract.TypeInt32, contract.TypeInt64:
		bits, _ := strconv.Atoi(t.String()[len("int"):])
		least, most := integerRange(bits, true)
		m = ofType("integer")
		m.set("minimum", out.Plain(least.RatString()))
		m.set("maximum", out.Plain(most.RatString()))
	case contract.TypeTimestamp:
		m = timestampSchema(f)
	default:
		m = ofType(t.String())
	}
	return []*mapping{m}
}

func timestampSchema(f *contract.Field) *mapping {
	m := ofType("string")
	switch f.TimeFormat {
	case contract.TimeLocal:
		m.set("pattern", out.Quoted(localTime))
	case contract.TimeISO8601:
		m.set("pattern", out.Quoted(isoTime))
	case "", contract.TimeRFC3339:
		m.set("format", out.Quoted("date-time"))
		if f.Zone == "utc" {
			m.set("pattern", out.Quoted(`([Zz]|[+-]00:00)$`))
		} else if f.Zone != "" {
			m.set("pattern", out.Quoted(regexp.QuoteMeta(f.Zone)+"$"))
		}
	default:
		zeros := map[contract.TimeFormat]string{contract.TimeUnixMs: "000", contract.TimeUnixUs: "000000", contract.TimeUnixNs: "000000000"}[f.TimeFormat]
		m = ofType("number")
		m.set("minimum", out.Plain(firstSecond+zeros))
		m.set("exclusiveMaximum", out.Plain(endSecond+zeros))
	}
	return m
}
