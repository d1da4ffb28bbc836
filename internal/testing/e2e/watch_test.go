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

// watched is new topics, each with an owner and a webhook of its own name.
type watched struct {
	*testing.T
	pagers    *fakes.Services
	config    string
	contracts map[string]string
}

func newWatched(t *testing.T) *watched {
	pagers, err := fakes.Start()
	must(t, err)
	t.Cleanup(pagers.Close)
	return &watched{T: t, pagers: pagers, config: "owners:\n", contracts: map[string]string{}}
}

func (w *watched) topic(prefix, promises string) string {
	topic := rig.Name(prefix)
	rig.Shared(w).CreateTopic(w, topic, 3, nil)
	w.config += fmt.Sprintf("  %s:\n    - %s\n", topic, w.pagers.Route(fakes.Webhook, topic))
	w.contracts[topic+".yaml"] = fmt.Sprintf("topic: %[1]s\nversion: 1\nowner: %[1]s\nfields: {id: integer, note: {type: string, max_null: 10%%}}\n", topic) + promises
	return topic
}

// wantPages waits until a topic's owner has had as many pages, and checks what they were.
func (w *watched) wantPages(topic string, actions ...string) (text string) {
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
	kafka, w := rig.Shared(t), newWatched(t)
	patchy := w.topic("patchy", "policy: {null_window: 3s, null_min_records: 100}")
	lopsided := w.topic("lopsided", "freshness: {every: 6s, grace: 2s}")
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
	stop := startTrickle(t, busy, lopsided, "web")

	folder := t.TempDir()
	for name, text := range w.contracts {
		must(t, os.WriteFile(filepath.Join(folder, name), []byte(text), 0o600))
	}
	must(t, commandSays(t.Context(), idle, 0, patchy, "apply", folder))
	for _, replica := range replicas {
		rig.Eventually(t, "the contracts", func(ctx context.Context) error {
			return commandSays(ctx, replica, 0, `"mode": "enforce"`, "status", patchy, "--json")
		})
	}
	for _, replica := range replicas {
		w.wantPages(patchy)
		must(t, sendBatch(t, route{kafka, replica, patchy}.franz(t), slices.Repeat([]audit.Record{{Value: []byte(`{"id":1}`)}}, 40), versionOne...))
	}
	if text := w.wantPages(patchy, "opened"); !strings.Contains(text, `"null_breach"`) || !strings.Contains(text, `"records":120`) {
		t.Errorf("the page does not tell of 120 nulls: %s", text)
	}

	// Delivery is at least once: a replica that dies between sending and noting it causes a repeat.
	rig.Eventually(t, "the page to be noted as sent", func(ctx context.Context) error {
		return commandSays(ctx, idle, 0, `"state": "sent"`, "incidents", "show", "1", "--json")
	})
	replicas[holder].Kill(t)
	for _, replica := range []*rig.Gateway{busy, idle} {
		must(t, sendBatch(t, route{kafka, replica, patchy}.franz(t), slices.Repeat([]audit.Record{numbered(1)}, 60), versionOne...))
	}
	startTrickle(t, idle, patchy, "web")
	w.wantPages(patchy, "opened", "resolved")
	w.wantPages(lopsided)

	// A real silence shows that a false page could have come, and gives a repeated one time to.
	stop()
	if text := w.wantPages(lopsided, "opened"); !strings.Contains(text, `"silence"`) {
		t.Errorf("the page does not tell of silence: %s", text)
	}
	w.wantPages(patchy, "opened", "resolved")
}

func TestABypassIsToldFromATransactionsMarkers(t *testing.T) {
	t.Parallel()
	kafka, w := rig.Shared(t), newWatched(t)
	committed, bypassed := w.topic("committed", "policy: {null_window: 5s}"), w.topic("bypassed", "")
	gateway := kafka.StartGateway(t, rig.GatewayOptions{Config: w.config, Contracts: w.contracts})
	records := []audit.Record{numbered(1), numbered(2), numbered(3), numbered(4)}
	slow := route{kafka, gateway, committed}.franz(t, kgo.TransactionalID(committed), kgo.TransactionTimeout(rig.Patience))
	must(t, slow.BeginTransaction())
	must(t, sendBatch(t, slow, records, versionOne...))
	must(t, sendBatch(t, route{kafka, gateway, bypassed}.franz(t), records, versionOne...))

	// The commit comes so late that no record seen lately explains its markers.
	<-time.After(8 * time.Second)
	must(t, slow.EndTransaction(patient(t), kgo.TryCommit))
	kafka.AwaitRecords(t, committed, len(records)+1)
	direct, err := clients.NewFranz(clients.Connection{Bootstrap: kafka.Bootstrap(rig.Plaintext)}, kgo.DefaultProduceTopic(bypassed))
	must(t, err)
	defer direct.Close()
	// Records that passed before the first reading of the offsets may yet have to land, so they excuse as many.
	must(t, sendBatch(t, direct, append(records, numbered(5))))

	if text := w.wantPages(bypassed, "opened"); !strings.Contains(text, `"bypass"`) {
		t.Errorf("the page does not tell of a bypass: %s", text)
	}
	must(t, commandSays(t.Context(), gateway, 1, "bypasses", "status", bypassed))
	must(t, commandSays(t.Context(), gateway, 0, "no incidents", "incidents", "list", "--all", "--topic", committed))
}
