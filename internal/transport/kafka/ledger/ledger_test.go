package ledger

import (
	"context"
	"errors"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

func streamsOf(t *testing.T, l *Ledger) map[Stream]history {
	t.Helper()
	must(t, l.Ready(t.Context()))
	l.mu.RLock()
	defer l.mu.RUnlock()
	return maps.Clone(l.state.streams)
}

func TestReplicasCreateOneDurableTopic(t *testing.T) {
	c := newCluster(t)
	a, b := c.start(), c.start()
	must(t, errors.Join(a.Ready(t.Context()), b.Ready(t.Context())))
	described, err := kadm.NewClient(c.client).DescribeTopicConfigs(t.Context(), Topic)
	must(t, err)
	configs := map[string]string{}
	for _, config := range described[0].Configs {
		configs[config.Key] = config.MaybeValue()
	}
	for key, want := range map[string]string{"cleanup.policy": "delete", "retention.ms": "-1", "retention.bytes": "-1", "segment.bytes": "16777216"} {
		if configs[key] != want {
			t.Errorf("%s is %q, want %q", key, configs[key], want)
		}
	}
	if info := c.TopicInfo(Topic); len(c.PartitionInfos(Topic)) != 1 || info.NumReplicas != 2 || !a.Healthy(time.Now()) {
		t.Errorf("got %+v, healthy %t", info, a.Healthy(time.Now()))
	}
}

// refuseEntries responds to the next write to the ledger with code.
func (c *cluster) refuseEntries(code *kerr.Error) {
	c.ControlKey(int16(kmsg.Produce), func(request kmsg.Request) (kmsg.Response, error, bool) {
		if acks := request.(*kmsg.ProduceRequest).Acks; acks != -1 {
			c.t.Errorf("an entry was written with acks=%d", acks)
		}
		resp := request.ResponseKind().(*kmsg.ProduceResponse)
		resp.Topics = []kmsg.ProduceResponseTopic{{Topic: Topic, Partitions: []kmsg.ProduceResponseTopicPartition{{ErrorCode: code.Code}}}}
		return resp, nil, true
	})
}

func TestTheLedgerRidesOutALeaderMove(t *testing.T) {
	c := newCluster(t)
	cursor := c.replica().Cursor(orders, leader)
	c.deliver(cursor, 0, "ax")
	must(t, c.MoveTopicPartition(Topic, 0, 1-c.LeaderFor(Topic, 0)))
	c.ControlKey(int16(kmsg.ListOffsets), func(request kmsg.Request) (kmsg.Response, error, bool) {
		resp := request.ResponseKind().(*kmsg.ListOffsetsResponse)
		resp.Topics = []kmsg.ListOffsetsResponseTopic{{Topic: Topic, Partitions: []kmsg.ListOffsetsResponseTopicPartition{{ErrorCode: kerr.OffsetNotAvailable.Code}}}}
		return resp, nil, true
	})
	c.refuseEntries(kerr.NotEnoughReplicas)
	c.deliver(cursor, 2, "xb", "c")
	c.wantTopic("abc")
}

func TestNothingPassesAnUnwritableLedger(t *testing.T) {
	c := newCluster(t)
	l := c.replica()
	c.refuseEntries(kerr.TopicAuthorizationFailed)
	err := c.send(l.Cursor(orders, leader), attempt{letters: "ax"})
	if !errors.Is(err, kerr.TopicAuthorizationFailed) || errors.As(err, new(*Refusal)) || !strings.Contains(err.Error(), Topic) {
		t.Errorf("got %v", err)
	}
	if l.Healthy(time.Now()) || !l.Healthy(time.Now().Add(unhealthyFor+time.Second)) {
		t.Error("the failure is not remembered for just a while")
	}
	c.wantTopic("")
}

func TestForeignRecordsAreSkipped(t *testing.T) {
	c := newCluster(t)
	c.appendRaw([]byte("hello"), nil)
	c.deliver(c.replica().Cursor(orders, leader), 0, "ax", "b")
	c.wantTopic("ab")
	if !c.logged("no gateway wrote") {
		t.Error("the operator was not told")
	}
}

func TestANewerFormatStopsTheReplica(t *testing.T) {
	c := newCluster(t)
	running := c.replica()
	c.appendRaw([]byte(`{"v":2}`))
	for _, l := range []*Ledger{running, c.start()} {
		if err := l.Cursor(orders, leader).Reconcile(t.Context(), Span{0, 1}); !errors.Is(err, errNewerFormat) {
			t.Errorf("got %v", err)
		}
	}
}

func TestALostLedgerFailsOneBatch(t *testing.T) {
	c := newCluster(t)
	l := c.replica()
	cursor := l.Cursor(orders, leader)
	c.deliver(cursor, 0, "ax", "bx")
	must(t, c.DeleteTopic(Topic))
	until(t, l, func() bool { return l.generation > 1 })

	a := attempt{sequence: 4, letters: "cx"}
	wantRetry(t, c.send(cursor, a))
	wantRetry(t, c.send(cursor, a))
	outwait(cursor)
	wantRefusal(t, c.send(cursor, a), kerr.InvalidRecord)
	c.deliver(l.Cursor(Stream{Topic: "orders", Producer: 7, Epoch: 1}, leader), 0, "cx", "d")
	c.wantTopic("abcd")
}

func TestACheckpointTrimsTheLogAndKeepsTheState(t *testing.T) {
	c := newCluster(t)
	l := c.replica()
	c.deliver(l.Cursor(orders, leader), 0, slices.Repeat([]string{"ax"}, 15)...)
	if l.checkpointDue() {
		t.Error("a checkpoint is due after 15 records")
	}
	// These entries need several appends, and their checkpoint needs several parts.
	records := make([]*record, checkpointAfter)
	for i := range records {
		records[i] = &record{Stream: Stream{Topic: "refunds", Producer: int64(i % 2000)}, Batch: dropping(int32(i), 1, 0)}
	}
	_, err := l.write(t.Context(), records...)
	must(t, err)
	if !l.checkpointDue() && c.PartitionInfo(Topic, 0).HighWatermark == 16+checkpointAfter {
		t.Error("no checkpoint is due")
	}
	must(t, l.checkpoint(t.Context()))
	if start := c.PartitionInfo(Topic, 0).LogStartOffset; start < 15+checkpointAfter || l.checkpointDue() {
		t.Errorf("the log starts at %d, and another checkpoint is due: %t", start, l.checkpointDue())
	}

	fresh := c.replica()
	if got := streamsOf(t, fresh); len(got) != 2001 || !reflect.DeepEqual(got, streamsOf(t, l)) {
		t.Errorf("a new replica has %d streams, or other histories", len(got))
	}
	c.deliver(fresh.Cursor(orders, leader), 20, "ax", "ax", "ax", "ax", "ax", "b") // Five retries.
	c.wantTopic(strings.Repeat("a", 15) + "b")
}

func TestRecordsLostToRetentionAreReported(t *testing.T) {
	c := newCluster(t)
	c.deliver(c.replica().Cursor(orders, leader), 0, "ax", "bx")
	must(t, c.DeleteRecords(Topic, 0, 1))
	c.replica()
	if !c.logged("retention.ms=-1") {
		t.Error("the operator was not told")
	}
}

func TestAStreamIsForgottenOnlyAfterItsProducer(t *testing.T) {
	c := newCluster(t)
	l := c.replica()
	live, expired, bumped := orders, Stream{Topic: "orders", Producer: 8}, Stream{Topic: "orders", Producer: 9}
	deleted := Stream{Topic: "gone", Producer: 7}
	for _, stream := range []Stream{live, expired, bumped, deleted} {
		_, err := l.write(t.Context(), &record{Stream: stream, Batch: dropping(0, 2, 0)})
		must(t, err)
	}
	c.hold(leader, live, 1)
	c.hold(leader, Stream{Producer: 9, Epoch: 1}, 1)
	sweep := func(after time.Duration, want ...Stream) {
		t.Helper()
		must(t, l.forget(t.Context(), time.Now().Add(after)))
		got := streamsOf(t, l)
		if len(got) != len(want) || slices.ContainsFunc(want, func(s Stream) bool { return !got[s].Renumbered }) {
			t.Errorf("after %s the ledger has %v, want %v", after, slices.Collect(maps.Keys(got)), want)
		}
	}
	sweep(forgetAfter-time.Minute, live, expired, bumped, deleted)
	// A leader that has just started may not know its topics yet.
	c.set(func() { c.describeError = kerr.UnknownTopicOrPartition })
	sweep(forgetAfter+time.Minute, live, expired, bumped)
	c.set(func() { c.describeError = nil })
	sweep(forgetAfter+time.Minute, live)

	_, err := l.write(t.Context(), &record{Stream: live, Forget: &forgetRecord{Revision: l.peek(live).Revision + 1}})
	must(t, err)
	sweep(0, live)
}

func TestAFullLedgerTakesNoNewStream(t *testing.T) {
	t.Parallel()
	l := &Ledger{state: newState(0)}
	for id := range int64(maxStreams) {
		l.state.streams[Stream{Producer: id}] = history{}
	}
	must(t, l.checkRoom(&record{Stream: Stream{Producer: 1}, Batch: dropping(0, 1, 0)}))
	if _, err := l.write(t.Context(), &record{Stream: orders, Batch: dropping(0, 1, 0)}); err == nil || !strings.Contains(err.Error(), "250000 streams") {
		t.Errorf("got %v", err)
	}

	// Topics that are not enforced cannot take all the room for claims.
	observed, enforced := &record{Claim: new(claimRecord)}, &record{Claim: &claimRecord{claim: claim{Rules: 1}}}
	l.state.claims.count = maxClaims / 2
	must(t, l.checkRoom(enforced))
	if err := l.checkRoom(observed); !errors.Is(err, errFull) {
		t.Errorf("got %v for an observed topic's claim", err)
	}
	l.state.claims.count = maxClaims
	if err := l.checkRoom(enforced); !errors.Is(err, errFull) {
		t.Errorf("got %v for an enforced topic's claim", err)
	}
}

func TestCoalescerNeverReusesAnEarlierResponse(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var (
			calls   [][]int
			results [4]int
			callers sync.WaitGroup
			release = make(chan struct{})
		)
		s := coalescer[int, int]{call: func(inputs []int) (int, error) {
			calls = append(calls, inputs)
			<-release
			return len(calls), nil
		}}
		for i := range results {
			callers.Go(func() { results[i], _ = s.do(context.Background(), i) })
			synctest.Wait()
		}
		close(release)
		callers.Wait()
		if !reflect.DeepEqual(calls, [][]int{{0}, {1, 2, 3}}) || results != [4]int{1, 2, 2, 2} {
			t.Errorf("calls %v gave results %v", calls, results)
		}
	})
}
