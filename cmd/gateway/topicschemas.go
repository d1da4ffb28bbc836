package main

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"contractgateway/internal/base/hint"
	"contractgateway/internal/config"
	"contractgateway/internal/format"
	"contractgateway/internal/format/confluent"
	"contractgateway/internal/format/schema"
	"contractgateway/internal/gate"
	"contractgateway/internal/state/schemas"
)

const nameSchemaRegistry = "pass --schema-registry URL, or --config with schema_registry"

// openSchemas returns nil if neither the flags nor --config name a Schema Registry. Otherwise the caller must close the cache.
func (in *topicInput) openSchemas() (*schemas.Cache, error) {
	var settings config.SchemaRegistry
	if in.settings.SchemaRegistry != nil {
		settings = *in.settings.SchemaRegistry
	}
	if len(in.schemaRegistry) > 0 {
		settings.URLs = nil
	}
	for _, address := range in.schemaRegistry {
		// The errors do not repeat the address, which may hold a password.
		u, err := url.Parse(strings.TrimRight(strings.TrimSpace(address), "/"))
		switch {
		case err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https":
			return nil, hint.With(errors.New("--schema-registry is not an http or https URL"), "write it like http://localhost:8081")
		case u.User != nil || u.RawQuery != "" || u.Fragment != "":
			return nil, hint.With(errors.New("--schema-registry holds credentials, a query or a fragment"), "to log in, give --config a gateway.yaml with schema_registry")
		case u.Scheme == "http" && settings.TLS != nil:
			return nil, hint.With(errors.New("--schema-registry is an http URL, but --config sets schema_registry.tls"), "write https://")
		}
		settings.URLs = append(settings.URLs, u.String())
	}
	if len(settings.URLs) == 0 {
		return nil, nil
	}
	return schemas.New(schemas.Options{Settings: settings, Parse: format.Parse})
}

// findWriter returns the schema that a message's id names, and the value without its framing.
// The schema is nil if the message names none that can be used, which is the message's own fault.
func findWriter(ctx context.Context, cache *schemas.Cache, topic string, m *gate.Message) (writer *schema.Schema, payload []byte, _ error) {
	frame, unframed := confluent.Parse(m.Value, m.Record().SchemaID)
	if cache == nil || m.Value == nil || unframed != nil {
		return nil, nil, nil //nolint:nilerr // A record need not have a schema id.
	}
	entry, err := cache.Resolve(ctx, topic, frame.ID)
	if err != nil {
		return nil, nil, failedLookup(m, fmt.Errorf("%w: id %s: %w", gate.ErrLookup, frame.ID, err))
	}
	if entry.File == nil {
		return nil, nil, nil
	}
	var indexes []int
	payload = frame.Payload
	if entry.File.Source.Format == schema.Protobuf {
		indexes, payload, err = frame.Indexes(new([confluent.MaxIndexes]int))
	}
	if err == nil {
		writer, _ = entry.File.Select(indexes) // Indexes that name no message leave the writer nil.
	}
	return writer, payload, nil
}

func failedLookup(m *gate.Message, err error) error {
	return fmt.Errorf("stopped at partition %d, offset %d: %w", m.Partition, m.Offset, err)
}
