package avro

import "contractgateway/internal/format/schema"

// SkipFields returns the offset after the values of a record's fields, which start at b[at], or a fault.
func SkipFields(fields []*schema.Field, b []byte, at int) int {
	s := skipper{in: b, empties: schema.MaxEmptyValues + len(b)}
	for i := 0; i < len(fields) && at >= 0; i++ {
		at = s.value(fields[i].Type, at, 1)
	}
	return at
}
