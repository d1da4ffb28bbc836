package validate_test

import (
	"bytes"
	"encoding/json"
	"flag"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/santhosh-tekuri/jsonschema/v5"
	"pgregory.net/rapid"

	"contractgateway/contract"
	"contractgateway/internal/base/fieldpath"
	"contractgateway/internal/server/demo/orders"
	"contractgateway/validate"
)

// The property tests are repeatable. Pass -rapid.seed=0 to explore.
func init() { _ = flag.Set("rapid.seed", "1") }

var (
	escapes = regexp.MustCompile(`(?i:\\ud[89ab]..\\ud[c-f]..|(\\ud[89a-f]..))|\\.`)
	// jsonschema/v5 takes seconds on a long exponent, or panics.
	longExponent = regexp.MustCompile(`[0-9][eE][-+]?[0-9]{4,}([\s,\]}]|$)`)
	signedTime   = regexp.MustCompile(`[Tt:+-][-+][0-9][:.Zz"+-]`)
)

// strictness returns the code for a record that breaks a rule which the validator
// has and encoding/json lacks, or else "". It does not use the validator's scanner.
func strictness(record []byte) validate.Code {
	if !json.Valid(record) || !utf8.Valid(record) {
		return validate.CodeMalformed
	}
	for _, match := range escapes.FindAllSubmatch(record, -1) {
		if match[1] != nil {
			return validate.CodeMalformed
		}
	}
	decoder := json.NewDecoder(bytes.NewReader(record))
	decoder.UseNumber()
	if repeatsKey(decoder) {
		return validate.CodeDuplicateKey
	}
	return ""
}

func repeatsKey(decoder *json.Decoder) bool {
	open, _ := decoder.Token()
	if _, isContainer := open.(json.Delim); !isContainer {
		return false
	}
	seen := map[json.Token]bool{}
	for decoder.More() {
		if open == json.Delim('{') {
			key, _ := decoder.Token()
			if seen[key] {
				return true
			}
			seen[key] = true
		}
		if repeatsKey(decoder) {
			return true
		}
	}
	_, _ = decoder.Token()
	return false
}

// agree fails the test unless v gives the same verdict as jsonschema/v5, or refuses
// the record for the reason that strictness gives.
func agree(t rapid.TB, v *validate.Validator, peer *jsonschema.Schema, r *validate.Result, record []byte) bool {
	valid := v.Validate(record, r)
	has := func(code validate.Code) bool {
		return slices.ContainsFunc(r.Violations, func(v validate.Violation) bool { return v.Code == code })
	}
	if has(validate.CodeLimit) && bytes.Count(record, []byte("["))+bytes.Count(record, []byte("{")) > 128 {
		return false
	}
	want := strictness(record)
	for _, code := range []validate.Code{validate.CodeMalformed, validate.CodeDuplicateKey} {
		if has(code) != (want == code) && len(r.Violations) < validate.MaxViolations {
			t.Fatalf("%q: got %v, want code %q", record, r.Violations, want)
		}
	}
	if want != "" || longExponent.Match(record) || !valid && signedTime.Match(record) {
		return valid
	}
	if valid != peerAccepts(peer, record) {
		t.Fatalf("%q: the peer disagrees with %v", record, r.Violations)
	}
	return valid
}

func FuzzOrders(f *testing.F) {
	for _, record := range goodOrders(8) {
		f.Add(record)
	}
	v, peer := compileDocument(f, orders.Contract, ""), peerSchema(f, orders.Schema)
	var r validate.Result
	f.Fuzz(func(t *testing.T, record []byte) { agree(t, v, peer, &r, record) })
}

func FuzzSyntax(f *testing.F) {
	for _, seed := range slices.Concat(textSamples, numberSamples, otherSamples, fragments) {
		f.Add([]byte(seed))
	}
	v, peer := compileRoot(f, &contract.Field{Types: contract.TypeAny, Nullable: true}, ""), peerSchema(f, "true")
	var r validate.Result
	f.Fuzz(func(t *testing.T, record []byte) { agree(t, v, peer, &r, record) })
}

var (
	keySamples    = []string{"a", "b", "ab", "", "é", `q"`, "exactly_13_ch", "a_long_name_that_ends_in_1", "a_long_name_that_ends_in_2"}
	numberSamples = strings.Fields(`0 -0 1 1.0 10e-1 -1 2 2.5 25E-1 0.1 3e2 2147483647 2147483648 -2147483648 -2147483649
		9007199254740993 9223372036854775807 9223372036854775808 -9223372036854775808.0 1e30 1e-30`)
	textSamples = strings.Fields(`"" "a" "\u0061" "ab" "é" "\ud83d\ude00" "😀b" "a\n\"" "a_long_name_that_ends_in_1" "a_long_name_that_ends_in_2"
		"2eb8aa08-aa98-11ea-b4aa-73b441d16380" "2024-02-29" "2023-02-29" "2026-03-01T10:00:00.5+02:00" "2026-03-01T10:00:00"`)
	otherSamples = strings.Fields(`true false [] {} [1] [1.0] [1,2] [[],null] ["a"] [true] {"a":1} {"\u0061":1e0} {"a":null} {"a":1,"b":[]} {"b":[],"a":1}`)
	allSamples   = slices.Concat(numberSamples, textSamples, otherSamples)
	fragments    = []string{"", " ", "\n", ",", ":", `"`, `\`, "{", "}", "[", "]", "-", ".", "e", "0", "\xff", "\x00", `\ud800`, `"a":1,`, "null"}
)

func pick[T any](t *rapid.T, from ...T) T { return rapid.SampledFrom(from).Draw(t, "pick") }

func sometimes(t *rapid.T, oneIn int) bool {
	return rapid.IntRange(1, oneIn).Draw(t, "chance") == oneIn
}

func drawField(t *rapid.T, depth int) *contract.Field {
	f := &contract.Field{Nullable: sometimes(t, 3), Optional: sometimes(t, 3)}
	for range pick(t, 1, 1, 2) {
		f.Types |= 1 << rapid.IntRange(0, 12).Draw(t, "type")
	}
	if sometimes(t, 5) {
		for range 6 {
			f.Enum = append(f.Enum, json.RawMessage(pick(t, allSamples...)))
		}
	}
	if sometimes(t, 5) {
		f.Min, f.ExclusiveMin = json.Number(pick(t, numberSamples...)), sometimes(t, 2)
	}
	if sometimes(t, 5) {
		f.Max, f.ExclusiveMax = json.Number(pick(t, numberSamples...)), sometimes(t, 2)
	}
	if sometimes(t, 5) {
		f.MinLength, f.MaxLength = pick(t, 0, 1, 2), pick(t, nil, new(1), new(2))
	}
	if sometimes(t, 5) {
		f.Pattern = pick(t, "^a", "b$", "^.$", `\d`)
	}
	if depth > 0 && sometimes(t, 3) {
		f.Types, f.Items = f.Types|contract.TypeArray, drawField(t, depth-1)
	}
	if depth > 0 && !sometimes(t, 3) {
		f.Types, f.Closed = f.Types|contract.TypeObject, sometimes(t, 4)
		for _, name := range rapid.SliceOfNDistinct(rapid.SampledFrom(keySamples), 0, 4, rapid.ID).Draw(t, "names") {
			f.Fields = append(f.Fields, drawField(t, depth-1))
			f.Fields[len(f.Fields)-1].Name = name
		}
		if !f.Closed && sometimes(t, 4) {
			f.Values = drawField(t, depth-1)
		}
	}
	return f
}

var typeSchemas = []string{
	`{"type":"string"}`, `{"type":"boolean"}`, `{"type":"integer"}`,
	`{"type":"integer","minimum":-2147483648,"maximum":2147483647}`,
	`{"type":"integer","minimum":-9223372036854775808,"maximum":9223372036854775807}`,
	`{"type":"number"}`, `{"type":"string","format":"uuid"}`, `{"type":"string","format":"date"}`,
	`{"type":"string","format":"date-time"}`, `{"type":"object"}`, `{"type":"array"}`, `{"type":"object"}`, `{"not":{"type":"null"}}`,
}

// asSchema returns a JSON Schema that is equivalent to f.
func asSchema(f *contract.Field, forbid bool) any {
	if f == nil {
		return true
	}
	var types []json.RawMessage
	for bit, schema := range typeSchemas {
		if f.Types&(1<<bit) != 0 {
			types = append(types, json.RawMessage(schema))
		}
	}
	properties, required := map[string]any{}, []string{}
	for _, child := range f.Fields {
		properties[child.Name] = asSchema(child, forbid)
		if !child.Optional {
			required = append(required, child.Name)
		}
	}
	s := map[string]any{
		"anyOf": types, "properties": properties, "required": required, "pattern": f.Pattern,
		"minLength": f.MinLength, "minItems": f.MinLength, "items": asSchema(f.Items, forbid), "additionalProperties": asSchema(f.Values, forbid),
	}
	set := func(when bool, keyword string, value any) {
		if when {
			s[keyword] = value
		}
	}
	set(f.Enum != nil, "enum", f.Enum)
	set(f.Min != "" && !f.ExclusiveMin, "minimum", f.Min)
	set(f.ExclusiveMin, "exclusiveMinimum", f.Min)
	set(f.Max != "" && !f.ExclusiveMax, "maximum", f.Max)
	set(f.ExclusiveMax, "exclusiveMaximum", f.Max)
	set(f.MaxLength != nil, "maxLength", f.MaxLength)
	set(f.MaxLength != nil, "maxItems", f.MaxLength)
	set(f.Closed || forbid && hasUnknowns(f), "additionalProperties", false)
	if f.Nullable {
		return map[string]any{"anyOf": []any{s, json.RawMessage(`{"type":"null"}`)}}
	}
	return s
}

func hasUnknowns(f *contract.Field) bool { return f.Closed || len(f.Fields) > 0 && f.Values == nil }

// drawValue writes a value that is likely to meet f, or to miss it narrowly.
func drawValue(t *rapid.T, f *contract.Field) string {
	space := pick(t, "", "", " ", "\r\n\t")
	var parts []string
	switch {
	case f == nil || sometimes(t, 20):
		return pick(t, append(allSamples, "null")...)
	case f.Nullable && sometimes(t, 4):
		return "null"
	case f.Enum != nil && !sometimes(t, 3):
		return strings.ReplaceAll(string(pick(t, f.Enum...)), ",", space+","+space)
	case f.Items != nil && (f.Fields == nil || sometimes(t, 2)):
		for range pick(t, 0, 1, 2, 3) {
			parts = append(parts, space+drawValue(t, f.Items)+space)
		}
		return "[" + strings.Join(parts, ",") + space + "]"
	case f.Types&(contract.TypeObject|contract.TypeMap) == 0:
		return drawScalar(t, f)
	}
	member := func(name string, f *contract.Field) {
		key, _ := json.Marshal(name)
		parts = append(parts, space+strings.Replace(string(key), "a", pick(t, "a", "a", `\u0061`), 1)+pick(t, "", space)+":"+space+drawValue(t, f)+space)
	}
	for _, child := range f.Fields {
		if !sometimes(t, 20) && (!child.Optional || sometimes(t, 2)) {
			member(child.Name, child)
		}
	}
	for range pick(t, 0, 0, 1, 2) {
		member(pick(t, keySamples...)+pick(t, "x", "y", ""), f.Values)
	}
	if sometimes(t, 3) {
		parts = rapid.Permutation(parts).Draw(t, "order")
	}
	return "{" + strings.Join(parts, ",") + space + "}"
}

func drawScalar(t *rapid.T, f *contract.Field) string {
	switch {
	case f.Types&(contract.TypeString|contract.TypeUUID|contract.TypeDate|contract.TypeTimestamp) != 0:
		return pick(t, textSamples...)
	case f.Types&(contract.TypeBoolean|contract.TypeArray) != 0:
		return pick(t, otherSamples...)
	default:
		return pick(t, numberSamples...)
	}
}

func damage(t *rapid.T, record string) string {
	at := rapid.IntRange(0, len(record)).Draw(t, "at")
	return record[:at] + pick(t, fragments...) + record[min(at+pick(t, 0, 1), len(record)):]
}

// model is a simple reference implementation of stripping a valid record and counting its nulls.
type model struct {
	nulls   map[string]validate.NullCount
	unknown int
}

func (m *model) visit(f *contract.Field, path string, value any) {
	if f == nil {
		return
	}
	count := m.nulls[path]
	count.Total++
	if value == nil {
		count.Nulls++
	}
	m.nulls[path] = count
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			m.visit(f.Items, fieldpath.Items(path), item)
		}
	case map[string]any:
		undeclared := maps.Clone(value)
		for _, child := range f.Fields {
			m.visit(child, fieldpath.Key(path, child.Name), value[child.Name])
			delete(undeclared, child.Name)
		}
		for key, member := range undeclared {
			m.visit(f.Values, fieldpath.Values(path), member)
			if hasUnknowns(f) {
				m.unknown++
				delete(value, key)
			}
		}
	}
}

func agreeWithModel(t *rapid.T, root *contract.Field, r *validate.Result, record []byte) {
	v := compileRoot(t, root, contract.UnknownStrip)
	if !v.Validate(record, r) {
		t.Fatalf("%q fails only under strip: %v", record, r.Violations)
	}
	m, want := model{nulls: map[string]validate.NullCount{}}, decode(record)
	m.visit(root, "", want)
	if r.Unknown != m.unknown || (r.Rewritten != nil) != (m.unknown > 0) ||
		r.Rewritten != nil && (!json.Valid(r.Rewritten) || !reflect.DeepEqual(decode(r.Rewritten), want)) {
		t.Fatalf("%q: %d unknown, stripped to %q; want %d, %v", record, r.Unknown, r.Rewritten, m.unknown, want)
	}
	fields := v.NullFields()
	counts := make([]validate.NullCount, len(fields))
	r.AddNulls(counts)
	for i, field := range fields {
		if counts[i] != m.nulls[field.Path] {
			t.Fatalf("%q: %s has %v, want %v", record, field.Path, counts[i], m.nulls[field.Path])
		}
	}
}

// decode returns nil for text that is not JSON.
func decode(text []byte) (value any) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	_ = decoder.Decode(&value)
	return value
}

func agreeOnRandomContract(t *rapid.T) {
	root, policy := drawField(t, pick(t, 0, 1, 2)), pick(t, contract.UnknownAllow, contract.UnknownForbid)
	schema, err := json.Marshal(asSchema(root, policy == contract.UnknownForbid))
	if err != nil {
		t.Fatal(err)
	}
	t.Logf("schema: %s", schema)
	v, peer := compileRoot(t, root, policy), peerSchema(t, string(schema))
	var r validate.Result
	for range 20 {
		record := drawValue(t, root)
		agree(t, v, peer, &r, []byte(damage(t, record)))
		if agree(t, v, peer, &r, []byte(record)) {
			agreeWithModel(t, root, &r, []byte(record))
		}
	}
}

func TestRandomContractsAgreeWithThePeer(t *testing.T) { rapid.Check(t, agreeOnRandomContract) }

func FuzzContracts(f *testing.F) { f.Fuzz(rapid.MakeFuzz(agreeOnRandomContract)) }

func TestDamagedOrdersAgreeWithThePeer(t *testing.T) {
	v, peer, records := compileDocument(t, orders.Contract, ""), peerSchema(t, orders.Schema), goodOrders(50)
	var r validate.Result
	rapid.Check(t, func(t *rapid.T) {
		for _, record := range records {
			agree(t, v, peer, &r, []byte(damage(t, string(record))))
		}
	})
}
