package protobuf

import (
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/bufbuild/protocompile/linker"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/dynamicpb"
	"pgregory.net/rapid"

	"contractgateway/internal/format/schema"
	"contractgateway/internal/testing/protogen"
)

const (
	proto3 = `syntax = "proto3"; enum E { Z = 0; A = 1; }
message M { int32 a = 1; optional string b = 2; map<string, M> c = 3; repeated sint32 d = 4; oneof o { M e = 5; bytes f = 6; }
 E g = 7; repeated sfixed32 h = 8; fixed64 i = 9; float j = 10; double k = 11; map<sint64, bool> l = 12; uint32 m = 13; message N {} }`
	proto2 = `syntax = "proto2"; enum E { A = 1; }
message M { required int64 a = 1; optional E b = 2; repeated group G = 3 { optional uint64 c = 1 [default = 7]; } optional M d = 4; }`
	edition = `edition = "2023";
message M { int32 a = 1; int32 b = 2 [features.field_presence = IMPLICIT]; M c = 3 [features.message_encoding = DELIMITED]; }`
	known = `syntax = "proto3"; import "google/protobuf/timestamp.proto"; import "google/protobuf/wrappers.proto";
import "google/protobuf/struct.proto"; import "google/type/date.proto"; import "confluent/type/decimal.proto"; import "confluent/meta.proto";
message M { google.protobuf.Timestamp t = 1; google.protobuf.Int32Value w = 2; google.protobuf.Value v = 3; google.type.Date d = 4;
 confluent.type.Decimal n = 5 [(confluent.field_meta) = { params: [{ key: "scale", value: "2" }] }]; }`
)

func parse(t testing.TB, text string, references ...schema.Reference) *schema.File {
	t.Helper()
	file, err := Parse(schema.Source{Format: schema.Protobuf, Text: text, References: references})
	if err != nil {
		t.Fatal(err)
	}
	return file
}

// compile returns a file's descriptor, and the same in base64.
func compile(t testing.TB, text string) (protoreflect.FileDescriptor, string) {
	t.Helper()
	l := loader{texts: map[string]string{rootPath: text}, files: map[string]linker.File{}, routes: map[string]int{}}
	file, err := l.load(rootPath)
	if err != nil {
		t.Fatal(err)
	}
	encoded, err := proto.Marshal(protodesc.ToFileDescriptorProto(file))
	if err != nil {
		t.Fatal(err)
	}
	return file, base64.StdEncoding.EncodeToString(encoded)
}

func TestBothFormsGiveOneTree(t *testing.T) {
	const user = `syntax = "proto3"; import "m.proto"; import "google/type/money.proto"; message U { M m = 1; }`
	for _, text := range []string{proto3, proto2, edition, known} {
		_, encoded := compile(t, text)
		if parse(t, text).Schemas[0].Fingerprint() != parse(t, encoded).Schemas[0].Fingerprint() {
			t.Errorf("the forms differ for %s", text)
		}
		field := parse(t, user, schema.Reference{Name: "m.proto", Text: encoded}).Schemas[0].Root.Fields[0]
		if field.Type.Name != "M" {
			t.Errorf("the reference is %q", field.Type.Name)
		}
	}
	imports, err := Imports(user)
	if err != nil || fmt.Sprint(imports) != "[m.proto]" {
		t.Errorf("imports: %v, %v", imports, err)
	}
}

func TestNamesAndIndexes(t *testing.T) {
	file := parse(t, proto3)
	if fmt.Sprint(Names(file)) != "[M M.N]" {
		t.Errorf("names: %v", Names(file))
	}
	for client, index := range map[string]int{"Python": 2, "Java": 0} {
		found, err := file.Select([]int{0, index})
		if err != nil || found != Find(file, "M.N") {
			t.Errorf("the index from %s is misread: %v", client, err)
		}
	}
}

func TestRefusedSchemas(t *testing.T) {
	cycle := []schema.Reference{{Name: "a", Text: `import "b";`}, {Name: "b", Text: `import "a";`}}
	for want, text := range map[string]string{
		"line 2, column 11":     "message M {\n optional X x = 1; }",
		"use edition 2023":      `edition = "2024";`,
		"a imports b imports":   `import "a";`,
		`"c" is missing`:        `import "c";`,
		"nested more than":      strings.Repeat("message M {", 100_000),
		"full name is longer":   "package " + strings.Repeat("a . ", 2000) + "a;",
		"lines are too long":    strings.Repeat("message M {} ", 50_000),
		"references are longer": strings.Repeat(" ", schema.MaxText),
		"FileDescriptorProto":   "////",
	} {
		_, err := Parse(schema.Source{Text: text, References: cycle})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestAppendJSON(t *testing.T) {
	for _, c := range []struct{ text, payload, want string }{
		{known, "0a020801 1200 1a04 32020a00 2207 08e80f1002181d 2a05 0a017b1802", `{"t":"1970-01-01T00:00:01Z","w":0,"v":[null],"d":"2024-02-29","n":1.23}`},
		{known, "2202 100d", "Date is out of range"},
		{known, "2202 1002", `"d":{"year":0,"month":2,"day":0}`},
		{known, "1204 0807 4801", `"w":7`},
		{edition, "0a0141 4801 4802", `{"a":null,"b":0,"c":null,"#1":"QQ==","#9":"Ag=="}`},
		{edition, strings.Repeat("1b", 100) + strings.Repeat("1c", 100), "nested more than"},
		{proto2, "", "M.a is missing"},
		{proto2, "0801 1002", "closed enum"},
		{proto3, "1201ff 1200", "UTF-8"},
		{proto3, "2a0108 3200", "cut short"},
		{proto3, "088080808010", "32 bits"},
		{proto3, "08ffffffffffffffffff7f", "64 bits"},
		{proto3, "0c", "never began"},
		{"message M { repeated M m = 1; optional bool " + strings.Repeat("b", 1000) + " = 2; }", strings.Repeat("0a00", 20_000), "too large"},
	} {
		payload, _ := hex.DecodeString(strings.ReplaceAll(c.payload, " ", ""))
		got, err := AppendJSON(nil, parse(t, c.text).Schemas[0], payload)
		if !strings.Contains(fmt.Sprint(string(got), err), c.want) {
			t.Errorf("%.40s: got %.200s, %v, want %s", c.payload, got, err, c.want)
		}
	}
}

// oracle is the canonical JSON of a message that dynamicpb decoded.
func oracle(m protoreflect.Message) map[string]any {
	object := map[string]any{}
	for i := range m.Descriptor().Fields().Len() {
		f := m.Descriptor().Fields().Get(i)
		var value any
		switch {
		case f.IsMap():
			entries := map[string]any{}
			for k, v := range m.Get(f).Map().Range {
				entries[k.String()] = oracleValue(f.MapValue(), v)
			}
			value = entries
		case f.IsList():
			items := []any{}
			for j := range m.Get(f).List().Len() {
				items = append(items, oracleValue(f, m.Get(f).List().Get(j)))
			}
			value = items
		case m.Has(f) || !f.HasPresence():
			value = oracleValue(f, m.Get(f))
		}
		object[string(f.Name())] = value
	}
	return object
}

func oracleValue(f protoreflect.FieldDescriptor, v protoreflect.Value) any {
	switch {
	case f.Message() != nil:
		return oracle(v.Message())
	case f.Kind() == protoreflect.BytesKind:
		return base64.StdEncoding.EncodeToString(v.Bytes())
	case f.Enum() == nil:
		return v.Interface()
	case f.Enum().Values().ByNumber(v.Enum()) == nil:
		return fmt.Sprint(v.Enum())
	}
	return f.Enum().Values().ByNumber(v.Enum()).Name()
}

func TestAgreesWithDynamicpb(t *testing.T) {
	for _, text := range []string{proto3, proto2, edition} {
		file, _ := compile(t, text)
		s := parse(t, text).Schemas[0]
		records := rapid.Custom(func(t *rapid.T) []byte { return protogen.Message(t, s.Root) })
		for seed := range 200 {
			payload := records.Example(seed)
			m := dynamicpb.NewMessage(file.Messages().Get(0))
			got, err := AppendJSON(nil, s, payload)
			err = errors.Join(err, proto.Unmarshal(payload, m))
			want, _ := json.Marshal(oracle(m))
			var a, b any
			err = errors.Join(err, json.Unmarshal(got, &a), json.Unmarshal(want, &b))
			if err != nil || !reflect.DeepEqual(a, b) {
				t.Fatalf("seed %d: %v\n got %s\nwant %s", seed, err, got, want)
			}
		}
	}
}

func FuzzAppendJSON(f *testing.F) {
	var schemas []*schema.Schema
	for _, text := range []string{proto3, proto2, edition, known} {
		s := parse(f, text).Schemas[0]
		schemas = append(schemas, s)
		f.Add(rapid.Custom(func(t *rapid.T) []byte { return protogen.Message(t, s.Root) }).Example(1))
	}
	f.Fuzz(func(t *testing.T, payload []byte) {
		for _, s := range schemas {
			got, err := AppendJSON(nil, s, payload)
			var refusal *schema.Error
			if !errors.As(err, &refusal) && !json.Valid(got) {
				t.Fatalf("got %s, %v", got, err)
			}
		}
	})
}

func FuzzParse(f *testing.F) {
	for _, text := range []string{proto3, proto2, edition, known} {
		_, encoded := compile(f, text)
		f.Add(text)
		f.Add(encoded)
	}
	f.Fuzz(func(t *testing.T, text string) {
		file, err := Parse(schema.Source{Text: text})
		if err != nil {
			return
		}
		for _, s := range declared(file) {
			got, err := AppendJSON(nil, s, nil)
			if err == nil && !json.Valid(got) {
				t.Fatalf("got %s", got)
			}
		}
	})
}
