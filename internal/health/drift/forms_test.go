package drift

import (
	"testing"

	"contractgateway/contract"
	"contractgateway/internal/health/profile"
)

func TestDriftKnowsDecimalsBytesAndTimeFormats(t *testing.T) {
	for _, c := range []struct {
		field, value string
		want         contract.ChangeKind
	}{
		{"decimal", `"1.50"`, ""},
		{"decimal", `1.5`, ""},
		{"decimal", `true`, contract.ChangeType},
		{"bytes", `"QQ=="`, ""},
		{"timestamp, format: iso8601", `"2026-03-01T10:00:00Z"`, ""},
		{"timestamp, format: iso8601", `"2026-03-01T10:00:00"`, ""},
		{"timestamp, format: iso8601", `"2026-03-01T10:00:00+0200"`, ""},
		{"timestamp", `"2026-03-01T10:00:00+0200"`, contract.ChangeWidened},
		{"timestamp, format: unix_ns", `1777887000250000001`, ""},
		{"timestamp, format: unix_ms", `1777887000250000001`, contract.ChangeScaleShift},
	} {
		declared, _, err := contract.Parse("c.yaml", []byte("topic: t\nversion: 1\nowner: o\nfields: {a: {type: "+c.field+"}}"))
		if err != nil {
			t.Fatal(err)
		}
		var p profile.Profile
		for range minSamples {
			p.Add(profile.Record{Value: []byte(`{"a": ` + c.value + `}`)})
		}
		window := statsOf(&p)
		d := newDetector(declared, nil, window, window)
		d.types("a", d.expected["a"])
		var got contract.ChangeKind
		for _, found := range d.found {
			got = found.Kind
		}
		if got != c.want {
			t.Errorf("%s under %s gave %q, want %q", c.value, c.field, got, c.want)
		}
	}
}
