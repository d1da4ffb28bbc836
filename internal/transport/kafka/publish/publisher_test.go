package publish

import (
	"log/slog"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"contractgateway/contract"
	"contractgateway/internal/gate"
	"contractgateway/internal/health/tally"
	"contractgateway/internal/transport/kafka/client"
)

// rig is a Publisher connected to a broker that has the topic orders.
type rig struct {
	*testing.T
	publisher *Publisher
	client    *kgo.Client
	admin     *kadm.Client
}

func newRig(t *testing.T) *rig {
	r := &rig{T: t}
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(1, "orders"))
	r.must(err)
	t.Cleanup(cluster.Close)
	options := []kgo.Opt{kgo.SeedBrokers(cluster.ListenAddrs()...)}
	r.client, err = kgo.NewClient(options...)
	r.must(err)
	t.Cleanup(r.client.Close)
	r.admin = kadm.NewClient(r.client)
	r.publisher, err = NewPublisher(options, nil, new(tally.Aggregator), slog.New(slog.DiscardHandler))
	r.must(err)
	t.Cleanup(r.publisher.Close)
	return r
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) publish(value string) error {
	rules := &gate.Rules{Topic: "orders"}
	rules.Policy.Mode = contract.ModeOff
	results, err := r.publisher.Publish(r.Context(), rules, "shop", []*gate.Message{{Value: []byte(value)}})
	if err != nil {
		return err
	}
	return results[0].Err
}

// age makes the next request look the topic up again.
func (r *rig) age() { r.publisher.topics.expire("orders") }

func (r *rig) holds(want ...string) {
	r.Helper()
	topic, err := client.Reader{Client: r.client}.Open(r.Context(), "orders", time.Time{})
	r.must(err)
	var got []string
	r.must(topic.Read(r.Context(), func(record *kgo.Record) error {
		got = append(got, string(record.Value))
		return nil
	}))
	if !slices.Equal(got, want) {
		r.Errorf("the topic holds %q, want %q", got, want)
	}
}

// If a producer restarted its sequence numbers, Kafka would acknowledge its batches as duplicates and drop them.
func TestNothingIsLostWhenATopicsSettingsChange(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.must(r.publish("before"))
	_, err := r.admin.AlterTopicConfigs(r.Context(), []kadm.AlterConfig{{Name: "max.message.bytes", Value: new("2000000")}}, "orders")
	r.must(err)
	r.age()
	r.must(r.publish("after"))
	r.holds("before", "after")
}

func TestATopicThatIsCreatedAgainTakesRecords(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	recreate := func() {
		_, err := r.admin.DeleteTopic(r.Context(), "orders")
		r.must(err)
		_, err = r.admin.CreateTopic(r.Context(), 1, 1, nil, "orders")
		r.must(err)
	}
	r.must(r.publish("first"))
	recreate()
	r.age()
	r.must(r.publish("after a lull"))
	r.holds("after a lull")

	recreate()
	if r.publish("at once") != nil {
		r.must(r.publish("at once"))
	}
	r.holds("at once")
}
