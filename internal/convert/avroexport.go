package convert

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"

	"go.yaml.in/yaml/v3"

	"contractgateway/contract"
	"contractgateway/internal/base/fieldpath"
	out "contractgateway/internal/base/yamlfile/yamlwrite"
)

// decimalPrecision is the most digits that the common SQL engines keep.
const decimalPrecision = 38

// ToAvro returns an Avro schema for the contract's records, which is a union if it has event types.
// The warnings list the rules that it cannot express.
func ToAvro(c *contract.Contract) (string, []contract.Warning, error) {
	document, warnings, err := exportWriter(c, contract.FormatAvro, "Avro", func(e *writerExporter) (string, error) {
		if len(c.Events) == 0 {
			return string(appendJSON(nil, e.avroType("", c.Root))), nil
		}
		union, err := e.avroEvents()
		if err != nil {
			return "", err
		}
		return string(appendJSON(nil, union)), nil
	})
	if err != nil {
		return "", nil, err
	}
	var indented bytes.Buffer
	err = json.Indent(&indented, []byte(document), "", "  ")
	return indented.String() + "\n", warnings, err
}

// avroType converts a field to a type, or to a union with null first.
func (e *writerExporter) avroType(path string, f *contract.Field) *yaml.Node {
	f = cmp.Or(f, &contract.Field{Types: contract.TypeAny, Nullable: true})
	e.warnLostRules(path, f)
	symbols := e.symbols(path, f)
	var branches []*yaml.Node
	if f.Nullable || f.Optional || f.Types == 0 {
		branches = append(branches, out.Quoted("null"))
	}
	var bases []string
	for t := contract.TypeString; t <= contract.TypeBytes; t <<= 1 {
		if f.Types&t == 0 {
			continue
		}
		base, attributes := e.avroBranch(path, t, f, symbols)
		switch {
		case slices.Contains(bases, base):
			e.lose(path, "type", "an Avro union holds only one "+base+", so "+t.String()+" gets no branch of its own")
		case attributes == nil:
			branches = append(branches, out.Quoted(base))
		default:
			typed := pair("type", out.Quoted(base))
			typed.Content = append(typed.Content, attributes.Content...)
			branches = append(branches, typed)
		}
		bases = append(bases, base)
	}
	if len(branches) == 1 {
		return branches[0]
	}
	return list(branches...)
}

var avroPrimitives = map[contract.Types]string{
	contract.TypeString: "string", contract.TypeBoolean: "boolean", contract.TypeInteger: "long", contract.TypeInt32: "int",
	contract.TypeInt64: "long", contract.TypeNumber: "double", contract.TypeBytes: "bytes",
}

// avroBranch returns the Avro type for one of a field's types, and its other attributes, which may be nil.
func (e *writerExporter) avroBranch(path string, t contract.Types, f *contract.Field, symbols []string) (base string, attributes *yaml.Node) {
	logical := func(name string) *yaml.Node { return pair("logicalType", out.Quoted(name)) }
	var m out.Map
	switch {
	case symbols != nil:
		m.Set("name", out.Quoted(e.typeName(path)))
		m.Set("symbols", out.List(symbols, out.Quoted))
		return "enum", m.Node()
	case avroPrimitives[t] != "":
		return avroPrimitives[t], nil
	case t == contract.TypeUUID:
		return "string", logical("uuid")
	case t == contract.TypeDate:
		return "int", logical("date")
	case t == contract.TypeTimestamp && f.TimeFormat == contract.TimeUnixS:
		e.lose(path, "format", "Avro has no timestamp in seconds, so it becomes a plain long")
		return "long", nil
	case t == contract.TypeTimestamp:
		names := map[contract.TimeFormat]string{
			contract.TimeLocal: "local-timestamp-micros", contract.TimeUnixMs: "timestamp-millis", contract.TimeUnixNs: "timestamp-nanos",
		}
		return "long", logical(cmp.Or(names[f.TimeFormat], "timestamp-micros"))
	case t == contract.TypeDecimal && f.Scale == nil:
		return "bytes", logical("big-decimal")
	case t == contract.TypeDecimal:
		m.Set("logicalType", out.Quoted("decimal"))
		m.Set("precision", out.Count(max(decimalPrecision, *f.Scale)))
		m.Set("scale", out.Optional(f.Scale))
		return "bytes", m.Node()
	case t == contract.TypeArray:
		return "array", pair("items", e.avroType(fieldpath.Items(path), f.Items))
	case t == contract.TypeObject && (len(f.Fields) > 0 || path == ""):
		return "record", e.avroRecord(path, f)
	case t == contract.TypeObject || t == contract.TypeMap:
		return "map", pair("values", e.avroType(fieldpath.Values(path), f.Values))
	}
	e.lose(path, "type", "Avro has no type for any value, so it becomes a string")
	return "string", nil
}

func (e *writerExporter) avroRecord(path string, object *contract.Field) *yaml.Node {
	var record out.Map
	record.Set("name", out.Quoted(e.typeName(path)))
	if path == "" {
		record.Set("doc", out.Text(e.description()))
	}
	fields, taken := &yaml.Node{Kind: yaml.SequenceNode}, map[string]bool{}
	for _, f := range object.Fields {
		at := fieldpath.Key(path, f.Name)
		var m out.Map
		m.Set("name", out.Quoted(e.fieldName(at, f.Name, taken, asWritten)))
		m.Set("doc", out.Text(f.Description))
		m.Set("type", e.avroType(at, f))
		if f.Optional {
			m.Set("default", out.JSON([]byte("null")))
		}
		if f.Optional && !f.Nullable {
			e.lose(at, "", "an Avro field cannot be absent, so it becomes nullable")
		}
		if len(f.Aliases) > 0 {
			m.Set("aliases", out.List(f.Aliases, out.Quoted))
		}
		fields.Content = append(fields.Content, m.Node())
	}
	record.Set("fields", fields)
	return record.Node()
}
