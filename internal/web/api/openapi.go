package api

import (
	"bytes"
	"cmp"
	"encoding/json"
	"net/http"
	"reflect"
	"sync"

	"github.com/danielgtaylor/huma/v2"

	"contractgateway/contract"
	"contractgateway/internal/gate/dlq"
	"contractgateway/internal/health/drift"
	"contractgateway/internal/health/incident"
	"contractgateway/internal/health/profile"
	"contractgateway/internal/health/tally"
	"contractgateway/internal/ops"
	"contractgateway/internal/state/revisions"
)

const (
	openAPIPath    = Prefix + "/openapi.yaml"
	securityScheme = "token"
)

// huma offers these settings only as global variables.
func init() {
	huma.NewError = malformedRequest
	huma.DefaultArrayNullable = false // An empty list is [] or absent, never null.
}

// serveOpenAPI must be called after the routes are registered, because the document describes them.
func (h *Handler) serveOpenAPI() {
	allowNewResponseMembers(h.api.OpenAPI())
	document := sync.OnceValues(h.api.OpenAPI().YAML)
	h.mux.HandleFunc("GET "+openAPIPath, func(w http.ResponseWriter, r *http.Request) {
		text, err := document()
		if err != nil {
			h.problemFor(r.Context(), operation{id: "openapi"}, err).ServeHTTP(w, r)
			return
		}
		w.Header().Set("Content-Type", "application/yaml")
		_, _ = w.Write(text) // It fails only if the caller has disconnected.
	})
}

func newConfig() huma.Config {
	format := huma.DefaultJSONFormat
	// A body may come from a file that an editor saved with a byte order mark.
	format.Unmarshal = func(data []byte, v any) error { return json.Unmarshal(bytes.TrimPrefix(data, []byte("\uFEFF")), v) }
	return huma.Config{
		OpenAPI: &huma.OpenAPI{
			OpenAPI: "3.1.0",
			Info:    &huma.Info{Title: "Contract Gateway", Version: "1"},
			Components: &huma.Components{
				Schemas: huma.NewMapRegistry("#/components/schemas/", schemaName),
				SecuritySchemes: map[string]*huma.SecurityScheme{securityScheme: {
					Type: "http", Scheme: "bearer",
					Description: "A token from http.tokens in gateway.yaml. Each operation names the role that it needs, " +
						"and admin includes the other roles. If no tokens are configured, only callers on the gateway's own machine are served, and they need no token.",
				}},
			},
		},
		Formats:                      map[string]huma.Format{"application/json": format, "json": format},
		DefaultFormat:                "application/json",
		RejectUnknownQueryParameters: true,
	}
}

// schemaNames names the OpenAPI schemas of types whose Go names are unclear without their package.
// Generated clients take their type names from the schemas, so these names must not change.
var schemaNames = map[reflect.Type]string{
	reflect.TypeFor[revisions.Next]():    "NextVersion",
	reflect.TypeFor[contract.Change]():   "ContractChange",
	reflect.TypeFor[drift.Checked]():     "CheckedChange",
	reflect.TypeFor[drift.Event]():       "DriftEvent",
	reflect.TypeFor[drift.Standing]():    "DriftStanding",
	reflect.TypeFor[incident.Step]():     "IncidentStep",
	reflect.TypeFor[ops.DriftEvent]():    "ListedDriftEvent",
	reflect.TypeFor[profile.Summary]():   "ProfileSummary",
	reflect.TypeFor[revisions.Outcome](): "ContractOutcome",
	reflect.TypeFor[dlq.Summary]():       "LetterSummary",
	reflect.TypeFor[tally.Sum]():         "RecordCounts",
}

// schemaName returns a type's OpenAPI name. huma panics if two types get the same name.
func schemaName(t reflect.Type, hint string) string {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	return cmp.Or(schemaNames[t], huma.DefaultSchemaNamer(t, hint))
}

// allowNewResponseMembers allows additional properties in the schemas that only responses use, so that later releases
// can add members. Request schemas still forbid additional properties, so that a misspelt member is refused.
func allowNewResponseMembers(file *huma.OpenAPI) {
	schemas, requested := file.Components.Schemas, map[*huma.Schema]bool{}
	var mark func(*huma.Schema)
	mark = func(s *huma.Schema) {
		if s != nil && s.Ref != "" {
			s = schemas.SchemaFromRef(s.Ref)
		}
		if s == nil || requested[s] {
			return
		}
		requested[s] = true
		mark(s.Items)
		for _, member := range s.Properties {
			mark(member)
		}
	}
	for _, item := range file.Paths {
		for _, op := range []*huma.Operation{item.Post, item.Put, item.Patch, item.Delete} {
			if op != nil && op.RequestBody != nil {
				for _, body := range op.RequestBody.Content {
					mark(body.Schema)
				}
			}
		}
	}
	for _, s := range schemas.Map() {
		if !requested[s] {
			s.AdditionalProperties = nil
		}
	}
}
