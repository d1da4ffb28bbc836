//go:build unix

package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"contractgateway/internal/watch/pager/fakes"
)

func TestPageTestReportsEachRoute(t *testing.T) {
	services, err := fakes.Start()
	if err != nil {
		t.Fatal(err)
	}
	defer services.Close()
	services.Break(fakes.Slack, "hunter2", fakes.Response{Status: 404, Body: "channel_not_found"})
	file := filepath.Join(t.TempDir(), "gateway.yaml")
	settings := "owners:\n  payments: [" + services.Route(fakes.PagerDuty, "a") + ", " + services.Route(fakes.Slack, "hunter2") + "]\n" +
		"  risk/eu: [" + services.Route(fakes.Teams, "a") + "]\n"
	if err := os.WriteFile(file, []byte(settings), 0o600); err != nil {
		t.Fatal(err)
	}
	output, stop := launch(t, nil, "}", append([]string{"serve", "--embedded", "--json", "--config", file}, freePorts...)...)
	defer stop()
	var server serving
	if err := json.Unmarshal([]byte(output), &server); err != nil {
		t.Fatal(err)
	}

	for _, test := range []struct {
		args   string
		status int
		want   string
	}{
		{"test payments", exitFindings, `pagerduty +critical +sent\npayments +slack +info +failed: it answered 404 Not Found: channel_not_found`},
		{"test payments --json", exitFindings, `"failure": "it answered 404`},
		{"test risk/eu", 0, `teams +info +sent`},
		{"test paymnts", exitCannotRun, `neither "paymnts" nor default_owner has a route\nhint: did you mean "payments"`},
		{"test", exitCannotRun, `name one owner`},
		{"payments", exitCannotRun, `gateway page test OWNER`},
	} {
		var out strings.Builder
		status := run(t.Context(), strings.Fields("page "+test.args+" --server "+server.HTTP), nil, &out, &out)
		wantMatches(t, out.String(), test.want)
		if status != test.status || strings.Contains(out.String(), "hunter2") {
			t.Errorf("page %s exits with %d, want %d, after:\n%s", test.args, status, test.status, &out)
		}
	}
}
