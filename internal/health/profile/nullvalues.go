package profile

import (
	"bytes"
	"encoding/json"
	"slices"

	"contractgateway/contract"
	"contractgateway/internal/format/jsonscan"
)

// withoutNullValues returns a record in which null replaces each value that root lists in `null_values`. It returns
// the record itself if there is no such value.
func withoutNullValues(record []byte, root *contract.Field) []byte {
	if !hasNullValues(root) {
		return record
	}
	r := nullReplacer{record: slices.Clip(record)}
	r.replace(root, span{jsonscan.Space(record, 0), len(record)})
	if r.copied == 0 {
		return record
	}
	return append(r.output, record[r.copied:]...)
}

func hasNullValues(f *contract.Field) bool {
	return f != nil && (len(f.NullValues) > 0 || slices.ContainsFunc(f.Fields, hasNullValues) || hasNullValues(f.Items) || hasNullValues(f.Values))
}

// nullReplacer has written to output the first copied bytes of record.
type nullReplacer struct {
	record, output []byte
	copied         int
}

func (r *nullReplacer) replace(f *contract.Field, at span) {
	if !hasNullValues(f) {
		return
	}
	text := r.record[at.start:at.end]
	if slices.ContainsFunc(f.NullValues, func(listed json.RawMessage) bool { return sameScalar(listed, text) }) {
		r.output, r.copied = append(append(r.output, r.record[r.copied:at.start]...), "null"...), at.end
		return
	}
	for item := range items(r.record, at.start) {
		r.replace(f.Items, item)
	}
	for key, value := range members(r.record, at.start) {
		name, member := unescaped(key), f.Values
		if declared := slices.IndexFunc(f.Fields, func(f *contract.Field) bool { return f.Name == string(name) }); declared >= 0 {
			member = f.Fields[declared]
		}
		r.replace(member, value)
	}
}

// sameScalar reports whether two JSON texts are the same string or the same number, however they are spelled.
func sameScalar(a, b []byte) bool {
	if jsonscan.IsNumber(a) {
		return jsonscan.IsNumber(b) && jsonscan.ParseDecimal(a).Compare(jsonscan.ParseDecimal(b)) == 0
	}
	return jsonscan.At(a, 0) == '"' && jsonscan.At(b, 0) == '"' && valueEnd(slices.Clip(b), 0) == len(b) &&
		bytes.Equal(unescaped(a[1:len(a)-1]), unescaped(b[1:len(b)-1]))
}
