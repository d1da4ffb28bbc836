package ops_test

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"testing"
	"time"

	"contractgateway/contract"
	"contractgateway/internal/base/hint"
	"contractgateway/internal/config"
	"contractgateway/internal/gate"
	"contractgateway/internal/gate/dlq"
	"contractgateway/internal/health/profile"
	"contractgateway/internal/ops"
	"contractgateway/internal/state/catalog"
	"contractgateway/internal/state/store/storetest"
	"contractgateway/internal/transport"
)

func TestMain(m *testing.M) { storetest.Main(m) }

const orders = "topic: orders\nversion: 1\nowner: payments\nfields: {total: number}\n"

// broker has the topics orders and clicks. A method that a test does not expect panics.
type broker struct {
	transport.Transport
	recent  []string
	letter  *dlq.Letter
	publish func([]*gate.Message) []transport.Result
	replay  func(context.Context) (dlq.Report, error)
	// down is the error of every call that needs the broker.
	down error
}

func (b *broker) Streams(context.Context) ([]string, error) {
	return []string{"clicks", "orders"}, b.down
}

func (b *broker) Lookup(_ context.Context, stream string) error {
	if b.down == nil && stream != "orders" && stream != "clicks" {
		return transport.ErrNoStream
	}
	return b.down
}

func (b *broker) ReadRecent(_ context.Context, _ string, _ time.Time, _ int64, each func(*gate.Message) error) (err error) {
	for _, value := range b.recent {
		err = errors.Join(err, each(gate.Message{Value: []byte(value)}.WithVersion("1")))
	}
	return err
}

func (b *broker) Publish(_ context.Context, _ *gate.Rules, _ string, messages []*gate.Message) ([]transport.Result, error) {
	return b.publish(messages), nil
}

func (b *broker) Find(_ context.Context, s dlq.Selection, _ string) (dlq.Summary, *dlq.Letter, error) {
	return s.Summarize(b.letter), b.letter, b.down
}

func (b *broker) Replay(ctx context.Context, _ dlq.Request) (dlq.Report, error) { return b.replay(ctx) }

func (*broker) Reserves(_ context.Context, rules *catalog.Snapshot, stream string) (bool, error) {
	return rules.HoldsDeadLetters(stream), nil
}

func (*broker) CheckNames(context.Context, []dlq.Route) error { return nil }

func (*broker) CheckRoutes(context.Context, []dlq.Route) []transport.RouteStatus { return nil }

// site is one replica's services, on a real registry that holds the contract of orders.
type site struct {
	*testing.T
	*ops.Ops
	broker *broker
}

func newSite(t *testing.T) *site {
	t.Parallel()
	s := &site{T: t, broker: new(broker)}
	c, _, err := contract.Parse("orders.yaml", []byte(orders))
	s.must(err)
	rules, err := catalog.New(catalog.Source{Contracts: []*contract.Contract{c}, Rules: config.Default().Rules}, catalog.Timing{}, time.Now())
	s.must(err)
	s.Ops = &ops.Ops{
		Actor: "ada", Store: storetest.Open(t), Catalog: rules, Transport: s.broker, Log: slog.New(slog.DiscardHandler),
		Runner: ops.NewReplayRunner(), PublishMemory: ops.NewPublishMemory(),
	}
	t.Cleanup(s.Runner.Close)
	_, err = s.Contracts().Apply(t.Context(), ops.Application{Contracts: []ops.ContractFile{{Source: orders}}})
	s.must(err)
	return s
}

func (s *site) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *site) wantRefusal(err error, reason ops.Reason, part string) {
	s.Helper()
	refusal, ok := errors.AsType[*ops.Refusal](err)
	if !ok || refusal.Reason != reason || !strings.Contains(err.Error()+"; "+hint.Of(err), part) {
		s.Errorf("got %v (%s), want a refusal for reason %d that says %q", err, hint.Of(err), reason, part)
	}
}

func (s *site) wantLastAudited(action string) {
	s.Helper()
	log, err := s.Contracts().AuditLog(s.Context(), "", 1)
	s.must(err)
	if len(log.Entries) != 1 || log.Entries[0].Action != action || log.Entries[0].Actor != "ada" {
		s.Errorf("the audit log ends with %+v, want %q by ada", log.Entries, action)
	}
}

func (s *site) profile(topic string, values ...string) {
	p := new(profile.Profile)
	for _, value := range values {
		p.Add(profile.Record{Value: []byte(value), Arrival: time.Now()})
	}
	window := profile.Window{Key: profile.Key{Topic: topic, Version: "1", Producer: "shop"}, Profile: p}
	s.must(s.Store.FlushProfiles(s.Context(), "replica", 1, []profile.Window{window}, time.Now()))
}
