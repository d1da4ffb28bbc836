package api

import (
	"bytes"
	"encoding/json"
	"net/http"
	"path"
	"reflect"
	"strings"
	"sync"

	"github.com/danielgtaylor/huma/v2"
)

const (
	openAPIPath    = Prefix + "/openapi.yaml"
	securityScheme = "token"
)

// serveOpenAPI comes after the routes, which it describes.
func (h *Handler) serveOpenAPI() {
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
				Schemas: huma.NewMapRegistry("#/components/schemas/", schemaNamer()),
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

// schemaNamer names a schema after its type, and after its package too if
// another type has taken the name.
func schemaNamer() func(reflect.Type, string) string {
	owners := map[string]reflect.Type{}
	return func(t reflect.Type, hint string) string {
		for t.Kind() == reflect.Pointer {
			t = t.Elem()
		}
		name := huma.DefaultSchemaNamer(t, hint)
		if t.Kind() != reflect.Struct || t.PkgPath() == "" {
			return name
		}
		if owner, taken := owners[name]; taken && owner != t {
			pkg := path.Base(t.PkgPath())
			return strings.ToUpper(pkg[:1]) + pkg[1:] + name
		}
		owners[name] = t
		return name
	}
}
