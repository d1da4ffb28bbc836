package profile

import (
	"encoding/json"
	"testing"

	"contractgateway/contract"
)

func FuzzLookingIntoAnyText(f *testing.F) {
	f.Add(`{"a": {"b": "\u0078"}, "c": [-1.0, "", {"d": ""}]}`)
	f.Add(`{"c":[-1,`)
	f.Add(`"`)
	missing := &contract.Field{NullValues: []json.RawMessage{[]byte(`""`), []byte(`-1`)}}
	root := &contract.Field{NullValues: missing.NullValues, Fields: []*contract.Field{{Name: "c", Items: missing}}, Values: missing}
	f.Fuzz(func(t *testing.T, text string) {
		value, replaced := valueAt([]byte(text), []string{"a", "b"}), withoutNullValues([]byte(text), root)
		scalarText(value)
		if json.Valid([]byte(text)) && (value != nil && !json.Valid(value) || !json.Valid(replaced)) {
			t.Errorf("%q gives %q and %q", text, value, replaced)
		}
	})
}
