package draft

import (
	"contractgateway/contract"
)

// schema is the subset of JSON Schema that a drafted field needs.
type schema struct {
	Type       []string           `json:"type,omitzero"`
	Format     string             `json:"format,omitzero"`
	Required   []string           `json:"required,omitzero"`
	Properties map[string]*schema `json:"properties,omitempty"`
	Values     *schema            `json:"additionalProperties,omitzero"`
	Items      *schema            `json:"items,omitzero"`
}

// newSchema converts a drafted field to a JSON Schema that accepts every value that the field accepts.
func newSchema(f *contract.Field) *schema {
	if f == nil {
		return nil
	}
	s := &schema{Properties: map[string]*schema{}, Values: newSchema(f.Values), Items: newSchema(f.Items)}
	if f.Types == contract.TypeAny {
		return s
	}
	texts, numbers := contract.TypeString|contract.TypeUUID|contract.TypeDate|contract.TypeBytes, contract.TypeNumber|contract.TypeDecimal
	if f.TimeFormat == "" || f.TimeFormat == contract.TimeLocal || f.TimeFormat == contract.TimeISO8601 {
		texts |= contract.TypeTimestamp
	} else {
		numbers |= contract.TypeTimestamp
	}
	for _, kind := range []struct {
		name  string
		types contract.Types
	}{
		{"object", contract.TypeObject | contract.TypeMap}, {"array", contract.TypeArray}, {"string", texts},
		{"integer", contract.TypeInt32 | contract.TypeInt64 | contract.TypeInteger}, {"number", numbers}, {"boolean", contract.TypeBoolean},
	} {
		if f.Types&kind.types != 0 {
			s.Type = append(s.Type, kind.name)
		}
	}
	if f.Nullable {
		s.Type = append(s.Type, "null")
	}
	switch {
	case f.Types == contract.TypeUUID:
		s.Format = "uuid"
	case f.Types == contract.TypeDate:
		s.Format = "date"
	case f.Types == contract.TypeTimestamp && f.TimeFormat == "":
		s.Format = "date-time"
	}
	for _, field := range f.Fields {
		s.Properties[field.Name] = newSchema(field)
		if !field.Optional {
			s.Required = append(s.Required, field.Name)
		}
	}
	return s
}
