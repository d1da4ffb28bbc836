package connect

import (
	"encoding/json"
	"strconv"

	"contractgateway/internal/format/schema"
)

// Schema is a Kafka Connect schema, as JsonConverter writes it in its wrapper. It leaves out defaults, because a
// null counts as a null even where a consumer would replace it. A nil Schema stands for an unknown one.
type Schema struct {
	Type     string `json:"type"`
	Optional bool   `json:"optional"`
	// Name is a struct's name or a logical type, and Field is the name of the field that the schema describes.
	Name       string `json:"name"`
	Field      string `json:"field"`
	Parameters struct {
		Scale string `json:"scale"`
	} `json:"parameters"`
	Fields []*Schema `json:"fields"`
	Items  *Schema   `json:"items"`
	Keys   *Schema   `json:"keys"`
	Values *Schema   `json:"values"`

	byName map[string]*Schema
}

// ParseSchema returns nil if text is not a Connect schema.
func ParseSchema(text []byte) *Schema {
	var s *Schema
	if json.Unmarshal(text, &s) != nil {
		return nil
	}
	return s
}

// Member returns the named field of a struct, or nil. Only one goroutine may call it.
func (s *Schema) Member(name string) *Schema {
	if s == nil {
		return nil
	}
	return s.members()[name]
}

func (s *Schema) members() map[string]*Schema {
	if s.byName == nil {
		s.byName = map[string]*Schema{}
		for _, field := range s.Fields {
			if field != nil {
				s.byName[field.Field] = field
			}
		}
	}
	return s.byName
}

// MayOmit reports whether JsonConverter can still read an object of this schema without key.
func (s *Schema) MayOmit(key []byte) bool {
	if s == nil || s.Type != "struct" {
		return s != nil && s.Type == "map"
	}
	field := s.members()[string(key)]
	return field == nil || field.Optional
}

var kinds = map[string]schema.Kind{
	"boolean": schema.Boolean, "int8": schema.Int32, "int16": schema.Int32, "int32": schema.Int32, "int64": schema.Int64,
	"float": schema.Float, "double": schema.Double, "string": schema.String, "bytes": schema.Bytes,
	"struct": schema.Record, "array": schema.Array, "map": schema.Map,
}

func isConnectType(name string) bool {
	_, known := kinds[name]
	return known
}

// anyJSON is the type of a value about which a schema says nothing that can be used.
func anyJSON() *schema.Type { return &schema.Type{Kind: schema.Record, Logical: schema.AnyJSON} }

// valueType returns the type of s's values, in a union with null if s is optional.
func (s *Schema) valueType() *schema.Type {
	t := s.presentType()
	if s == nil || !s.Optional {
		return t
	}
	return &schema.Type{Kind: schema.Union, Branches: []*schema.Type{{Kind: schema.Null}, t}}
}

// presentType returns the type of s's values other than null.
func (s *Schema) presentType() *schema.Type {
	if s == nil || !isConnectType(s.Type) {
		return anyJSON()
	}
	t := &schema.Type{Kind: kinds[s.Type], ConnectName: s.Name}
	switch {
	case t.Kind == schema.Record:
		t.Name = s.Name
		for _, field := range s.Fields {
			if field != nil && s.Member(field.Field) == field {
				t.Fields = append(t.Fields, &schema.Field{Name: field.Field, Type: field.valueType()})
			}
		}
	case t.Kind == schema.Array:
		t.Elem = s.Items.valueType()
	case t.Kind == schema.Map && s.Keys != nil && s.Keys.Type != "string":
		t.Kind, t.Elem = schema.Array, anyJSON() // JsonConverter writes such a map as a list of pairs.
	case t.Kind == schema.Map:
		t.Key, t.Elem = &schema.Type{Kind: schema.String}, s.Values.valueType()
	case t.Kind == schema.Bytes && s.Name == decimalName:
		scale, err := strconv.Atoi(s.Parameters.Scale)
		if err == nil && scale >= -schema.MaxScale && scale <= schema.MaxScale {
			t.Logical, t.Scale = schema.Decimal, scale
		}
	}
	setLogical(t)
	return t
}
