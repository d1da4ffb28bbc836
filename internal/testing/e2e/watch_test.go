//go:build e2e

package e2e

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"contractgateway/internal/state/store/storetest"
	"contractgateway/internal/testing/e2e/audit"
	"contractgateway/internal/testing/e2e/clients"
	"contractgateway/internal/testing/e2e/rig"
	"contractgateway/internal/watch/pager/fakes"
)

// watchedTopics creates topics and collects their configuration. Each topic has its own owner and webhook, both
// named after the topic.
type watchedTopics struct {
	*testing.T
	pagers    *fakes.Services
	config    string
	contracts map[string]string
}

func newWatchedTopics(t *testing.T) *watchedTopics {
	pagers, err := fakes.Start()
	rig.Must(t, err)
	t.Cleanup(pagers.Close)
	return &watchedTopics{T: t, pagers: pagers, config: "owners:\n", contracts: map[string]string{}}
}

func (w *watchedTopics) topic(prefix, promises string) string {
	topic := rig.Name(prefix)
	rig.Shared(w).CreateTopic(w, topic, 3, nil)
	w.config += fmt.Sprintf("  %s:\n    - %s\n", topic, w.pagers.Route(fakes.Webhook, topic))
	w.contracts[topic+".yaml"] = fmt.Sprintf("topic: %[1]s\nversion: 1\nowner: %[1]s\nfields: {id: integer, note: {type: string, max_null: 10%%}}\n", topic) + promises
	return topic
}

// wantPages waits until a topic's owner has received at least len(actions) pages, and requires that the pages have
// exactly those actions. It returns the pages' bodies.
func (w *watchedTopics) wantPages(topic string, actions ...string) (text string) {
	w.Helper()
	var got []string
	rig.Eventually(w, "the pages for "+topic, func(context.Context) error {
		got, text = nil, ""
		for _, page := range w.pagers.Calls(fakes.Webhook, topic) {
			got, text = append(got, strings.TrimPrefix(page.Action, "incident.")), text+string(page.Body)
		}
		if len(got) < len(actions) {
			return fmt.Errorf("there are only %q", got)
		}
		return nil
	})
	if !slices.Equal(got, actions) {
		w.Fatalf("the pages for %s are %q, want %q:\n%s", topic, got, actions, text)
	}
	return text
}

func TestThreeReplicasPageOnceThoughTheLeaseHolderIsKilled(t *testing.T) {
	t.Parallel()
	kafka, w := rig.Shared(t), newWatchedTopics(t)
	withNulls := w.topic("patchy", "policy: {null_window: 3s, null_min_records: 100}")
	skewed := w.topic("lopsided", "freshness: {every: 6s, grace: 2s}")
	options := rig.GatewayOptions{Config: w.config + "registry: " + storetest.StartPostgres(t).Database(t), Args: []string{"--contracts="}}
	replicas := []*rig.Gateway{kafka.StartGateway(t, options), kafka.StartGateway(t, options), kafka.StartGateway(t, options)}
	holder := 0
	rig.Eventually(t, "a lease holder", func(context.Context) error {
		holder = slices.IndexFunc(replicas, func(g *rig.Gateway) bool { return strings.Contains(g.Log(), "now watches") })
		if holder < 0 {
			return errors.New("no replica has taken the lease")
		}
		return nil
	})
	busy, idle := replicas[(holder+1)%3], replicas[(holder+2)%3]
	stop := startSteadyProducer(t, busy, skewed, "web")

	folder := t.TempDir()
	for name, text := range w.contracts {
		rig.Must(t, os.WriteFile(filepath.Join(folder, name), []byte(text), 0o600))
	}
	rig.Must(t, checkCommand(t.Context(), idle, 0, withNulls, "apply", folder))
	for _, replica := range replicas {
		rig.Eventually(t, "the contracts", func(ctx context.Context) error {
			return checkCommand(ctx, replica, 0, `"mode": "enforce"`, "status", withNulls, "--json")
		})
	}
	for _, replica := range replicas {
		w.wantPages(withNulls)
		rig.Must(t, sendBatch(t, fixture{kafka, replica, withNulls}.franz(t), slices.Repeat([]audit.Record{{Value: []byte(`{"id":1}`)}}, 40), versionOne...))
	}
	if text := w.wantPages(withNulls, "opened"); !strings.Contains(text, `"null_breach"`) || !strings.Contains(text, `"records":120`) {
		t.Errorf("the page does not tell of 120 nulls: %s", text)
	}

	// Pages are delivered at least once. Killing the lease holder before it has recorded this delivery would
	// repeat the page.
	rig.Eventually(t, "the page to be noted as sent", func(ctx context.Context) error {
		return checkCommand(ctx, idle, 0, `"state": "sent"`, "incidents", "show", "1", "--json")
	})
	replicas[holder].Kill(t)
	for _, replica := range []*rig.Gateway{busy, idle} {
		rig.Must(t, sendBatch(t, fixture{kafka, replica, withNulls}.franz(t), slices.Repeat([]audit.Record{numbered(1)}, 60), versionOne...))
	}
	startSteadyProducer(t, idle, withNulls, "web")
	w.wantPages(withNulls, "opened", "resolved")
	w.wantPages(skewed)

	// Stopping the producer must cause a page, which proves that the check for a false page above could have
	// failed. The wait also gives a repeated page time to arrive.
	stop()
	if text := w.wantPages(skewed, "opened"); !strings.Contains(text, `"silence"`) {
		t.Errorf("the page does not tell of silence: %s", text)
	}
	w.wantPages(withNulls, "opened", "resolved")
}

func TestTransactionMarkersAreNotMistakenForABypass(t *testing.T) {
	t.Parallel()
	kafka, w := rig.Shared(t), newWatchedTopics(t)
	committed, bypassed := w.topic("committed", "policy: {null_window: 5s}"), w.topic("bypassed", "")
	gateway := kafka.StartGateway(t, rig.GatewayOptions{Config: w.config, Contracts: w.contracts})
	records := []audit.Record{numbered(1), numbered(2), numbered(3), numbered(4)}
	slow := fixture{kafka, gateway, committed}.franz(t, kgo.TransactionalID(committed), kgo.TransactionTimeout(rig.Timeout))
	rig.Must(t, slow.BeginTransaction())
	rig.Must(t, sendBatch(t, slow, records, versionOne...))
	rig.Must(t, sendBatch(t, fixture{kafka, gateway, bypassed}.franz(t), records, versionOne...))

	// Delay the commit, so that the gateway has seen no recent records that could account for the offset of the
	// transaction marker.
	<-time.After(8 * time.Second)
	rig.Must(t, slow.EndTransaction(rig.Context(t), kgo.TryCommit))
	kafka.AwaitRecords(t, committed, len(records)+1)
	direct, err := clients.NewFranz(clients.Connection{Bootstrap: kafka.Bootstrap(rig.Plaintext)}, kgo.DefaultProduceTopic(bypassed))
	rig.Must(t, err)
	defer direct.Close()
	// Send one more record directly than went through the gateway. The gateway allows for the records that it
	// forwarded before it first read the end offsets, because they might not have been written yet.
	rig.Must(t, sendBatch(t, direct, append(records, numbered(5))))

	if text := w.wantPages(bypassed, "opened"); !strings.Contains(text, `"bypass"`) {
		t.Errorf("the page does not tell of a bypass: %s", text)
	}
	rig.Must(t, checkCommand(t.Context(), gateway, 1, "bypasses", "status", bypassed))
	rig.Must(t, checkCommand(t.Context(), gateway, 0, "no incidents", "incidents", "list", "--all", "--topic", committed))
}
