// Package format parses a schema of any language, and renders the records that it wrote as canonical JSON.
package format

import (
	"fmt"

	"contractgateway/internal/format/avro"
	"contractgateway/internal/format/jsonschema"
	"contractgateway/internal/format/protobuf"
	"contractgateway/internal/format/schema"
)

// Parse parses a schema with its references.
func Parse(source schema.Source) (*schema.File, error) {
	switch source.Format {
	case schema.Avro:
		return avro.Parse(source)
	case schema.Protobuf:
		return protobuf.Parse(source)
	case schema.JSON:
		return parseJSON(source)
	}
	return nil, fmt.Errorf("the schema language %q is unknown", source.Format)
}

func parseJSON(source schema.Source) (*schema.File, error) {
	references := map[string]string{}
	for _, reference := range source.References {
		references[reference.Name] = reference.Text
	}
	document, err := jsonschema.BundleRegistered([]byte(source.Text), references)
	if err != nil {
		return nil, err
	}
	file := &schema.File{Source: source}
	file.Schemas = []*schema.Schema{{Format: schema.JSON, Document: document, File: file}}
	return file, nil
}

// AppendJSON appends the canonical JSON of a record's payload. framed says that the record came with
// Confluent's framing, under which an Avro schema of plain bytes has no length prefix.
func AppendJSON(dst []byte, s *schema.Schema, payload []byte, framed bool) ([]byte, error) {
	switch {
	case s.Format == schema.Avro && framed:
		return avro.AppendConfluentJSON(dst, s, payload)
	case s.Format == schema.Avro:
		return avro.AppendJSON(dst, s, payload)
	case s.Format == schema.Protobuf:
		return protobuf.AppendJSON(dst, s, payload)
	}
	return append(dst, payload...), nil
}
