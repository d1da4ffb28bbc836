// Package transporttest is the conformance suite for transports. It states the promises
// that every transport keeps, and each transport's tests run it against that kind of broker.
package transporttest

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"time"

	"contractgateway/contract"
	"contractgateway/internal/gate"
	"contractgateway/internal/gate/dlq"
	"contractgateway/internal/health/tally"
	"contractgateway/internal/state/catalog"
	"contractgateway/internal/transport"
)

// Deployment is a transport, with its proxy, in front of a running broker.
type Deployment struct {
	Transport transport.Transport
	// CreateStream creates a stream that keeps the order of all its records.
	CreateStream func(ctx context.Context, name string) error
	// Send sends messages together through the proxy with a real client, and returns the first error
	// that the client reports to its application. The client stays connected between calls.
	Send func(ctx context.Context, stream string, messages ...*gate.Message) error
	// FailWrites makes the broker refuse every further write to a stream.
	FailWrites func(ctx context.Context, stream string) error
	// StopBroker makes the broker unreachable for good.
	StopBroker func()
}

// Start deploys a transport that judges records by rules, and counts them in book.
type Start func(t *testing.T, rules *catalog.Catalog, book *tally.Aggregator) Deployment

const (
	good, alsoGood = `{"total":1}`, `{"total":2}`
	bad            = `{"total":"ten"}`
	numberField    = "{total: number}"
)

// site is one test's own stream, in a deployment that the tests use in turn.
type site struct {
	*testing.T
	Deployment
	catalog *catalog.Catalog
	book    *tally.Aggregator
	stream  string
}

func (s *site) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

// setContract puts a contract for the stream in force.
func (s *site) setContract(fields, policy string) {
	c, _, err := contract.Parse("contract.yaml", fmt.Appendf(nil, "{topic: %s, version: 1, owner: payments, fields: %s, policy: {%s}}", s.stream, fields, policy))
	s.must(err)
	s.must(s.catalog.Update(catalog.Source{Contracts: []*contract.Contract{c}}, time.Now()))
	_, err = s.catalog.Tick(time.Now())
	s.must(err)
}

func (s *site) rules() *gate.Rules { return s.catalog.Snapshot().Topic(s.stream) }

func messages(values ...string) (all []*gate.Message) {
	for i, value := range values {
		m := gate.Message{Key: fmt.Append(nil, "key-", i), Value: []byte(value), Headers: []gate.Header{{Key: "trace", Value: []byte{0, 255}}}}
		all = append(all, m.WithVersion("1"))
	}
	return all
}

func (s *site) send(values ...string) error {
	return s.Send(s.Context(), s.stream, messages(values...)...)
}

// wantStored compares the values of all the stream's records, in their order.
func (s *site) wantStored(want ...string) {
	s.Helper()
	s.wantRecent(100, want...)
}

func (s *site) wantRecent(limit int64, want ...string) {
	s.Helper()
	var got []string
	s.must(s.Transport.ReadRecent(s.Context(), s.stream, time.Time{}, limit, func(m *gate.Message) error {
		got = append(got, string(m.Value))
		return nil
	}))
	if !slices.Equal(got, want) {
		s.Errorf("the stream holds %q, want %q", got, want)
	}
}

func (s *site) selection() dlq.Selection {
	return dlq.Selection{From: s.rules().Policy.DeadLetterTopic, Filter: dlq.Filter{Topic: s.stream}}
}

// wantLetters compares the outcomes of the stream's dead letters, newest first.
func (s *site) wantLetters(want ...dlq.Outcome) []dlq.Summary {
	s.Helper()
	page, err := s.Transport.List(s.Context(), s.selection(), "", 100)
	s.must(err)
	if !slices.EqualFunc(page.Letters, want, func(l dlq.Summary, outcome dlq.Outcome) bool { return l.Outcome == outcome }) {
		s.Fatalf("the dead letters are %+v, want the outcomes %q", page.Letters, want)
	}
	return page.Letters
}

func (s *site) replay() dlq.Report {
	s.Helper()
	report, err := s.Transport.Replay(s.Context(), dlq.Request{
		Selection: s.selection(), Rules: func(context.Context) (*gate.Rules, bool, error) { return s.rules(), true, nil },
	})
	s.must(err)
	return report
}
