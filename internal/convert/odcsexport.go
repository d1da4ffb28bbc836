package convert

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"contractgateway/contract"
	"contractgateway/internal/base/fieldpath"
	"contractgateway/internal/base/yamlfile"
	out "contractgateway/internal/base/yamlfile/yamlwrite"
)

const onlyInExtension = " is kept under `customProperties`, which other tools do not enforce"

// ToODCS returns a contract as ODCS v3.1.0. The warnings list the rules that are
// stored only in the gateway's custom property, which other tools ignore.
func ToODCS(c *contract.Contract) (string, []contract.Warning, error) {
	e, err := newExporter(c)
	if err != nil {
		return "", nil, err
	}
	var object, extension mapping
	object.set("name", out.Quoted(c.Topic))
	object.set("physicalName", out.Quoted(c.Topic))
	object.set("physicalType", out.Plain("topic"))
	object.set("logicalType", out.Plain("object"))
	err = e.describe(&object, c.Root, c.Schema)
	if err != nil {
		return "", nil, err
	}
	object.set("quality", e.qualityRules(e.printed.Get("rules")))
	extension.overlay(e.printed, "topic", "version", "owner", "description", "fields", "freshness", "rules")
	var events []*yaml.Node
	if c.Schema == nil {
		extension.set("events", nil)
		events, err = e.eventObjects()
	}
	if err != nil {
		return "", nil, err
	}
	e.warnBeyondFields("", onlyInExtension, "envelope", "key", "headers")
	e.warnBeyondFields("each of the ", " becomes a custom quality rule, which other tools do not run", "rules")
	e.warn(cmp.Or(e.source.Get("event_type"), e.source.Get("events")), "ODCS has no event types, so what tells them apart"+onlyInExtension)
	for _, event := range e.source.Get("events").Entries() {
		for _, key := range []string{"freshness", "max_null", "null_values", "aliases"} {
			if key == "freshness" || c.Schema != nil {
				e.warn(event.Get(key), "an event's `"+key+"`"+onlyInExtension)
			}
		}
	}
	for _, setting := range e.source.Get("policy").Entries() {
		e.warn(setting, "the policy "+setting.Key().Shown()+onlyInExtension)
	}
	levels, rest := e.serviceLevels()
	extension.set("freshness", rest)
	object.set("customProperties", extensionProperty(&extension))

	var document out.Map
	document.Set("apiVersion", out.Plain("v3.1.0"))
	document.Set("kind", out.Plain("DataContract"))
	document.Set("id", out.Quoted(c.Topic))
	document.Set("name", out.Quoted(c.Topic))
	document.Set("version", out.Quoted(fmt.Sprintf("%d.%d.%d", c.Version.Major, c.Version.Minor, c.Version.Patch)))
	document.Set("status", out.Plain("active"))
	document.Set("description", pair("purpose", out.Text(c.Description)))
	document.Set("team", pair("name", out.Quoted(c.Owner)))
	document.Set("schema", list(append([]*yaml.Node{object.node()}, events...)...))
	document.Set("slaProperties", list(append(levels, endOfLife(c.Sunset)...)...))
	return out.Encode(portableNumbers(document.Node())), e.sorted(), nil
}

// describe gives an object the properties for root, which is nil for an opaque payload. schema may be nil too.
func (e *exporter) describe(object *mapping, root *contract.Field, schema *contract.Schema) error {
	if root == nil {
		return nil
	}
	tree, err := yamlfile.Parse(e.c.File, []byte(contract.Print(&contract.Contract{Root: root}, nil)))
	if err != nil {
		return err
	}
	object.set("properties", e.properties("", root, tree.Root))
	e.warnSchemaRules("", root)
	if schema != nil && (!schema.Lowered || root.Types != contract.TypeObject) {
		e.warn(cmp.Or(e.eventNode(), e.source).Get("schema"), "`properties` holds only a part of the schema; the whole"+onlyInExtension)
	}
	return nil
}

func extensionProperty(keys *mapping) *yaml.Node {
	if keys.nodeOrNil() == nil {
		return nil
	}
	var m out.Map
	m.Set("property", out.Plain(odcsExtension))
	m.Set("value", keys.node())
	return list(m.Node())
}

var scientific = regexp.MustCompile(`^(-?\d+)(\.\d+)?[eE]([-+])?(\d+)$`)

// portableNumbers rewrites numbers such as 1e6 as 1.0e+6, because YAML 1.1 parsers read 1e6 as a string.
func portableNumbers(n *yaml.Node) *yaml.Node {
	parts := scientific.FindStringSubmatch(n.Value)
	if parts != nil && n.Tag != "!!str" {
		n.Tag, n.Value = "", parts[1]+cmp.Or(parts[2], ".0")+"e"+cmp.Or(parts[3], "+")+parts[4]
	}
	for _, child := range n.Content {
		portableNumbers(child)
	}
	return n
}

func (e *exporter) properties(path string, parent *contract.Field, printed *yamlfile.Node) *yaml.Node {
	var properties []*yaml.Node
	for i, child := range printed.Get("fields").Entries() {
		f := parent.Fields[i]
		properties = append(properties, e.property(fieldpath.Key(path, f.Name), out.Quoted(f.Name), f, child))
	}
	return list(properties...)
}

func (e *exporter) property(path string, name *yaml.Node, f *contract.Field, printed *yamlfile.Node) *yaml.Node {
	logical, options, carried := logicalType(f)
	var m mapping
	m.set("name", name)
	m.set("description", out.Text(f.Description))
	m.set("logicalType", out.Plain(logical))
	m.set("logicalTypeOptions", options.nodeOrNil())
	m.set("required", out.True(!f.Nullable && !f.Optional))
	var rules []*yaml.Node
	if f.MaxNull != nil || f.NullValues != nil && !f.MayBeNull() {
		rules, carried = append(rules, missingRule(f)), append(carried, "null_values")
	}
	if f.Enum != nil {
		var rule out.Map
		rule.Set("metric", out.Plain("invalidValues"))
		rule.Set("arguments", pair("validValues", out.List(f.Enum, out.JSON)))
		rule.Set("mustBe", out.Plain("0"))
		rules = append(rules, rule.Node())
	}
	m.set("quality", list(rules...))
	if f.Types == contract.TypeObject {
		m.set("properties", e.properties(path, f, printed))
	} else if f.Types == contract.TypeArray && f.Items != nil {
		m.set("items", e.property(fieldpath.Items(path), nil, f.Items, printed.Get("items")))
	}
	e.checkPattern(path, f)
	e.warnSchemaRules(path, f)

	var extension mapping
	carried = append(carried, "description", "nullable", "max_null", "enum")
	if printed.Kind() == yamlfile.KindMap {
		extension.overlay(printed, carried...)
	} else if !slices.Contains(carried, "type") {
		extension.set("type", copied(printed))
	}
	keys := slices.DeleteFunc(slices.Clone(extension.keys), func(key string) bool { return key == "discovered" })
	if len(keys) > 0 {
		e.warnOption(path, keys[0], "what ODCS cannot say (`"+strings.Join(keys, "`, `")+"`)"+onlyInExtension)
	}
	if e.c.Schema == nil && (e.event == "" || e.c.Event(e.event).Schema == nil) {
		m.set("customProperties", extensionProperty(&extension))
	}
	return m.node()
}

// missingRule returns the quality rule for a field's null SLA, or the one that forbids its null values.
func missingRule(f *contract.Field) *yaml.Node {
	var rule out.Map
	if f.NullValues == nil {
		rule.Set("metric", out.Plain("nullValues"))
	} else {
		rule.Set("metric", out.Plain("missingValues"))
		rule.Set("arguments", pair("missingValues", out.List(append([]json.RawMessage{[]byte("null")}, f.NullValues...), out.JSON)))
	}
	if f.MaxNull == nil {
		rule.Set("mustBe", out.Plain("0"))
		return rule.Node()
	}
	rule.Set("mustBeLessOrEqualTo", out.Plain(strings.TrimSuffix(out.Percent(*f.MaxNull), "%")))
	rule.Set("unit", out.Plain("percent"))
	return rule.Node()
}

// warnSchemaRules warns about a field's rules that only a JSON Schema can express.
func (e *exporter) warnSchemaRules(path string, f *contract.Field) {
	name := cmp.Or(path, "the record")
	if f.Closed || f.Values != nil && f.Types == contract.TypeObject {
		e.warnOption(name, "", "the rule for undeclared keys"+onlyInExtension)
	}
	if f.Nullable != f.Optional && f.Name != "" {
		e.warnOption(name, "", "the difference between null and absent"+onlyInExtension)
	}
}

// logicalType returns a field's ODCS type and options. carried lists the contract keys that those two express.
func logicalType(f *contract.Field) (logical string, options *mapping, carried []string) {
	options, carried = &mapping{}, []string{"type"}
	lengths := func(least, most string) {
		options.set(least, out.Count(f.MinLength))
		options.set(most, out.Optional(f.MaxLength))
		carried = append(carried, "min_length", "max_length")
	}
	switch f.Types {
	case contract.TypeAny:
		return "", options, carried
	case contract.TypeBoolean, contract.TypeObject:
		return f.Types.String(), options, append(carried, "fields")
	case contract.TypeArray:
		lengths("minItems", "maxItems")
		return "array", options, append(carried, "items")
	case contract.TypeString, contract.TypeUUID:
		options.set("format", out.Text(f.StringFormat))
		if f.Types == contract.TypeUUID {
			options.set("format", out.Plain("uuid"))
		}
		options.set("pattern", out.Text(f.Pattern))
		lengths("minLength", "maxLength")
		return "string", options, append(carried, "pattern", "format")
	case contract.TypeBytes:
		options.set("format", out.Plain("byte"))
		return "string", options, carried
	case contract.TypeDecimal:
		options.set("minimum", out.Plain(f.Min))
		options.set("maximum", out.Plain(f.Max))
		return "number", options, []string{"min", "max"}
	case contract.TypeNumber, contract.TypeInteger, contract.TypeInt32, contract.TypeInt64:
		logical = "integer"
		if f.Types == contract.TypeNumber {
			logical = "number"
		} else if f.Types != contract.TypeInteger {
			options.set("format", out.Plain("i"+strings.TrimPrefix(f.Types.String(), "int")))
		}
		least, most := boundKeywords(f)
		options.set(least, out.Plain(f.Min))
		options.set(most, out.Plain(f.Max))
		return logical, options, append(carried, "min", "max")
	case contract.TypeDate:
		return "date", options, carried
	case contract.TypeMap:
		return "object", options, nil
	case contract.TypeTimestamp:
		switch f.TimeFormat {
		case "", contract.TimeRFC3339:
			options.set("timezone", out.Plain("true"))
			return "timestamp", options, append(carried, "format")
		case contract.TimeISO8601:
			return "timestamp", options, carried
		case contract.TimeLocal:
			options.set("timezone", out.Plain("false"))
			options.set("defaultTimezone", out.Text(f.Zone))
			if f.Zone == "utc" {
				options.set("defaultTimezone", out.Plain("Etc/UTC"))
			}
			return "timestamp", options, append(carried, "format", "zone")
		}
		return "number", options, nil
	}
	return "", options, nil
}
