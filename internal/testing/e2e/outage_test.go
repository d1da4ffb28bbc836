//go:build e2e

package e2e

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"contractgateway/internal/state/store/storetest"
	"contractgateway/internal/testing/e2e/audit"
	"contractgateway/internal/testing/e2e/clients"
	"contractgateway/internal/testing/e2e/rig"
	"contractgateway/internal/watch/pager/fakes"
)

const (
	outageLength = time.Minute
	// tolerated is how long the steady topic's contract allows the topic to receive no records. The outage lasts
	// several times as long.
	tolerated = 15 * time.Second
)

func TestRegistryOutage(t *testing.T) {
	t.Parallel()
	kafka, database := rig.Shared(t), storetest.StartPostgres(t)
	pagers, err := fakes.Start()
	rig.Must(t, err)
	t.Cleanup(pagers.Close)

	// Each topic has its own owner and webhook, both named after the topic.
	steady, guarded, overridden := rig.Name("steady"), rig.Name("guarded"), rig.Name("overridden")
	folder, config := t.TempDir(), "registry: "+database.Database(t)+"\nowners:\n"
	for topic, rest := range map[string]string{
		steady:     "producers: [near, far]\nfreshness: {every: 10s, grace: 5s}\npolicy: {null_window: 10s, null_min_records: 10}",
		guarded:    "",
		overridden: "",
	} {
		kafka.CreateTopic(t, topic, 1, nil)
		config += fmt.Sprintf("  %s:\n    - %s\n", topic, pagers.Route(fakes.Webhook, topic))
		text := fmt.Sprintf("topic: %[1]s\nversion: 1\nowner: %[1]s\nfields: {id: integer, note: {type: string, max_null: 10%%}}\n", topic)
		rig.Must(t, os.WriteFile(filepath.Join(folder, topic+".yaml"), []byte(text+rest), 0o600))
	}
	options := rig.GatewayOptions{Config: config, Args: []string{"--contracts="}}
	replicas := []*rig.Gateway{kafka.StartGateway(t, options), kafka.StartGateway(t, options)}
	awaitEach := func(status int, text string, args ...string) {
		t.Helper()
		for _, replica := range replicas {
			rig.Eventually(t, text, func(ctx context.Context) error { return checkCommand(ctx, replica, status, text, args...) })
		}
	}
	rig.Must(t, checkCommand(t.Context(), replicas[0], 0, steady, "apply", folder))
	awaitEach(0, `"mode": "enforce"`, "status", steady, "--json")
	near, far := startSteadyProducer(t, replicas[0], steady, "near"), startSteadyProducer(t, replicas[1], steady, "far")
	awaitEach(0, `"evaluated": true`, "status", steady, "--json")

	database.Stop(t)
	over := time.After(outageLength)
	mixed := func(first int, bad audit.Destination) []audit.Record {
		return []audit.Record{numbered(first), {Key: []byte(strconv.Itoa(first + 1)), Value: []byte(`{"id":"text"}`), Want: bad}, numbered(first + 2)}
	}
	sent := map[string][]audit.Record{}
	sendThroughEach := func(topic string, bad audit.Destination) {
		t.Helper()
		for _, replica := range replicas {
			records := mixed(len(sent[topic]), bad)
			rig.Must(t, sendBatch(t, fixture{kafka, replica, topic}.franz(t), records, versionOne...))
			sent[topic] = append(sent[topic], records...)
		}
	}
	awaitEach(2, "the registry is down", "status")
	// The restart loses the record counts that this replica could not yet write to the registry.
	<-time.After(tolerated + 5*time.Second)
	replicas[1].Restart(t)
	sendThroughEach(guarded, audit.DeadLettered)
	sendThroughEach(overridden, audit.DeadLettered)
	rig.Must(t, checkCommand(t.Context(), replicas[1], 2, "gateway.yaml", "override", overridden, "--for", "1h"))
	for _, replica := range replicas {
		replica.WriteConfig(t, config+"overrides: [{match: "+overridden+", mode: observe}]\n")
	}
	awaitEach(2, "observe, by an override in gateway.yaml", "status", overridden)
	sendThroughEach(overridden, audit.InTopic)
	sendThroughEach(guarded, audit.DeadLettered)
	<-over

	database.Start(t)
	paged := func(topic string) func(context.Context) error {
		return func(context.Context) error {
			if len(pagers.Pages(fakes.Webhook, topic)) == 0 {
				return errors.New("no page has come")
			}
			return nil
		}
	}
	rig.Eventually(t, "the page for the violations during the outage", paged(guarded))
	<-time.After(tolerated + 5*time.Second)
	awaitEach(0, "fresh", "status", steady)
	if pages := pagers.Calls(fakes.Webhook, steady); len(pages) > 0 {
		t.Fatalf("a false page: %s", pages[0].Body)
	}

	// Stopping the producers must cause a page. This proves that the check for a false page above could have
	// failed.
	acknowledged := near() + far()
	rig.Eventually(t, "the page for a real silence", paged(steady))
	if written := len(kafka.Read(t, steady)); written != acknowledged || written < 100 {
		t.Errorf("%d records were acknowledged, and %d were written", acknowledged, written)
	}
	for topic, records := range sent {
		rig.Must(t, audit.Compare(records, kafka.Read(t, topic), kafka.Read(t, "dead-letter."+topic)).Err())
	}
}

func numbered(id int) audit.Record {
	return audit.Record{Key: []byte(strconv.Itoa(id)), Value: fmt.Appendf(nil, `{"id":%d,"note":"n"}`, id)}
}

// startSteadyProducer sends ten good records per second, and fails the test if any record fails. The returned
// function stops the producer and returns the number of acknowledged records.
func startSteadyProducer(t *testing.T, gateway *rig.Gateway, topic, producer string) (stop func() int) {
	client, err := clients.NewFranz(clients.Connection{Bootstrap: gateway.Addr}, kgo.ClientID(producer))
	rig.Must(t, err)
	stopping, acknowledged := make(chan struct{}), 0
	var running sync.WaitGroup
	running.Go(func() {
		for {
			select {
			case <-stopping:
				return
			case <-time.After(100 * time.Millisecond):
			}
			ctx, cancel := context.WithTimeout(context.Background(), rig.Timeout)
			err := client.ProduceSync(ctx, &kgo.Record{Topic: topic, Value: numbered(acknowledged).Value, Headers: versionOne}).FirstErr()
			cancel()
			if err != nil {
				t.Errorf("a record from %s failed: %v", producer, err)
				return
			}
			acknowledged++
		}
	})
	stop = sync.OnceValue(func() int {
		close(stopping)
		running.Wait()
		client.Close()
		return acknowledged
	})
	t.Cleanup(func() { stop() })
	return stop
}
