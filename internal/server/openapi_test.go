package server

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/santhosh-tekuri/jsonschema/v5"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"go.yaml.in/yaml/v3"

	"contractgateway/internal/health/drift"
)

// Every secret in these tests starts with secretMark.
const (
	secretMark   = "hunter2hunter2hunter2"
	adminToken   = secretMark + "-admin"
	readToken    = secretMark + "-read"
	publishToken = secretMark + "-publish"
	tokensYAML   = "http:\n  tokens:\n" +
		"  - {name: ci, role: admin, token: " + adminToken + "}\n" +
		"  - {name: dbt, role: read, token: " + readToken + "}\n" +
		"  - {name: shop, role: publish, topics: [orders], token: " + publishToken + "}\n"
)

// ask returns an answer's status and body. Headers are "Name: value".
func (s *site) ask(server *Server, method, path, token, body string, headers ...string) (int, string) {
	s.Helper()
	request, err := http.NewRequestWithContext(s.Context(), method, "http://"+server.HTTPAddr()+path, strings.NewReader(body))
	s.must(err)
	request.Close = true
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	for _, header := range headers {
		if name, value, _ := strings.Cut(header, ": "); name == "Host" {
			request.Host = value
		} else {
			request.Header.Set(name, value)
		}
	}
	response, err := http.DefaultClient.Do(request)
	s.must(err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	s.must(err)
	if all := fmt.Sprint(response.Header) + string(text); strings.Contains(all, secretMark) ||
		strings.Contains(all, base64.StdEncoding.EncodeToString([]byte(secretMark))) {
		s.Errorf("%s %s shows a secret: %s", method, path, all)
	}
	return response.StatusCode, string(text)
}

// documented is one operation of the OpenAPI file.
type documented struct {
	ID           string                `json:"operationId"`
	Security     []map[string][]string `json:"security"`
	method, path string
	reply, fault *jsonschema.Schema
}

// operations reads the file that the gateway serves, and fills in path parameters.
// Reads come first, and what removes something last.
func (s *site) operations(server *Server, token string) (all []documented) {
	_, text := s.ask(server, http.MethodGet, "/api/v1/openapi.yaml", token, "")
	var tree any
	s.must(yaml.Unmarshal([]byte(text), &tree))
	asJSON, err := json.Marshal(tree)
	s.must(err)
	var file struct {
		Paths map[string]map[string]documented
	}
	s.must(json.Unmarshal(asJSON, &file))
	schemas := jsonschema.NewCompiler()
	schemas.AssertFormat = true
	s.must(schemas.AddResource("openapi.json", bytes.NewReader(asJSON)))
	escape := func(key string) string { return url.PathEscape(strings.ReplaceAll(key, "/", "~1")) }
	examples := strings.NewReplacer("{topic}", "orders", "{version}", "1", "{id}", "1", "{owner}", "payments", "{letter}", "0:0")
	for _, method := range []string{"get", "post", "put", "patch", "delete"} {
		for _, path := range slices.Backward(slices.Sorted(maps.Keys(file.Paths))) {
			op, ok := file.Paths[path][method]
			if !ok {
				continue
			}
			op.method, op.path = strings.ToUpper(method), examples.Replace(path)
			if strings.Contains(op.path, "{") {
				s.Fatalf("add an example for the parameter in %s", op.path)
			}
			at := "openapi.json#/paths/" + escape(path) + "/" + method + "/responses/"
			op.reply = schemas.MustCompile(at + "200/content/application~1json/schema")
			op.fault = schemas.MustCompile(at + "default/content/application~1problem+json/schema")
			all = append(all, op)
		}
	}
	if len(all) == 0 {
		s.Fatalf("the file has no operations: %s", text)
	}
	return all
}

// inputs holds the query and the body of each operation that needs one.
var inputs = map[string][2]string{
	"applyContracts":   {"", `{"contracts":[{"source":"topic: refunds\nversion: 1\nowner: payments\nfields: {id: uuid}"}]}`},
	"rollBackContract": {"", `{"dry_run":true}`},
	"retireVersion":    {"?dry_run=true"},
	"muteIncident":     {"", `{"for":"1h"}`},
	"setOverride":      {"", `{"topic":"orders","mode":"observe","for":"1h"}`},
	"startReplay":      {"", `{"dry_run":true}`},
	"publishRecords":   {"", goodOrder},
	"acceptDrift":      {"", `{}`},
	"clearOverride":    {"?topic=orders"},
	"startRollout":     {"", `{"window":"6w"}`},
	"extendRollout":    {"", `{"by":"1w"}`},
}

// use calls an operation, and holds its answer to the documented schema.
func (s *site) use(server *Server, op documented, token string, headers ...string) (int, string) {
	s.Helper()
	status, body := s.ask(server, op.method, op.path+inputs[op.ID][0], token, inputs[op.ID][1], headers...)
	schema := op.fault
	if status == http.StatusOK {
		schema = op.reply
	}
	var answer any
	if err := json.Unmarshal([]byte(body), &answer); err != nil {
		s.Errorf("%s answers %d, but not in JSON: %s", op.ID, status, body)
	} else if err := schema.Validate(answer); err != nil {
		s.Errorf("%s answers %d, but not as documented: %#v\n%s", op.ID, status, err, body)
	}
	return status, body
}

// withSecrets configures one of each kind. Some routes lead to a service that
// repeats what it is sent, and the others to one that hangs up.
func (s *site) withSecrets(more string) {
	tattler := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if strings.Contains(r.URL.Path, "rude") {
			panic(http.ErrAbortHandler)
		}
		_, key, _ := strings.Cut(string(body), `"routing_key"`)
		http.Error(w, fmt.Sprintf("%.40s %s %s", key, r.URL, r.Header.Get("Authorization")), http.StatusBadRequest)
	}))
	s.Cleanup(tattler.Close)
	s.kafka(kfake.EnableSASL(), kfake.Superuser("PLAIN", "gateway", secretMark))
	s.write("gateway.yaml", tokensYAML+more+strings.NewReplacer("SECRET", secretMark, "HOST", tattler.Listener.Addr().String()).Replace(`
kafka: {sasl: {mechanism: PLAIN, username: gateway, password: SECRET}}
defaults: {null_window: 5s}
owners:
  payments:
    - {pagerduty: SECRET01234567890, url: "http://HOST", min_severity: info}
    - slack: http://HOST/services/SECRET
    - slack: http://HOST/rude/SECRET
    - teams: http://HOST/flow?sig=SECRET
    - alertmanager: http://me:SECRET@HOST
    - {webhook: "http://HOST/hook?key=SECRET", secret: SECRET}
`))
}

func TestEveryRouteAnswersAsDocumentedAndShowsNoSecret(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.withSecrets("")
	server := s.start()
	producer := s.client(server, kgo.SASL(plain.Auth{User: "gateway", Pass: secretMark}.AsMechanism()))
	paused := drift.Event{Topic: "orders", Source: drift.Traffic, Action: drift.Pause, State: drift.Open, Severity: "info", Paused: []string{"till"}}
	s.must(server.store.SaveDriftCase(t.Context(), &drift.TrackedEvent{Event: paused}, time.Now()))
	s.must(s.produce(producer, "orders", goodOrder))
	s.await("an incident's pages have failed", func() bool {
		s.must(s.produce(producer, "orders", badOrder))
		_, report := s.ask(server, http.MethodGet, "/api/v1/incidents/1", readToken, "")
		return strings.Count(report, `"failed"`) >= 4
	})

	s.ask(server, http.MethodPost, "/api/v1/topics/orders/replays", adminToken, "{}")
	s.publishContracts(server, ordersContract+"description: A second revision, to roll back from.\n")

	operations := s.operations(server, readToken)
	for i, op := range operations {
		role := op.Security[0]["token"][0]
		if op.method != http.MethodGet && role == "read" {
			t.Errorf("%s changes something, but needs only the role %s", op.ID, role)
		}
		refused := map[string]int{"": http.StatusUnauthorized, publishToken: http.StatusForbidden}
		if i < 5 { // More wrong tokens than these would be slowed.
			refused[secretMark] = http.StatusUnauthorized
		}
		token := readToken
		switch role {
		case "admin":
			refused[readToken], token = http.StatusForbidden, adminToken
		case "publish":
			refused[readToken], token = http.StatusForbidden, publishToken
			delete(refused, publishToken)
		}
		for token, want := range refused {
			if status, body := s.use(server, op, token); status != want {
				t.Errorf("%s with the token %q: %d %s", op.ID, token, status, body)
			}
		}
		if status, body := s.use(server, op, token, "contract-version: 1"); status != http.StatusOK {
			t.Errorf("%s: %d %s", op.ID, status, body)
		}
	}
	// Now they show what the changes left.
	for _, op := range operations {
		if op.method == http.MethodGet {
			s.use(server, op, adminToken)
		}
	}
	if _, audit := s.ask(server, http.MethodGet, "/api/v1/audit", readToken, ""); !strings.Contains(audit, `"actor":"ci"`) {
		t.Errorf("the audit log does not name the token: %s", audit)
	}
	s.ask(server, http.MethodGet, "/metrics", "", "")
	s.wantLogged(0, secretMark)
}

func TestRoutesShowNoSecretOfARegistryThatIsDown(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	notPostgres := httptest.NewUnstartedServer(nil)
	notPostgres.Config.ReadHeaderTimeout = time.Millisecond
	notPostgres.Start()
	defer notPostgres.Close()
	database := notPostgres.Listener.Addr().String() + "/rules"

	// The gateway starts from a local copy of the rules, made to look like that database's.
	s.kafka()
	s.options.Data = filepath.Join(s.dir, "data")
	earlier := s.start()
	earlier.Close()
	local, err := os.ReadFile(filepath.Join(s.options.Data, "rules.json"))
	s.must(err)
	s.write("data/rules.json", strings.Replace(string(local), earlier.store.String(), "PostgreSQL at "+database, 1))

	s.withSecrets("registry: postgres://gateway:" + secretMark + "@" + database + "?sslmode=disable\n")
	s.options.Contracts, s.options.pace.registry = "", time.Second
	server, unavailable := s.start(), 0
	for _, op := range s.operations(server, adminToken) {
		switch status, body := s.use(server, op, adminToken); status {
		case http.StatusServiceUnavailable:
			unavailable++
		case http.StatusInternalServerError:
			t.Errorf("%s does not say that the registry is down: %s", op.ID, body)
		}
	}
	if _, metrics := s.ask(server, http.MethodGet, "/metrics", "", ""); unavailable == 0 || !strings.Contains(metrics, "\ngateway_registry_up 0\n") {
		t.Errorf("%d routes were unavailable, and the metrics are:\n%s", unavailable, metrics)
	}
	s.wantLogged(0, secretMark)
}
