//go:build e2e

package chaos

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"contractgateway/internal/testing/e2e/audit"
	"contractgateway/internal/testing/e2e/clients"
	"contractgateway/internal/testing/e2e/rig"
)

// The scenarios in this file check that producers keep making progress. In each scenario, a careless renumbering
// of batches would leave a producer retrying forever.

// A broker accepts any sequence number in the first batch that it gets from a producer. This scenario starts many
// new producers while leaders move.
func testShortLivedProducers(t *testing.T, kafka *rig.Cluster) {
	const each = 40
	s := newDeployment(t, deployment{kafka: kafka}, 3)
	classpath, err := rig.CompileJava(os.DirFS("testdata/java"))
	rig.Must(t, err)
	var sent []audit.Record
	var input, output bytes.Buffer
	producers := scaled(200, 500)
	for i := range producers * each {
		record := reading(s.random, i/each, i%each, 0)
		sent = append(sent, record)
		fmt.Fprintf(&input, "%s\t%s\n", record.Key, record.Value)
	}
	// A producer that stalls is detected, because its records fail after delivery.timeout.ms.
	java := rig.Command(t.Context(), "java", rig.JavaArgs(classpath, "ShortLived", s.bootstrap(), s.topic, strconv.Itoa(each))...)
	java.Stdin, java.Stderr = &input, &output
	done := make(chan error, 1)
	go func() { done <- java.Run() }()
	moves := 0
	for ; len(done) == 0; moves++ {
		kafka.MoveLeaders(t, s.topic)
		s.sleepUpTo(time.Second)
	}
	if err := <-done; err != nil {
		t.Fatalf("%v\n%s", err, rig.Tail(output.String()))
	}
	t.Logf("%d producers, %d leader moves", producers, moves)
	rig.Must(t, s.audit(t, sent).Err())
}

// After an aborted transaction, librdkafka resets its sequence numbers only when the broker returns a sequence
// error. That error aborts the next transaction too.
func testTransactionAfterRefusal(t *testing.T, kafka *rig.Cluster) {
	s := newDeployment(t, deployment{kafka: kafka}, 1)
	session := s.openSession(t, "confluent-kafka", s.topic)

	const refused, bad = 1, "1-2"
	var want []string
	for i := range 6 {
		var messages []clients.Message
		var keys []string
		for j := range 5 {
			m := clients.Message{Key: fmt.Sprintf("%d-%d", i, j), Value: `{"number":1,"watts":1}`}
			if m.Key == bad {
				m.Value = `{"number":1,"watts":-1}`
			}
			messages, keys = append(messages, m), append(keys, m.Key)
		}
		rig.Must(t, session.Begin())
		_, err := session.Send(messages)
		err = cmp.Or(err, session.Commit())
		switch {
		case err == nil && i == refused:
			t.Fatal("the transaction with the bad record was committed")
		case err == nil:
			want = append(want, keys...)
		case i == refused || i == refused+1:
			t.Logf("transaction %d: %v", i, err)
			rig.Must(t, session.Abort())
		default:
			t.Fatalf("transaction %d: %v", i, err)
		}
	}
	rig.Eventually(t, "the committed records", func(context.Context) error {
		if got := keysOf(kafka.Read(t, s.topic, kgo.FetchIsolationLevel(kgo.ReadCommitted()))); !slices.Equal(got, want) {
			return fmt.Errorf("the topic has %v, want %v", got, want)
		}
		return nil
	})
	if got := slices.Compact(keysOf(kafka.Read(t, s.deadLetterTopic()))); !slices.Equal(got, []string{bad}) {
		t.Errorf("the dead letters are %v, want only the bad record", got)
	}
}

func keysOf(records []*kgo.Record) (keys []string) {
	for _, record := range records {
		keys = append(keys, string(record.Key))
	}
	return keys
}

// After the ledger is deleted, the gateway no longer knows how far each producer's sequence numbers are ahead of
// the broker's. Some records may fail, but every producer must continue.
func testDeletedLedger(t *testing.T, kafka *rig.Cluster) {
	s := newDeployment(t, deployment{kafka: kafka}, 1)
	traffic := s.startTraffic(t, load{burst: 20})
	traffic.awaitDrops(t)
	_, err := kafka.Admin.DeleteTopic(t.Context(), ledgerTopic)
	rig.Must(t, err)
	s.awaitRefusals(t, len(traffic.producers))
	traffic.awaitEach(t)

	r := traffic.finish(t)
	if lost := len(r.Problems[audit.Lost]); lost == 0 || lost > len(r.failures) {
		t.Errorf("%d records are in neither topic, and their producers were told of %d", lost, len(r.failures))
	}
	delete(r.Problems, audit.Lost)
	rig.Must(t, r.Err())
}

// After an unclean leader election, the new leader is missing acknowledged batches, which their producers will
// never send again.
func testUncleanElection(t *testing.T, kafka *rig.Cluster) {
	leader, follower := kafka.Brokers[0], kafka.Brokers[1]
	topic := rig.Name("readings")
	request := kmsg.NewPtrCreateTopicsRequest()
	request.Topics = []kmsg.CreateTopicsRequestTopic{{
		Topic: topic, NumPartitions: -1, ReplicationFactor: -1,
		ReplicaAssignment: []kmsg.CreateTopicsRequestTopicReplicaAssignment{{Replicas: []int32{leader.ID, follower.ID}}},
		Configs:           []kmsg.CreateTopicsRequestTopicConfig{{Name: "min.insync.replicas", Value: new("1")}},
	}}
	direct, err := clients.NewFranz(clients.Connection{Bootstrap: kafka.Bootstrap(rig.Plaintext)})
	rig.Must(t, err)
	defer direct.Close()
	_, err = request.RequestWith(t.Context(), direct)
	rig.Must(t, err)
	kafka.Leaders(t, topic)
	s := newDeployment(t, deployment{kafka: kafka, topic: topic}, 0)
	kafka.CreateTopic(t, s.deadLetterTopic(), 1, nil)
	s.awaitInSync(t)

	traffic := s.startTraffic(t, load{burst: 20})
	traffic.awaitEach(t)
	follower.Stop(t)
	traffic.awaitEach(t)
	leader.Stop(t)
	follower.Start(t)
	rig.Eventually(t, "an unclean election", func(ctx context.Context) error {
		elected, err := kafka.Admin.ElectLeaders(ctx, kadm.ElectLiveReplica, kadm.TopicsSet{topic: {0: {}}})
		return cmp.Or(err, elected[topic][0].Err)
	})
	// Only one failed batch is certain, because a producer that the new leader has never seen continues without an
	// error.
	s.awaitRefusals(t, 1)
	traffic.awaitEach(t)

	r := traffic.finish(t)
	if len(r.Problems[audit.Lost]) == 0 {
		t.Error("the election truncated nothing")
	}
	delete(r.Problems, audit.Lost)
	rig.Must(t, r.Err())
}

// awaitDrops waits until the gateway has diverted at least one record from every producer.
func (tr *traffic) awaitDrops(t *testing.T) {
	t.Helper()
	tr.awaitEach(t)
	rig.Eventually(t, "a dead letter of each producer", func(context.Context) error {
		keys := keysOf(tr.deployment.kafka.Read(t, tr.deployment.deadLetterTopic()))
		for i, p := range tr.producers {
			if !slices.ContainsFunc(keys, func(key string) bool { return strings.HasPrefix(key, fmt.Sprint(i, "-")) }) {
				return fmt.Errorf("%s has none", p.name)
			}
		}
		return nil
	})
	tr.awaitEach(t)
}

// awaitRefusals waits until the replicas have logged at least count failed batches.
func (s *deployment) awaitRefusals(t *testing.T, count int) {
	t.Helper()
	rig.Eventually(t, "the replicas to give up on batches", func(context.Context) error {
		if n := s.logged("failed a batch that"); n < count {
			return fmt.Errorf("they have logged %d", n)
		}
		return nil
	})
}
