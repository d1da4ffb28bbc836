package server

import (
	"net/http"
	"strings"
	"testing"
)

func TestNoListeningBeyondLoopbackWithoutTokens(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.options.Embedded = true
	for _, address := range []string{":0", "0.0.0.0:0", "[::]:0"} {
		s.options.HTTP = address
		server, err := Start(t.Context(), s.options)
		if err == nil {
			server.Close()
		}
		s.wantError(err, "needs tokens", "--probes")
	}
}

func TestPortForProbesHasNoAPI(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.kafka()
	s.options.Probes = "127.0.0.1:0"
	address := s.start().probesAddr
	for path, want := range map[string]string{"/healthz": "200 ok", "/readyz": "200 ready", "/metrics": "200 # HELP", "/api/v1/caller": "404"} {
		if got := probe(address, path); !strings.HasPrefix(got, want) {
			t.Errorf("%s: got %.80q, want %q", path, got, want)
		}
	}
}

func TestForeignPagesReachNoRoute(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.kafka()
	server := s.start()
	for _, op := range s.operations(server, "") {
		for _, header := range []string{"Host: rebound.example", "Origin: https://page.example", "Sec-Fetch-Site: cross-site"} {
			if status, body := s.use(server, op, "", header); status != http.StatusForbidden {
				t.Errorf("%s with %s: %d %s", op.ID, header, status, body)
			}
		}
	}
}

func TestTokensFollowTheFile(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.kafka()
	server := s.start()
	await := func(token, want string) {
		s.await("the caller gets "+want, func() bool {
			_, body := s.ask(server, http.MethodGet, "/api/v1/caller", token, "")
			return strings.Contains(body, want)
		})
	}
	await("", `{"name":"local","role":"admin"}`)

	s.write("gateway.yaml", tokensYAML)
	await("", "needs a token")
	await(readToken, `{"name":"dbt","role":"read"}`)
	if got := probe(server.HTTPAddr(), "/metrics"); !strings.HasPrefix(got, "200") || strings.Contains(got, "gateway_api_denials_total 0") {
		t.Errorf("/metrics is closed, or counts no denial: %.80s", got)
	}

	s.write("gateway.yaml", strings.ReplaceAll(tokensYAML, readToken, readToken+"-next"))
	await(readToken, "does not know the token")
	await(readToken+"-next", `"dbt"`)

	s.write("gateway.yaml", "http: {tokens: [")
	s.await("the broken file is read", func() bool { return strings.Contains(s.log.String(), "keeping the previous") })
	await("", "needs a token")
	await(readToken+"-next", `"dbt"`)
}
