package api

import (
	"bytes"
	"flag"
	"net/http"
	"net/http/httptest"
	"os"
	"testing"

	"contractgateway/internal/config"
	"contractgateway/internal/ops"
	"contractgateway/internal/web/auth"
)

const openAPIFile = "../../../docs/openapi.yaml"

var update = flag.Bool("update", false, "rewrite "+openAPIFile)

func TestOpenAPIFileIsTheOneServed(t *testing.T) {
	guard := auth.Guard{Settings: func() config.HTTP { return config.HTTP{} }, Loopback: true}
	served := httptest.NewRecorder()
	NewHandler(&ops.Ops{}, guard, nil).ServeHTTP(served, httptest.NewRequest(http.MethodGet, "http://localhost"+openAPIPath, nil))
	if served.Code != http.StatusOK {
		t.Fatalf("status %d: %s", served.Code, served.Body)
	}
	if *update {
		if err := os.WriteFile(openAPIFile, served.Body.Bytes(), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	committed, err := os.ReadFile(openAPIFile)
	if err != nil || !bytes.Equal(bytes.ReplaceAll(committed, []byte("\r\n"), []byte("\n")), served.Body.Bytes()) {
		t.Errorf("docs/openapi.yaml does not describe the routes (%v); run `make openapi`", err)
	}
}

func TestOnlyResponsesMayHaveUnknownMembers(t *testing.T) {
	schemas := NewHandler(&ops.Ops{}, auth.Guard{}, nil).api.OpenAPI().Components.Schemas.Map()
	for name, closed := range map[string]bool{"Application": true, "ContractFile": true, "Mute": true, "Applied": false, "Incident": false, "Problem": false} {
		if got := schemas[name].AdditionalProperties; (got == false) != closed {
			t.Errorf("%s has additionalProperties %v", name, got)
		}
	}
}
