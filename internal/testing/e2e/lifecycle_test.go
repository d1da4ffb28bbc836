//go:build e2e

package e2e

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"contractgateway/internal/testing/e2e/audit"
	"contractgateway/internal/testing/e2e/clients"
	"contractgateway/internal/testing/e2e/rig"
	"contractgateway/internal/watch/pager/fakes"
)

// A lifecycle takes one topic from having no contract to a replay. Its single idempotent producer never sets the
// contract-version header.
type lifecycle struct {
	*testing.T
	fixture
	producer *clients.Franz
	// want maps each key to the value that a consumer must see at the end of the test.
	want map[string]string
}

// send sends count orders in one batch, which must be acknowledged. The name argument is the name of the orders'
// amount field.
func (s *lifecycle) send(count int, name string) {
	s.Helper()
	batch := make([]audit.Record, count)
	for i := range batch {
		n := len(s.want)
		order := fmt.Sprintf(`{"order_id":"0b6c7e52-3f1a-4c8e-9d2b-%012d", %q: %d.50,"placed_at":%q}`,
			n, name, 10+n%90, time.Now().UTC().Format(time.RFC3339))
		batch[i] = audit.Record{Key: []byte(strconv.Itoa(n)), Value: []byte(order)}
		s.want[strconv.Itoa(n)] = strings.Replace(order, name, "amount", 1)
	}
	rig.Must(s.T, sendBatch(s.T, s.producer, batch))
}

// run runs a gateway command once. The command must succeed and print text.
func (s *lifecycle) run(text string, args ...string) {
	s.Helper()
	rig.Must(s.T, checkCommand(rig.Context(s.T), s.gateway, 0, text, args...))
}

func (s *lifecycle) await(status int, text string, args ...string) (output []byte) {
	s.Helper()
	rig.Eventually(s, strings.Join(args, " "), func(ctx context.Context) (err error) {
		output, err = commandOutput(ctx, s.gateway, status, text, args...)
		return err
	})
	return output
}

// sendUntil keeps sending orders with the renamed amount field until happened returns true.
func (s *lifecycle) sendUntil(what string, happened func() bool) {
	s.Helper()
	rig.Eventually(s, what, func(context.Context) error {
		done := happened()
		s.send(5, "amount_total")
		if !done {
			return errors.New("not yet")
		}
		return nil
	})
}

func TestFromNoContractToAReplayedRename(t *testing.T) {
	t.Parallel()
	kafka, topic := rig.Shared(t), rig.Name("story")
	kafka.CreateTopic(t, topic, 3, nil)
	pagers, err := fakes.Start()
	rig.Must(t, err)
	t.Cleanup(pagers.Close)
	gateway := kafka.StartGateway(t, rig.GatewayOptions{Args: []string{"--contracts="}, Config: fmt.Sprintf(
		"defaults: {null_window: 5s}\ntopics: [{match: %s, owner: payments}]\nowners: {payments: [%s]}", topic, pagers.Route(fakes.PagerDuty, topic))})
	s := &lifecycle{T: t, fixture: fixture{kafka, gateway, topic}, want: map[string]string{}}
	s.producer = s.franz(t, kgo.ClientID("shop"))
	pages := func() (actions []string) {
		for _, page := range pagers.Calls(fakes.PagerDuty, topic) {
			actions = append(actions, page.Action)
		}
		return actions
	}

	t.Log("observe, draft and apply")
	s.send(300, "amount")
	draft := s.await(0, "order_id: uuid", "draft", "--live", topic)
	s.await(0, `"producer": "shop"`, "rollout", "start", "--window", "6w", "--dry-run", "--json")
	file := filepath.Join(t.TempDir(), "draft.yaml")
	rig.Must(t, os.WriteFile(file, draft, 0o600))
	s.run(`"code": "no_contract"`, "rollout", "start", "--window", "6s", "--json")
	s.run("created", "apply", file)

	t.Log("the window ends")
	s.await(0, "The window ended", "rollout", "status", topic)
	s.await(0, "\"mode\": \"enforce\",\n  \"versions\": [\n    \"1\"", "status", topic, "--json")
	s.send(100, "amount")
	if written := len(kafka.Read(t, topic)); written != 400 || kafka.Exists(t, s.deadLetterTopic()) || pages() != nil {
		t.Fatalf("under the draft %d of 400 records were written, with the pages %q:\n%s", written, pages(), draft)
	}

	t.Log("the producer renames a field")
	s.send(100, "amount_total")
	if written, letters := len(kafka.Read(t, topic)), len(kafka.Read(t, s.deadLetterTopic())); written != 400 || letters != 100 {
		t.Fatalf("%d records were written and %d are dead letters, want 400 and 100", written, letters)
	}
	s.sendUntil("a page", func() bool { return pages() != nil })
	if page := string(pagers.Calls(fakes.PagerDuty, topic)[0].Body); !strings.Contains(page, "amount_total") || !strings.Contains(page, s.deadLetterTopic()) {
		t.Errorf("the page does not tell of both the rename and its dead letters: %s", page)
	}
	var drift struct{ Events []struct{ ID int } }
	rig.Must(t, json.Unmarshal(s.await(1, `"renamed"`, "drift", "list", topic, "--json"), &drift))
	if len(drift.Events) != 1 {
		t.Fatalf("the rename is %d events", len(drift.Events))
	}

	t.Log("accept with remap while the producer runs, and replay")
	changes := func() int { return strings.Count(gateway.Log(), "new rules are in force") }
	before := changes()
	s.run("amount_total", "drift", "accept", strconv.Itoa(drift.Events[0].ID), "--remap")
	s.sendUntil("the alias", func() bool { return changes() > before })
	letters := len(kafka.Read(t, s.deadLetterTopic()))
	s.run("", "dlq", "replay", topic)
	s.run("", "dlq", "replay", topic)
	s.sendUntil("the page to resolve", func() bool { return len(pages()) > 1 })

	if got := pages(); !slices.Equal(got, []string{"trigger", "resolve"}) {
		t.Errorf("the owner got %q, want one page and its end", got)
	}
	if now := len(kafka.Read(t, s.deadLetterTopic())); now != letters {
		t.Errorf("%d records were dead-lettered in spite of the alias", now-letters)
	}
	for _, record := range kafka.Read(t, topic, kgo.FetchIsolationLevel(kgo.ReadCommitted())) {
		if want := s.want[string(record.Key)]; string(record.Value) != want {
			t.Fatalf("record %s is %s, want it once, as %s", record.Key, record.Value, want)
		}
		delete(s.want, string(record.Key))
	}
	if len(s.want) > 0 {
		t.Errorf("%d acknowledged records never reached the consumer", len(s.want))
	}
}
