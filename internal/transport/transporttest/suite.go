package transporttest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"testing"
	"time"

	"contractgateway/internal/gate"
	"contractgateway/internal/gate/dlq"
	"contractgateway/internal/health/tally"
	"contractgateway/internal/state/catalog"
	"contractgateway/internal/transport"
	"contractgateway/validate"
)

// Run checks each promise on one deployment. It ends by stopping the broker.
func Run(t *testing.T, start Start) {
	rules, err := catalog.New(catalog.Source{}, catalog.Timing{}, time.Now())
	if err != nil {
		t.Fatal(err)
	}
	book := new(tally.Aggregator)
	deployment := start(t, rules, book)
	for i, promise := range []struct {
		name  string
		check func(*site)
	}{
		{"a bad record is kept whole as a dead letter, and good ones keep their order", divertsBadRecords},
		{"a rejected producer is told, and its record is not replayed", rejectsBadRecords},
		{"observing changes nothing", observesHarmlessly},
		{"stripped keys do not reach the stream", stripsKeys},
		{"publishing tells the truth about each record", publishesTruthfully},
		{"a replay publishes a dead letter once, and only when it passes", replaysOnce},
		{"only the gateway writes dead letters", reservesDeadLetters},
		{"a bad record is not acknowledged unless its dead letter is kept", needsTheDeadLetter},
		{"streams can be listed and read", readsStreams},
		{"nothing is acknowledged without the broker", failsWithoutTheBroker},
	} {
		t.Run(promise.name, func(t *testing.T) {
			s := &site{t, deployment, rules, book, fmt.Sprint("conformance-", i)}
			s.must(s.CreateStream(t.Context(), s.stream))
			s.setContract(numberField, "")
			promise.check(s)
		})
	}
}

func divertsBadRecords(s *site) {
	s.must(s.send(good, bad, alsoGood))
	s.wantStored(good, alsoGood)
	listed := s.wantLetters(dlq.Diverted)[0]
	sent := messages(good, bad)[1]
	for _, name := range []string{listed.Place, listed.ID} {
		_, l, err := s.Transport.Find(s.Context(), s.selection(), name)
		s.must(err)
		kept := l.Original
		if !bytes.Equal(kept.Key, sent.Key) || string(kept.Value) != bad || !reflect.DeepEqual(kept.Headers, sent.Headers) {
			s.Errorf("the dead letter %s holds %+v, want %+v", name, kept, sent)
		}
		if l.Owner != "payments" || l.Code != validate.CodeWrongType {
			s.Errorf("the dead letter %s is %s's, with the code %s", name, l.Owner, l.Code)
		}
	}
	var accepted, diverted int64
	for _, counts := range s.book.Drain() {
		accepted, diverted = accepted+counts.Accepted, diverted+counts.Diverted
	}
	if accepted != 2 || diverted != 1 {
		s.Errorf("%d records count as accepted and %d as diverted, want 2 and 1", accepted, diverted)
	}
}

func rejectsBadRecords(s *site) {
	s.setContract(numberField, "on_violation: reject")
	if s.send(bad) == nil {
		s.Error("the bad record was acknowledged")
	}
	s.wantLetters(dlq.Rejected)
	s.setContract("{total: any}", "")
	if report := s.replay(); report.Published != 0 || report.Rejected != 1 {
		s.Errorf("the replay reports %+v", report)
	}
	s.wantStored()
}

func observesHarmlessly(s *site) {
	const extra = `{"total":1, "secret":2}`
	s.setContract(numberField, "mode: observe, on_violation: reject, unknown_fields: strip")
	s.must(s.send(bad, extra, "not JSON"))
	s.wantStored(bad, extra, "not JSON")
	s.wantLetters()
}

func stripsKeys(s *site) {
	const extra = `{"total":1,"secret":2}`
	s.setContract(numberField, "unknown_fields: strip")
	s.must(s.send(extra))
	_, err := s.Transport.Publish(s.Context(), s.rules(), "shop", messages(extra))
	s.must(err)
	s.wantStored(good, good)
}

func publishesTruthfully(s *site) {
	results, err := s.Transport.Publish(s.Context(), s.rules(), "shop", messages(good, bad, good))
	s.must(err)
	if len(results) != 3 || !results[0].Written || results[1].Written || len(results[1].Violations) == 0 || !results[2].Written {
		s.Fatalf("the results are %+v", results)
	}
	s.must(s.Transport.ReadRecent(s.Context(), s.stream, time.Time{}, 1, func(last *gate.Message) error {
		if last.Partition != results[2].Partition || last.Offset != results[2].Offset || results[0].Offset >= last.Offset {
			s.Errorf("the last record is at %d:%d, and the results are %+v", last.Partition, last.Offset, results)
		}
		return nil
	}))
	s.setContract(numberField, "on_violation: reject")
	results, err = s.Transport.Publish(s.Context(), s.rules(), "shop", messages(alsoGood, bad))
	s.must(err)
	if len(results) != 2 || slices.ContainsFunc(results, func(r transport.Result) bool { return r.Written }) {
		s.Errorf("under reject, the results are %+v", results)
	}
	s.wantStored(good, good)
	s.wantLetters(dlq.Rejected, dlq.Rejected)
}

func replaysOnce(s *site) {
	wantWaiting := func(want int64) {
		s.Helper()
		waiting, _, err := s.Transport.Waiting(s.Context(), s.selection())
		s.must(err)
		expiring, _, err := s.Transport.Expiring(s.Context(), s.selection(), time.Now().Add(s.rules().Policy.DeadLetterRetention))
		s.must(err)
		if waiting != want || expiring != want {
			s.Errorf("%d dead letters wait and %d will expire, want %d", waiting, expiring, want)
		}
	}
	s.must(s.send(bad))
	if report := s.replay(); report.Published != 0 || report.Left != 1 {
		s.Errorf("while the record is bad, the replay reports %+v", report)
	}
	wantWaiting(1)
	s.setContract("{total: any}", "")
	if first, second := s.replay(), s.replay(); first.Published != 1 || second.Published != 0 || second.Earlier != 1 {
		s.Errorf("the replays report %+v and then %+v", first, second)
	}
	s.wantStored(bad)
	wantWaiting(0)
}

func reservesDeadLetters(s *site) {
	s.must(s.send(bad))
	deadLetters := s.selection().From
	for stream, want := range map[string]bool{s.stream: false, deadLetters: true} {
		if reserved, err := s.Transport.Reserves(s.Context(), s.catalog.Snapshot(), stream); err != nil || reserved != want {
			s.Errorf("%s is reserved: %t, %v", stream, reserved, err)
		}
	}
	if s.Send(s.Context(), deadLetters, messages(good)...) == nil {
		s.Error("a client wrote to the dead-letter stream")
	}
	routes := dlq.Routes(s.rules())
	s.must(s.Transport.CheckNames(s.Context(), routes))
	if got := s.Transport.CheckRoutes(s.Context(), routes); len(got) != 1 || got[0].Err != nil || got[0].Problems != nil || got[0].Retention != routes[0].Retention {
		s.Errorf("the route's status is %+v", got)
	}
}

func needsTheDeadLetter(s *site) {
	s.must(s.send(bad))
	s.must(s.FailWrites(s.Context(), s.selection().From))
	ctx, cancel := context.WithTimeout(s.Context(), 2*time.Second)
	defer cancel()
	if s.Send(ctx, s.stream, messages(bad)...) == nil {
		s.Error("the bad record was acknowledged")
	}
	s.wantLetters(dlq.Diverted)
}

func readsStreams(s *site) {
	s.must(s.send(good, alsoGood))
	s.wantRecent(1, alsoGood)
	s.wantStored(good, alsoGood)
	s.must(s.Transport.Lookup(s.Context(), s.stream))
	for _, err := range []error{s.Transport.Lookup(s.Context(), "absent"), s.Transport.ReadRecent(s.Context(), "absent", time.Time{}, 1, nil)} {
		if !errors.Is(err, transport.ErrNoStream) {
			s.Errorf("a stream that does not exist gives %v", err)
		}
	}
	if streams, err := s.Transport.Streams(s.Context()); err != nil || !slices.Contains(streams, s.stream) || slices.Contains(streams, "absent") {
		s.Errorf("the streams are %q, %v", streams, err)
	}
	if ends, err := s.Transport.Ends(s.Context(), []string{s.stream}); err != nil || ends[s.stream].Offset != 2 {
		s.Errorf("the ends are %+v, %v", ends, err)
	}
	if consumers, err := s.Transport.Consumers(s.Context()); err != nil || len(consumers[s.stream]) > 0 {
		s.Errorf("reading has left the consumers %q, %v", consumers, err)
	}
}

func failsWithoutTheBroker(s *site) {
	s.must(s.send(good))
	s.StopBroker()
	briefly := func() context.Context {
		ctx, cancel := context.WithTimeout(s.Context(), time.Second)
		s.Cleanup(cancel)
		return ctx
	}
	for _, value := range []string{good, bad} {
		if s.Send(briefly(), s.stream, messages(value)...) == nil {
			s.Errorf("%s was acknowledged", value)
		}
	}
	if results, err := s.Transport.Publish(briefly(), s.rules(), "shop", messages(good)); err == nil && results[0].Written {
		s.Error("a record is said to be published")
	}
	if _, err := s.Transport.Ends(briefly(), []string{s.stream}); err == nil {
		s.Error("the broker seems reachable")
	}
	if err := s.Transport.Lookup(briefly(), s.stream); err == nil || errors.Is(err, transport.ErrNoStream) {
		s.Errorf("looking the stream up gives %v, want an error that does not call it missing", err)
	}
}
