package validate_test

import (
	"testing"

	"contractgateway/contract"
	"contractgateway/validate"
)

func TestDecimalsBytesAndTimeFormats(t *testing.T) {
	for _, c := range []struct {
		field     string
		good, bad []string
	}{
		{"decimal, scale: 2, min: 0, max: 100", []string{`1.5`, `"19.900"`, `"1E+2"`, `"0E-8"`}, []string{`1.005`, `"1e-3"`, `"-1"`, `"100.01"`, `""`, `"NaN"`, `"1 "`}},
		{"decimal, enum: ['1.50', 2]", []string{`1.5`, `"1.5"`, `"2.0"`}, []string{`"3"`, `3`}},
		{"bytes, min_length: 1, max_length: 2", []string{`"QQ=="`, `"QQ"`, `"+/8="`}, []string{`""`, `"QUJD"`, `"QQ="`, `"Q"`, `"-_8="`, `"===="`, `1`}},
		{"bytes, enum: [QQ==]", []string{`"QQ=="`, `"QQ"`}, []string{`"Qg"`}},
		{"timestamp, format: unix_ns", []string{`1772359200123456789`}, []string{`1772359200123456789000`, `"1"`}},
		{
			"timestamp, format: iso8601, zone: utc",
			[]string{`"2026-03-01T10:00:00Z"`, `"2026-03-01T10:00:00.000+0200"`, `"2026-03-01 10:00:00-02"`, `"2026-03-01T10:00:00"`},
			[]string{`"2026-02-30T10:00:00Z"`, `"2026-03-01T10:00:00+2400"`, `"2026-03-01T10:00:00+020"`, `"2026-03-01"`},
		},
	} {
		parsed, _, err := contract.Parse("c.yaml", []byte("topic: t\nversion: 1\nowner: o\nfields: {a: {type: "+c.field+"}}"))
		if err != nil {
			t.Fatal(err)
		}
		v := compileContract(t, parsed, contract.UnknownAllow)
		var r validate.Result
		for _, value := range c.good {
			record := []byte(`{"a": ` + value + `}`)
			allocations := testing.AllocsPerRun(5, func() { v.Validate(record, &r) })
			if len(r.Violations) > 0 || allocations > 0 {
				t.Errorf("%s: %s gave %v and %v allocations", c.field, value, r.Violations, allocations)
			}
		}
		for _, value := range c.bad {
			if v.Validate([]byte(`{"a": `+value+`}`), &r) {
				t.Errorf("%s: %s passed", c.field, value)
			}
		}
	}
}
