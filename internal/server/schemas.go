package server

import (
	"context"
	"path/filepath"

	"contractgateway/internal/format"
	"contractgateway/internal/state/schemas"
)

// openSchemas sets up the cache of the Schema Registry's schemas, if there is one. It succeeds even while that is down.
func (s *Server) openSchemas(context.Context) (err error) {
	if s.settings.SchemaRegistry == nil {
		return nil
	}
	s.schemas, err = schemas.New(schemas.Options{
		Settings: *s.settings.SchemaRegistry, Store: s.store, Dir: filepath.Join(s.data, "schemas"),
		Parse: format.Parse, Log: s.log, Telemetry: s.telemetry,
	})
	if err != nil {
		return err
	}
	s.onClose(s.schemas.Close)
	s.background(s.schemas.Run)
	s.rules.Schemas = s.schemas
	return nil
}

// warnings lists this replica's problems with its rules and its Schema Registry.
func (s *Server) warnings() []string {
	warnings := s.rules.Warnings()
	for _, problem := range s.rules.catalog.Source().Unreadable() {
		warnings = append(warnings, problem.Error())
	}
	if s.schemas != nil && s.schemas.Failing() {
		warnings = append(warnings, "the Schema Registry was down at this replica's last request, so records with new schema ids "+
			"are retried on enforced topics, and pass unchecked on others; the log has the cause")
	}
	return warnings
}
