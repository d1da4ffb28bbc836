package convert

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"contractgateway/contract"
	"contractgateway/internal/base/fieldpath"
)

// ToProtobuf returns a .proto file for the contract's records, with a message for each event type. The warnings list
// the rules that it cannot express.
func ToProtobuf(c *contract.Contract) (string, []contract.Warning, error) {
	return exportWriter(c, contract.FormatProtobuf, "Protobuf", func(e *writerExporter) (string, error) {
		header := "syntax = \"proto3\";\n"
		if len(c.Events) > 0 {
			shared, err := e.sharedProto()
			if shared != "" || err != nil {
				return shared, err
			}
			namespace := e.nameEvents()
			if namespace != "" {
				header += "package " + namespace + ";\n"
			}
		}
		p := protoExporter{writerExporter: e, imports: map[string]bool{}}
		for _, one := range e.byEvent() {
			p.record(one.Root)
		}
		for _, file := range slices.Sorted(maps.Keys(p.imports)) {
			header += fmt.Sprintf("import %q;\n", file)
		}
		return header + "\n" + strings.Join(p.messages, "\n"), nil
	})
}

// record declares the message for a whole record.
func (p *protoExporter) record(root *contract.Field) {
	if root.Types != contract.TypeObject {
		p.lose("", "", "a Protobuf record is a message, so the value becomes its field `value`")
		value := *root
		value.Name = "value"
		root = &contract.Field{Fields: []*contract.Field{&value}}
	} else {
		p.warnLostRules("", root)
	}
	at := len(p.messages)
	p.message("", root)
	p.messages[at] = comment("", p.description()) + p.messages[at]
}

// protoExporter declares every message at the top level, with the record's first, where Confluent's framing is shortest.
type protoExporter struct {
	*writerExporter
	imports  map[string]bool
	messages []string
}

// Protobuf keeps the field numbers from 19000 to 19999 for itself.
const firstReserved, reservedNumbers = 19_000, 1000

func (p *protoExporter) message(path string, object *contract.Field) (name string) {
	name = p.typeName(path)
	at := len(p.messages)
	p.messages = append(p.messages, "")
	var body strings.Builder
	taken := map[string]bool{}
	for i, f := range object.Fields {
		child, number := fieldpath.Key(path, f.Name), i+1
		if number >= firstReserved {
			number += reservedNumbers
		}
		if len(f.Aliases) > 0 {
			p.lose(child, "aliases", "Protobuf has no aliases")
		}
		fmt.Fprintf(&body, "%s  %s %s = %d;\n", comment("  ", f.Description), p.declaration(child, f), p.fieldName(child, f.Name, taken, foldProto), number)
	}
	p.messages[at] = "message " + name + " {\n" + body.String() + "}\n"
	return name
}

// foldProto drops what proto3 ignores when it checks that names are distinct.
func foldProto(name string) string { return strings.ToLower(strings.ReplaceAll(name, "_", "")) }

func comment(indent, text string) string {
	var lines strings.Builder
	for line := range strings.Lines(strings.ReplaceAll(text, "\x00", "")) {
		lines.WriteString(strings.TrimRight(indent+"// "+line, " \r\n") + "\n")
	}
	return lines.String()
}

// declaration returns a field's label and type.
func (p *protoExporter) declaration(path string, f *contract.Field) string {
	nullable := f.Nullable || f.Optional
	isMap := f.Types == contract.TypeMap || f.Types == contract.TypeObject && len(f.Fields) == 0 && f.Values != nil
	if !isMap && f.Types != contract.TypeArray {
		name := p.single(path, f)
		if nullable {
			return "optional " + strings.TrimPrefix(name, ".")
		}
		if strings.HasPrefix(name, ".") {
			p.lose(path, "", "proto3 cannot require a message, so it may be unset")
		}
		return strings.TrimPrefix(name, ".")
	}
	p.warnLostRules(path, f)
	if nullable {
		p.lose(path, "nullable", "a Protobuf list or map is never null, so null becomes empty")
	}
	if isMap {
		return "map<string, " + p.element(fieldpath.Values(path), f.Values) + ">"
	}
	return "repeated " + p.element(fieldpath.Items(path), f.Items)
}

func (p *protoExporter) element(path string, f *contract.Field) string {
	f = cmp.Or(f, &contract.Field{Types: contract.TypeAny})
	if f.Nullable && f.Types != contract.TypeAny {
		p.lose(path, "nullable", "a value in a Protobuf list or map is never null")
	}
	return strings.TrimPrefix(p.single(path, f), ".")
}

var protoScalars = map[contract.Types]string{
	contract.TypeString: "string", contract.TypeBoolean: "bool", contract.TypeInteger: "int64", contract.TypeInt32: "int32",
	contract.TypeInt64: "int64", contract.TypeNumber: "double", contract.TypeBytes: "bytes",
}

// single returns the type for one value. The name of a message starts with a dot.
func (p *protoExporter) single(path string, f *contract.Field) string {
	p.warnLostRules(path, f)
	if f.Enum != nil && !p.isDiscriminator(path) {
		p.lose(path, "enum", "a Protobuf enum would read an omitted value as its first symbol, so `enum` is dropped")
	}
	switch t := f.Types; {
	case protoScalars[t] != "":
		return protoScalars[t]
	case t == contract.TypeUUID:
		p.lose(path, "type", "Protobuf has no uuid, so it becomes a string")
		return "string"
	case t == contract.TypeTimestamp && f.TimeFormat == contract.TimeLocal:
		p.lose(path, "format", "Protobuf has no local timestamp, so it becomes a string")
		return "string"
	case t == contract.TypeTimestamp:
		return p.imported("google/protobuf/timestamp.proto", ".google.protobuf.Timestamp")
	case t == contract.TypeDate:
		return p.imported("google/type/date.proto", ".google.type.Date")
	case t == contract.TypeDecimal:
		if f.Scale != nil {
			p.lose(path, "scale", "Protobuf cannot say `scale`")
		}
		return p.imported("confluent/type/decimal.proto", ".confluent.type.Decimal")
	case t == contract.TypeObject && len(f.Fields) > 0:
		return "." + p.message(path, f)
	case t == contract.TypeObject && f.Values == nil:
		return p.imported("google/protobuf/struct.proto", ".google.protobuf.Struct")
	case t != contract.TypeAny:
		p.lose(path, "type", "Protobuf cannot hold "+cmp.Or(t.String(), "only null")+" here, so it becomes google.protobuf.Value, which allows anything")
	}
	return p.imported("google/protobuf/struct.proto", ".google.protobuf.Value")
}

func (p *protoExporter) imported(file, name string) string {
	p.imports[file] = true
	return name
}
