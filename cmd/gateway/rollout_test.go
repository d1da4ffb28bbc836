package main

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"contractgateway/internal/server"
	"contractgateway/internal/state/catalog"
)

func TestRollout(t *testing.T) {
	t.Parallel()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	write := func(name, text string) string {
		path := filepath.Join(t.TempDir(), name)
		must(os.WriteFile(path, []byte(text), 0o600))
		return path
	}
	contractOf := func(topic string) string {
		return write("c.yaml", "{topic: "+topic+", version: 1, owner: payments, fields: {id: integer}, policy: {default_version: 1}}")
	}
	gateway := startEmbedded(t, server.Options{
		Timing:     catalog.Timing{Delay: time.Millisecond},
		ConfigFile: write("gateway.yaml", "defaults: {null_window: 3s}\ntopics: [{match: logs, mode: observe}]"),
	})
	client, err := kgo.NewClient(kgo.SeedBrokers(gateway.Addr()), kgo.ClientID("web"))
	must(err)
	defer client.Close()
	_, err = kadm.NewClient(client).CreateTopics(t.Context(), 1, 1, nil, "clicks", "logs", "app-changelog")
	must(err)

	// says sends a record to clicks and runs a command, and repeats both until the exit status and the output match.
	says := func(want int, pattern string, args ...string) {
		t.Helper()
		for deadline := time.Now().Add(time.Minute); ; time.Sleep(200 * time.Millisecond) {
			must(client.ProduceSync(t.Context(), &kgo.Record{Topic: "clicks", Value: []byte(`{"id":"a"}`)}).FirstErr())
			var output strings.Builder
			exit := run(t.Context(), append(args, "--server", gateway.HTTPAddr()), nil, &output, &output)
			if exit == want && regexp.MustCompile("(?s)"+pattern).MatchString(output.String()) {
				return
			} else if time.Now().After(deadline) {
				t.Fatalf("%v: want exit status %d and %s, got %d and:\n%s", args, want, pattern, exit, &output)
			}
		}
	}
	says(0, "created", "apply", contractOf("orders"))
	says(2, "needs a window", "rollout", "start")
	says(2, "longer than zero", "rollout", "start", "--window", "0s")
	says(2, "there is no rollout", "rollout", "extend", "--by", "1w")
	says(2, "no topic", "rollout", "status", "clikcs")
	says(0, "Nothing was stored.*Waiting: 1,", "rollout", "start", "--window", "6w", "--dry-run")
	says(0, "There is no rollout.*clicks +it has no contract and no date", "rollout")

	says(0, "Started", "rollout", "start", "--window", "6d")
	says(2, "started a rollout already", "rollout", "start", "--window", "6w")
	says(1, `clicks +unowned [^\n]* web [^\n]* all: no contract\n\nEnforced:.*\norders .*app-changelog +it is internal\n.*logs +its mode is observe, from topics`,
		"rollout", "status")
	says(1, "warning.*without a contract every record will be blocked.*enforce_from [^\n]* rollout", "status", "clicks")
	says(0, "created", "apply", contractOf("clicks"))
	says(1, `web [^\n]* \d+ records?: wrong_type id`, "rollout", "status", "clicks")
	says(0, `ends at [^\n]*in (19d|20d)`, "rollout", "extend", "--by", "2w")
	says(2, "clicks is enforced at once", "rollout", "cancel")
	says(0, "enforced by their own policy: clicks", "rollout", "cancel", "--force")
	says(0, "There is no rollout", "rollout", "cancel")
	says(0, "rollout cancel.*rollout extend.*rollout start", "audit")
}
