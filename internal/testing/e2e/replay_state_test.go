//go:build e2e

package e2e

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/twmb/franz-go/pkg/kgo"

	"contractgateway/internal/testing/e2e/rig"
)

// A replayFixture is a topic with two contract versions. Version 1 requires the field n to be an integer, and
// version 2 requires a string.
type replayFixture struct {
	*testing.T
	kafka   *rig.Cluster
	gateway *rig.Gateway
	topic   string
}

func (r replayFixture) record(key, value string, at time.Time) *kgo.Record {
	record := &kgo.Record{Topic: r.topic, Key: []byte(key), Timestamp: at, Headers: []kgo.RecordHeader{{Key: "contract-version", Value: []byte("1")}}}
	if value != "" {
		record.Value = []byte(value)
	}
	return record
}

func (r replayFixture) send(options []kgo.Opt, records ...*kgo.Record) {
	r.Helper()
	client, err := kgo.NewClient(append(options, kgo.SeedBrokers(r.gateway.Addr))...)
	rig.Must(r.T, err)
	defer client.Close()
	rig.Must(r.T, client.ProduceSync(rig.Context(r.T), records...).FirstErr())
}

func (r replayFixture) replay(status int, text string, flags ...string) {
	r.Helper()
	rig.Must(r.T, checkCommand(rig.Context(r.T), r.gateway, status, text, append([]string{"dlq", "replay", r.topic, "--as-version", "2"}, flags...)...))
}

// state returns the latest committed value of each key.
func (r replayFixture) state() map[string]string {
	state := map[string]string{}
	for _, record := range r.kafka.Read(r.T, r.topic, kgo.FetchIsolationLevel(kgo.ReadCommitted())) {
		state[string(record.Key)] = string(record.Value)
	}
	return state
}

func (r replayFixture) wantState(want map[string]string) {
	r.Helper()
	got := r.state()
	for _, key := range slices.Sorted(maps.Keys(want)) {
		if got[key] != want[key] {
			r.Errorf("key %s has the value %q, want %q", key, got[key], want[key])
		}
	}
}

func TestReplayNeitherRevertsNorLosesRecords(t *testing.T) {
	t.Parallel()
	compact := map[string]*string{"cleanup.policy": new("compact")}
	cases := []struct {
		name     string
		settings map[string]*string
		run      func(replayFixture)
	}{
		{"idempotent", compact, func(r replayFixture) { sameMillisecond(r) }},
		{"acks-1", compact, func(r replayFixture) {
			sameMillisecond(r, kgo.DisableIdempotentWrite(), kgo.RequiredAcks(kgo.LeaderAck()), kgo.MaxProduceRequestsInflightPerBroker(5))
		}},
		{"tombstone", map[string]*string{
			"cleanup.policy": new("compact"), "delete.retention.ms": new("1"), "segment.ms": new("100"), "min.cleanable.dirty.ratio": new("0"),
		}, removedTombstone},
		{"debezium", nil, changeEvents},
		{"http", compact, overtakenAfterHTTP},
		{"retention", map[string]*string{"retention.ms": new("3600000")}, pastRetention},
		{"console", map[string]*string{"cleanup.policy": new("compact,delete"), "retention.ms": new("3600000")}, heldInTheConsole},
	}
	kafka, prefix, contracts := rig.Shared(t), rig.Name("state"), map[string]string{}
	for _, c := range cases {
		kafka.CreateTopic(t, prefix+c.name, 1, c.settings)
		for version, kind := range map[string]string{"1": "integer", "2": "string"} {
			contracts[c.name+version+".yaml"] = fmt.Sprintf("{topic: %s, version: %s, owner: payments, fields: {n: %s}}", prefix+c.name, version, kind)
		}
	}
	gateway := kafka.StartGateway(t, rig.GatewayOptions{Contracts: contracts})
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) { c.run(replayFixture{t, kafka, gateway, prefix + c.name}) })
	}
}

// sameMillisecond writes every sequence of up to five good and bad records, all with the same timestamp. Each
// sequence has its own key. The batches are small, so that several are in flight at once.
func sameMillisecond(r replayFixture, options ...kgo.Opt) {
	var records []*kgo.Record
	now, want := time.Now(), map[string]string{}
	for sequence := int64(2); sequence < 64; sequence++ {
		key := strconv.FormatInt(sequence, 2)[1:]
		for n, bit := range key {
			want[key] = fmt.Sprintf(map[rune]string{'0': `{"n":%d}`, '1': `{"n":"%d"}`}[bit], n)
			records = append(records, r.record(key, want[key], now))
		}
	}
	r.send(append(options, kgo.ProducerBatchMaxBytes(512)), records...)
	r.replay(0, "records published")
	r.wantState(want)
}

func removedTombstone(r replayFixture) {
	now := time.Now()
	r.send(nil, r.record("deleted", `{"n":1}`, now), r.record("deleted", `{"n":"2"}`, now.Add(time.Millisecond)), r.record("deleted", "", now.Add(2*time.Millisecond)))
	rig.Eventually(r.T, "the tombstone's removal", func(context.Context) error {
		r.send(nil, r.record("filler", `{"n":0}`, time.Now())) // The active segment is never compacted.
		if _, found := r.state()["deleted"]; found {
			return errors.New("the key is still there")
		}
		return nil
	})
	r.replay(1, "1 held as unsafe to publish:\n    1 order_unknown: ", "--dry-run")
	r.replay(1, "0 records published")
	r.wantState(map[string]string{"deleted": ""})
	r.replay(0, "1 record published", "--overtaken", "publish")
	r.wantState(map[string]string{"deleted": `{"n":"2"}`})
}

func changeEvents(r replayFixture) {
	const (
		badUpdate = `{"n":"1","op":"u","before":{"id":1},"after":{"id":1}}`
		update    = `{"n":2,"op":"u","before":{"id":1},"after":{"id":1}}`
		deletion  = `{"n":2,"op":"d","before":{"id":1},"after":null}`
	)
	now := time.Now()
	r.send(nil, r.record("deleted", badUpdate, now), r.record("updated", badUpdate, now), r.record("untouched", badUpdate, now))
	// A connector can set timestamps from its source, so a later record can have an earlier timestamp.
	r.send(nil, r.record("deleted", deletion, now.Add(-time.Minute)), r.record("updated", update, now))
	r.replay(0, "1 record published\n  2 skipped for a newer record of the same key")
	r.wantState(map[string]string{"deleted": deletion, "updated": update, "untouched": badUpdate})
}

// overtakenAfterHTTP replays records that were published over HTTP. All records of the request share one
// timestamp, and a later record from a Kafka producer has an older timestamp.
func overtakenAfterHTTP(r replayFixture) {
	body := `{"k":"latest","n":1} {"k":"latest","n":"2"} {"k":"request","n":"1"} {"k":"request","n":2} {"k":"producer","n":"1"}`
	request, err := http.NewRequestWithContext(rig.Context(r.T), http.MethodPost, r.gateway.URL+"/api/v1/topics/"+r.topic+"/records?key_field=k", strings.NewReader(body))
	rig.Must(r.T, err)
	request.Header.Set("Contract-Version", "1")
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	rig.Must(r.T, err)
	rig.Must(r.T, response.Body.Close())
	if response.StatusCode != http.StatusUnprocessableEntity {
		r.Fatalf("publishing gave %s", response.Status)
	}
	r.send(nil, r.record("producer", `{"n":2}`, time.Now().Add(-time.Minute)))
	r.replay(0, "1 record published\n  2 skipped for a newer record of the same key", "--include-rejected")
	r.wantState(map[string]string{"latest": `{"k":"latest","n":"2"}`, "request": `{"k":"request","n":2}`, "producer": `{"n":2}`})
}

func pastRetention(r replayFixture) {
	now := time.Now().Truncate(time.Millisecond)
	r.send(nil, r.record("old", `{"n":"1"}`, now.Add(-2*time.Hour)))
	r.replay(1, "0 records published\n  1 held as unsafe to publish:\n    1 timestamp: ")
	r.replay(0, "1 record published", "--fresh-timestamps")
	if got := r.kafka.Read(r.T, r.topic); len(got) != 1 || got[0].Timestamp.Before(now) {
		r.Errorf("the topic holds %+v, want one record with a fresh timestamp", got)
	}
}

// heldInTheConsole checks that the console explains why a replay holds back a dead letter. It then publishes that
// dead letter, using an option that carries over from the dry run to the real replay.
func heldInTheConsole(r replayFixture) {
	now := time.Now()
	r.send(nil, r.record("old", `{"n":"1"}`, now.Add(-55*time.Minute)), r.record("updated", `{"n":"1"}`, now), r.record("updated", `{"n":2}`, now))
	browser := consoleUser{r.T, rig.StartBrowser(r.T)}
	dryRun := func(options ...string) {
		browser.load(chromedp.Navigate(r.gateway.URL + "/topics/" + r.topic + "/dead-letters"))
		inBrowser(browser, chromedp.Click(chromedp.CSS(".replay summary")))
		inBrowser(browser, chromedp.SetValue(chromedp.CSS("[name=as_version]"), "2"))
		for _, option := range options {
			inBrowser(browser, chromedp.Click(chromedp.CSS("[name="+option+"]")))
		}
		browser.press("Dry run")
		inBrowser(browser, chromedp.WaitVisible(chromedp.CSS(".badge.done")))
	}
	dryRun()
	browser.awaitText("#held", "1")
	browser.awaitText("main", "the topic's retention would soon delete it")
	browser.awaitText("main", "latest state of each key (it is compacted)")

	dryRun("fresh_timestamps")
	browser.press("Replay them now")
	inBrowser(browser, chromedp.WaitVisible(chromedp.CSS(".badge.done")))
	browser.awaitText("#published", "1")
	r.wantState(map[string]string{"old": `{"n":"1"}`, "updated": `{"n":2}`})
}
