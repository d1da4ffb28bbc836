//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"contractgateway/internal/ops"
	"contractgateway/internal/testing/e2e/rig"
	"contractgateway/internal/web/api"
)

// Each replica has its own registry, so only Kafka can prevent their replays from publishing a record twice.
func TestReplayPublishesOnce(t *testing.T) {
	t.Parallel()
	const count = 30_000
	kafka, topic := rig.Shared(t), rig.Name("replayed")
	kafka.CreateTopic(t, topic, 3, nil)
	version := func(number, kind string) string {
		return fmt.Sprintf("{topic: %s, version: %s, owner: payments, fields: {n: %s}}", topic, number, kind)
	}
	options := rig.GatewayOptions{Contracts: map[string]string{"1.yaml": version("1", "string"), "2.yaml": version("2", "integer")}}
	killed, frozen, last := kafka.StartGateway(t, options), kafka.StartGateway(t, options), kafka.StartGateway(t, options)

	producer, err := kgo.NewClient(kgo.SeedBrokers(killed.Addr), kgo.RecordPartitioner(kgo.ManualPartitioner()))
	rig.Must(t, err)
	defer producer.Close()
	sent := make([]*kgo.Record, count)
	for n := range sent {
		sent[n] = &kgo.Record{
			Topic: topic, Partition: int32(n % 3), Key: []byte(strconv.Itoa(n)), Value: fmt.Appendf(nil, `{"n":%d}`, n),
			Headers: []kgo.RecordHeader{{Key: "contract-version", Value: []byte("1")}},
		}
	}
	rig.Must(t, producer.ProduceSync(rig.Context(t), sent...).FirstErr())

	start := func(g *rig.Gateway) (await func() ops.Replay) {
		client, err := api.NewClient(g.URL, "")
		rig.Must(t, err)
		r, err := api.StartReplay.Call(rig.Context(t), client, api.StartReplayRequest{Topic: topic, Body: ops.NewReplay{AsVersion: "2"}})
		rig.Must(t, err)
		return func() ops.Replay {
			rig.Eventually(t, "the replay's end", func(ctx context.Context) error {
				now, err := api.GetReplay.Call(ctx, client, api.ReplayRequest{ID: r.ID})
				r = now
				if err == nil && r.State == ops.ReplayRunning {
					return fmt.Errorf("it has published %d", r.Published)
				}
				return err
			})
			return r
		}
	}
	// freezeInTransaction freezes a gateway at a moment when it has an open transaction and the topic's end
	// offsets add up to more than after. It returns that sum.
	freezeInTransaction := func(g *rig.Gateway, after int64) (end int64) {
		for ctx := rig.Context(t); ; g.Resume(t) {
			time.Sleep(5 * time.Millisecond) // Let the gateway make some progress.
			g.Freeze(t)
			var open bool
			// Check twice, because a commit that was in flight at the freeze may still close the transaction.
			for look := 0; look == 0 || look == 1 && open; look++ {
				time.Sleep(time.Duration(look) * 300 * time.Millisecond)
				written, err := kafka.Admin.ListEndOffsets(ctx, topic)
				rig.Must(t, err)
				stable, err := kafka.Admin.ListCommittedOffsets(ctx, topic)
				rig.Must(t, err)
				end, open = 0, false
				for partition, w := range written[topic] {
					end, open = end+w.Offset, open || stable[topic][partition].Offset < w.Offset
				}
				open = open && end > after
			}
			if open {
				return end
			} else if end >= count {
				t.Fatal("the replay ended before it could be caught in a transaction")
			}
		}
	}

	start(killed)
	end := freezeInTransaction(killed, 2000)
	killed.Kill(t)
	awaitFrozen := start(frozen)
	freezeInTransaction(frozen, end+2000)
	if r := start(last)(); r.State != ops.ReplayDone || r.Published == 0 || r.Earlier == 0 || r.Published+r.Earlier != count {
		t.Errorf("the last replay ended as %+v", r)
	}
	frozen.Resume(t)
	if r := awaitFrozen(); r.State != ops.ReplayFailed {
		t.Errorf("the overtaken replay ended as %+v", r)
	} else {
		t.Log(r.Cause)
	}
	if r := start(frozen)(); r.State != ops.ReplayDone || r.Published != 0 || r.Earlier != count {
		t.Errorf("a further replay ended as %+v", r)
	}

	committed, seen := kafka.Read(t, topic, kgo.FetchIsolationLevel(kgo.ReadCommitted())), map[int]bool{}
	for _, r := range committed {
		n, _ := strconv.Atoi(string(r.Key))
		if seen[n] || r.Partition != int32(n%3) || string(r.Value) != fmt.Sprintf(`{"n":%d}`, n) {
			t.Fatalf("record %d is repeated or misplaced, at %d:%d", n, r.Partition, r.Offset)
		}
		seen[n] = true
	}
	if all := len(kafka.Read(t, topic)); len(seen) != count || all == count {
		t.Errorf("%d of %d records are committed, and %d aborted", len(seen), count, all-len(committed))
	}
}

// This test needs a real broker, because the fake broker does not implement LogAppendTime.
func TestCheckMeasuresMaxAgeFromLogAppendTime(t *testing.T) {
	t.Parallel()
	kafka, topic := rig.Shared(t), rig.Name("stamped")
	kafka.CreateTopic(t, topic, 1, map[string]*string{"message.timestamp.type": new("LogAppendTime")})
	producer, err := kgo.NewClient(kgo.SeedBrokers(kafka.Brokers[0].Addr(rig.Plaintext)), kgo.DefaultProduceTopic(topic))
	rig.Must(t, err)
	defer producer.Close()
	for _, age := range []time.Duration{0, 2 * time.Hour} {
		rig.Must(t, producer.ProduceSync(rig.Context(t), kgo.StringRecord(`{"at":"`+time.Now().Add(-age).Format(time.RFC3339)+`"}`)).FirstErr())
	}
	file := filepath.Join(t.TempDir(), "clicks.yaml")
	rig.Must(t, os.WriteFile(file, []byte("{topic: clicks, version: 1, owner: web, fields: {at: timestamp}, freshness: {max_age: 1h, time_field: at}}"), 0o600))
	binary, err := rig.GatewayBinary()
	rig.Must(t, err)
	check := rig.Command(rig.Context(t), binary, "check", file, "--topic", topic, "--brokers", kafka.Bootstrap(rig.Plaintext), "--any-version")
	check.Env = []string{}
	output, err := check.CombinedOutput()
	if text := string(output); check.ProcessState.ExitCode() != 1 || !strings.Contains(text, "2 valid, 0 invalid, 1 stale") || strings.Contains(text, "skipped") {
		t.Errorf("check ended with %v:\n%s", err, text)
	}
}
