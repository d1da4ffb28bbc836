//go:build e2e

package chaos

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"contractgateway/internal/testing/e2e/clients"
	"contractgateway/internal/testing/e2e/rig"
)

// The ledger and the dead-letter topic are on one broker, which stops. The producers' topics stay available on
// another broker.
func testOwnTopicsDown(t *testing.T, kafka *rig.Cluster) {
	up, down := kafka.Brokers[0], kafka.Brokers[2]
	retired, unacknowledged := newDeployment(t, deployment{kafka: kafka}, 1), newDeployment(t, deployment{kafka: kafka}, 1)
	librdkafka := retired.openSession(t, "confluent-kafka", "")
	rig.Must(t, <-send(librdkafka, numberedReading(1, 1), numberedReading(2, -1), numberedReading(3, 1)))
	kafka.CreateTopic(t, unacknowledged.deadLetterTopic(), 1, nil)
	kafka.MoveToBroker(t, retired.topic, up)
	kafka.MoveToBroker(t, unacknowledged.topic, up)
	kafka.MoveToBroker(t, unacknowledged.deadLetterTopic(), down)
	kafka.MoveToBroker(t, ledgerTopic, down)
	down.Stop(t)

	// The gateway dropped one of this producer's records, so the producer's sequence numbers are one ahead of the
	// broker's. After the restart, only the ledger records that difference.
	for _, replica := range retired.replicas {
		replica.RemoveContract(t, "readings.yaml")
		if output, err := command(t.Context(), replica, "retire", retired.topic, "1", "--force"); err != nil {
			t.Fatal(err, output)
		}
		replica.Kill(t)
		replica.Start(t)
	}
	held := send(librdkafka, numberedReading(4, 1), numberedReading(5, -1))

	t.Run("AcksZero", func(t *testing.T) { testAcksZero(t, unacknowledged) })
	down.Start(t)
	t.Run("RetiredContract", func(t *testing.T) {
		rig.Must(t, <-held)
		rig.Must(t, <-send(librdkafka, numberedReading(6, 1)))
		if got, want := keysOf(kafka.Read(t, retired.topic)), strings.Fields("1 3 4 5 6"); !slices.Equal(got, want) {
			t.Errorf("the topic holds %v, want %v", got, want)
		}
		if retired.logged("told a producer to retry") == 0 {
			t.Error("the batch never met the outage")
		}
	})
}

func testAcksZero(t *testing.T, s *deployment) {
	const records, bad = 100, 50
	s.balancer.exclude(1)
	client, err := clients.NewFranz(clients.Connection{Bootstrap: s.bootstrap()}, append(franzOptions(s.topic),
		kgo.RequiredAcks(kgo.NoAck()), kgo.DisableIdempotentWrite(), kgo.ManualFlushing())...)
	rig.Must(t, err)
	defer client.Close()
	var want []string
	for number := range records {
		m := numberedReading(number, 1)
		if number == bad {
			m = numberedReading(number, -1)
		} else {
			want = append(want, strconv.Itoa(number))
		}
		client.Produce(t.Context(), &kgo.Record{Key: []byte(m.Key), Value: []byte(m.Value), Headers: versionOne}, nil)
	}
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	rig.Must(t, client.Flush(ctx))

	rig.Eventually(t, "status to report the loss", func(ctx context.Context) error {
		// The command's error is ignored, because status exits with a non-zero code for any unhealthy topic.
		if output, _ := command(ctx, s.replicas[0], "status", s.topic); !strings.Contains(output, "1 bad record in the last hour, sent with acks=0") {
			return fmt.Errorf("it says:\n%s", output)
		}
		return nil
	})
	s.kafka.AwaitRecords(t, s.topic, len(want))
	if got := keysOf(s.kafka.Read(t, s.topic)); !slices.Equal(got, want) {
		t.Errorf("the topic holds %v, want every record but %d", got, bad)
	}
}
