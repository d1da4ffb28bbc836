package store

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"

	"contractgateway/freshness"
	"contractgateway/internal/health/drift"
	"contractgateway/internal/health/incident"
	"contractgateway/internal/health/profile"
	"contractgateway/internal/health/tally"
)

// A field without a JSON name is stored under its Go name, so renaming the
// field would silently lose what earlier releases stored.
func TestEveryStoredFieldHasAJSONName(t *testing.T) {
	// Span belongs to the public Go API, whose field names never change.
	visited := map[reflect.Type]bool{reflect.TypeFor[freshness.Span](): true}
	var visit func(reflect.Type)
	visit = func(stored reflect.Type) {
		if visited[stored] || stored.Implements(reflect.TypeFor[json.Marshaler]()) {
			return
		}
		visited[stored] = true
		switch stored.Kind() {
		case reflect.Pointer, reflect.Slice, reflect.Array, reflect.Map:
			visit(stored.Elem())
		case reflect.Struct:
			for field := range stored.Fields() {
				name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
				flattened := field.Anonymous && field.Type.Kind() == reflect.Struct
				if name == "-" || !field.IsExported() && !flattened {
					continue
				}
				if name == "" && !flattened {
					t.Errorf("%s.%s has no JSON name", stored, field.Name)
				}
				visit(field.Type)
			}
		}
	}
	for _, root := range []any{
		tally.Flush{}, tally.Point{}, profile.Window{},
		drift.VersionStates{}, drift.TrackedEvent{}, drift.Baseline{},
		incident.Evaluator{}, incident.Tracked{}, incident.Notice{}, incident.Coverage{},
	} {
		visit(reflect.TypeOf(root))
	}
}
