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

// huma has these settings only for the whole program.
func init() {
	huma.NewError = malformedRequest
	huma.DefaultArrayNullable = false // An empty list is [] or left out.
}

// serveOpenAPI comes after the routes, which it describes.
func (h *Handler) serveOpenAPI() {
	openAnswers(h.api.OpenAPI())
	document := sync.OnceValues(h.api.OpenAPI().YAML)
	h.mux.HandleFunc("GET "+openAPIPath, func(w http.ResponseWriter, r *http.Request) {
		text, err := document()
		if err != nil {
			h.problemFor(r.Context(), operation{id: "openapi"}, err).ServeHTTP(w, r)
			return
		}
		w.Header().Set("Content-Type", "application/yaml")
		_, _ = w.Write(text) // The caller has gone.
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
						"and admin includes the others. A gateway without tokens needs none from its own machine.",
				}},
			},
		},
		Formats:                      map[string]huma.Format{"application/json": format, "json": format},
		DefaultFormat:                "application/json",
		RejectUnknownQueryParameters: true,
	}
}

// schemaNames is for the types whose names say too little without their packages'.
// Generated clients take their own names from these, so they must not change.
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

// schemaName may give two types one name, at which huma panics.
func schemaName(t reflect.Type, hint string) string {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	return cmp.Or(schemaNames[t], huma.DefaultSchemaNamer(t, hint))
}

// openAnswers lets later releases add members to what no request holds. Requests
// stay closed, so that a misspelt member is refused.
func openAnswers(file *huma.OpenAPI) {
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
