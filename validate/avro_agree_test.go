package validate_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"contractgateway/contract"
	"contractgateway/internal/format/avro"
	"contractgateway/internal/format/schema"
	"contractgateway/internal/testing/avrogen"
	"contractgateway/validate"
)

func parseAvro(t rapid.TB, text string) *schema.Schema {
	t.Helper()
	file, err := avro.Parse(schema.Source{Format: schema.Avro, Text: text})
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return file.Schemas[0]
}

// drawFieldFor draws a field that nearly fits w. It avoids the types for which a binary value differs from its JSON.
func drawFieldFor(t *rapid.T, w *schema.Type, depth int) *contract.Field {
	f := &contract.Field{Types: contract.TypeAny, Nullable: !sometimes(t, 4), Optional: sometimes(t, 3)}
	if depth == 0 || sometimes(t, 10) {
		return f
	}
	if w.Kind == schema.Union {
		w = pick(t, w.Branches...)
	}
	if sometimes(t, 8) {
		f.Enum = []json.RawMessage{[]byte(`0`), []byte(`true`), []byte(`[]`), []byte(`{}`), []byte(`"a"`)}
	}
	switch {
	case sometimes(t, 10):
		f.Types = pick(t, contract.TypeBoolean, contract.TypeInt32, contract.TypeArray, contract.TypeObject)
	case w.Kind == schema.Array:
		f.Types, f.MinLength, f.Items = contract.TypeArray, pick(t, 0, 0, 2), drawFieldFor(t, w.Elem, depth-1)
	case w.Kind == schema.Map:
		f.Types = contract.TypeObject
		for _, name := range []string{"", "a", "A"}[:pick(t, 0, 1, 3)] {
			f.Fields = append(f.Fields, drawFieldFor(t, w.Elem, depth-1))
			f.Fields[len(f.Fields)-1].Name = name
		}
		if sometimes(t, 2) {
			f.Values = drawFieldFor(t, w.Elem, depth-1)
		}
	case w.Kind == schema.Record:
		f.Types = contract.TypeObject
		for _, field := range append(slices.Clone(w.Fields), &schema.Field{Name: "other", Type: w}) {
			child := drawFieldFor(t, field.Type, depth-1)
			if sometimes(t, 8) {
				f.Values = child
			} else if !sometimes(t, 4) {
				child.Name, f.Fields = field.Name, append(f.Fields, child)
			}
		}
	default:
		drawScalarFor(t, f, w)
	}
	return f
}

func drawScalarFor(t *rapid.T, f *contract.Field, w *schema.Type) {
	switch {
	case w.Logical == schema.Timestamp || w.Logical == schema.LocalTimestamp:
		f.Types, f.TimeFormat = contract.TypeTimestamp, pick(t, contract.TimeRFC3339, contract.TimeLocal, contract.TimeISO8601)
		f.Zone = pick(t, "", "utc", "+02:00")
	case w.Logical == schema.Date || w.Logical == schema.UUID || w.Kind == schema.String || w.Kind == schema.Enum:
		f.Types, f.MinLength = pick(t, contract.TypeDate, contract.TypeUUID, contract.TypeString), pick(t, 0, 0, 2)
	case w.Logical == schema.Plain && (w.Kind == schema.Bytes || w.Kind == schema.Fixed):
		f.Types, f.MinLength = contract.TypeBytes, pick(t, 0, 2)
	default:
		f.Types = pick(t, contract.TypeNumber, contract.TypeInteger, contract.TypeInt32, contract.TypeInt64, contract.TypeDecimal)
		f.Min, f.Max = pick[json.Number](t, "", "0", "-1.5", "0.1", "-1e30"), pick[json.Number](t, "", "1", "2.5", "1e400")
		f.ExclusiveMin, f.ExclusiveMax = sometimes(t, 2), sometimes(t, 2)
		if f.Types == contract.TypeDecimal && sometimes(t, 2) {
			f.Scale = new(pick(t, 0, 2))
		}
	}
}

// outcome describes everything in r but the wording of its violations.
func outcome(v *validate.Validator, r *validate.Result) string {
	nulls := make([]validate.NullCount, len(v.NullFields()))
	r.AddNulls(nulls)
	when, timed := r.Time()
	text := fmt.Sprintln(r.Unknown, nulls, when, timed)
	for _, violation := range r.Violations {
		text += fmt.Sprintln(violation.Code, violation.Field, violation.Location)
	}
	return text
}

// agreeWithJSON compares the walk of a payload with the walk of its canonical JSON.
func agreeWithJSON(t rapid.TB, v *validate.Validator, writer *schema.Schema, payload []byte) {
	var got, want validate.Result
	valid := v.Plan(writer, false).Validate(payload, &got)
	rendered, err := avro.AppendJSON(nil, writer, payload)
	var fault *schema.Error
	if errors.As(err, &fault) {
		if valid || len(got.Violations) != 1 || got.Violations[0].Code != validate.CodeLimit && !strings.Contains(got.Violations[0].Message, fault.Cause) {
			t.Fatalf("%x: got %v, want %v", payload, got.Violations, err)
		}
		return
	}
	wantValid := v.ValidateRegistered(rendered, &want)
	// A union's other branch or a damaged float can still be one of the values that are held to stricter rules.
	if slices.ContainsFunc(got.Violations, func(v validate.Violation) bool {
		return v.Code == validate.CodeWrongType && (v.Found == "bytes" || v.Found == "NaN or infinity")
	}) {
		return
	}
	if valid != wantValid || outcome(v, &got) != outcome(v, &want) {
		t.Fatalf("%s:\ngot %s\nwant %s", rendered, outcome(v, &got), outcome(v, &want))
	}
}

func agreeOnRandomAvro(t *rapid.T) {
	drawn := pick(t, avrogen.OfRecord, avrogen.Any)(t)
	writer := parseAvro(t, drawn.Text)
	c := &contract.Contract{Root: drawFieldFor(t, writer.Root, 4)}
	for _, f := range c.Root.Fields {
		if f.Types == contract.TypeTimestamp && f.Name != "" {
			c.Freshness = &contract.Freshness{TimeField: f.Name}
		}
	}
	v := compileContract(t, c, pick(t, contract.UnknownAllow, contract.UnknownForbid, contract.UnknownStrip))
	for range 8 {
		payload := drawn.Record(t).Payload
		agreeWithJSON(t, v, writer, payload)
		at := rapid.IntRange(0, len(payload)).Draw(t, "at")
		agreeWithJSON(t, v, writer, payload[:at])
		agreeWithJSON(t, v, writer, slices.Concat(payload[:at], []byte{rapid.Byte().Draw(t, "byte")}, payload[min(at+1, len(payload)):]))
	}
}

func TestAvroAgreesWithItsJSON(t *testing.T) { rapid.Check(t, agreeOnRandomAvro) }

func FuzzAvroContracts(f *testing.F) { f.Fuzz(rapid.MakeFuzz(agreeOnRandomAvro)) }

func FuzzAvroOrders(f *testing.F) {
	v, writer, payloads := avroOrders(f, 5)
	for _, payload := range payloads {
		f.Add(payload)
	}
	f.Fuzz(func(t *testing.T, payload []byte) { agreeWithJSON(t, v, writer, payload) })
}
