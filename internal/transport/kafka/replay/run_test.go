package replay

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"contractgateway/internal/gate"
	"contractgateway/internal/gate/dlq"
	"contractgateway/internal/transport/kafka/client"
	"contractgateway/internal/transport/kafka/deadletter"
	"contractgateway/internal/transport/kafka/publish"
	"contractgateway/validate"
)

func TestEachDivertedIDIsPublishedOnce(t *testing.T) {
	s := newSite(t, nil)
	s.window = 2
	s.divert(bad{value: value(1), key: "k", partition: 1}, bad{value: value(2), outcome: dlq.Rejected}, bad{value: `{"n":"3"}`}, bad{value: value(4)})
	s.divert(bad{value: value(5)}, bad{value: value(6)})
	letters := s.read(lettersTopic)
	s.repeat(letters[2], dlq.Diverted) // 4, in a later window
	s.repeat(letters[5], dlq.Diverted) // 1, in the same window
	s.must(s.client.ProduceSync(t.Context(), &kgo.Record{Topic: lettersTopic, Value: []byte("no letter")}).FirstErr())

	dry := s.request()
	dry.DryRun, s.window = true, 0
	s.wantRun(dry, dlq.Report{Published: 4, Earlier: 2, Rejected: 1, Left: 1})
	s.wantValues()
	if s.cluster.TopicInfo(deadletter.MarkerTopic) != nil || len(s.Book.Drain()) > 0 {
		t.Error("a dry run left a trace")
	}

	s.window = 2
	report := s.wantRun(s.request(), dlq.Report{Published: 4, Earlier: 2, Rejected: 1, Left: 1})
	if o := report.Obstacles; len(o) != 1 || o[0].Code != validate.CodeWrongType || o[0].Field != "n" || o[0].First != "0:1" {
		t.Errorf("the obstacles are %+v", o)
	}
	s.wantRun(s.request(), dlq.Report{Earlier: 6, Rejected: 1, Left: 1})
	s.wantValues(value(4), value(5), value(6), value(1))

	r := s.read("orders")[3]
	id := letters[5].Headers[len(letters[5].Headers)-1]
	if r.Partition != 1 || string(r.Key) != "k" || !r.Timestamp.Equal(sentAt) || len(r.Headers) != 3 || fmt.Sprint(r.Headers[2]) != fmt.Sprint(id) {
		t.Errorf("the record came back as %+v", r)
	}
	if counts := s.Book.Drain(); len(counts) != 1 || counts[0].Producer != Producer || counts[0].Accepted != 4 || counts[0].Diverted+counts[0].Stale != 0 {
		t.Errorf("the counts are %+v", counts)
	}
}

func TestReplayedRecordsCountUnderTheirEventType(t *testing.T) {
	s := newSite(t, nil)
	s.govern(head + "version: 1\nfields: {n: integer}\nevent_type: {field: n}\nevents: {7: {}}\n")
	s.divert(bad{value: value(7)})
	s.wantRun(s.request(), dlq.Report{Published: 1})
	counts := s.Book.Drain()
	if len(counts) != 1 || counts[0].Event != "7" || counts[0].Producer != Producer {
		t.Errorf("the counts are %+v", counts)
	}
}

func TestRefusalBeyondTheWindowStillCounts(t *testing.T) {
	s := newSite(t, nil)
	s.window = 1
	s.divert(bad{value: value(1)}, bad{value: value(2)})
	s.repeat(s.read(lettersTopic)[0], dlq.Rejected)
	s.wantRun(s.request(), dlq.Report{Published: 1, Rejected: 2})
	s.wantValues(value(2))
}

func TestLettersOfARefusedBatch(t *testing.T) {
	s := newSite(t, nil)
	// The application sent 1 again, and a retry of 2 was rejected.
	s.divert(bad{value: value(1)}, bad{value: value(2)}, bad{value: value(1), after: time.Second})
	s.repeat(s.read(lettersTopic)[1], dlq.Rejected)
	request := s.request()
	request.DryRun = true
	s.wantRun(request, dlq.Report{Published: 2, Identical: 1, Rejected: 2})
	request.DryRun, request.SkipIdentical = false, true
	s.wantRun(request, dlq.Report{Published: 1, Identical: 1, Rejected: 2})
	s.divert(bad{value: value(1), partition: 1})
	s.wantRun(request, dlq.Report{Earlier: 2, Identical: 1, Rejected: 2})
	s.wantValues(value(1))
}

func TestFiltersVersionsAndAliases(t *testing.T) {
	s := newSite(t, nil)
	s.divert(bad{value: `{"old":1}`, producer: "web"}, bad{value: `{"m":2}`, code: validate.CodePaused}, bad{value: value(3)})
	s.govern(head+"version: 1\nfields: {n: {type: integer, aliases: [old]}}\npolicy: {mode: observe}", head+"version: 2\nfields: {m: integer}\npolicy: {mode: observe}")

	request := s.request()
	request.Until = time.Now().Add(-time.Minute)
	s.wantRun(request, dlq.Report{})
	request = s.request()
	request.Producer = "web"
	s.wantRun(request, dlq.Report{Published: 1})
	request = s.request()
	request.Code = validate.CodePaused
	s.wantRun(request, dlq.Report{Left: 1})
	request.AsVersion = "2"
	s.wantRun(request, dlq.Report{Published: 1})
	s.wantValues(value(1), `{"m":2}`)
	if headers := s.read("orders")[1].Headers; len(headers) != 3 || headers[0].Key != gate.VersionHeader || string(headers[0].Value) != "2" {
		t.Errorf("the headers are %q", headers)
	}
}

func TestCompactedTopicKeepsItsNewerRecords(t *testing.T) {
	s := newSite(t, map[string]string{"cleanup.policy": "compact", "max.message.bytes": "2000"})
	s.window = 1
	live := func(key string, n int, after time.Duration) {
		s.must(s.client.ProduceSync(t.Context(), &kgo.Record{Topic: "orders", Key: []byte(key), Value: []byte(value(n)), Timestamp: sentAt.Add(after)}).FirstErr())
	}
	live("older", 1, -time.Second)
	live("newer", 2, time.Second)
	s.divert(bad{key: "older", value: value(3)}, bad{key: "newer", value: value(4)}, bad{key: "older", value: value(5)},
		bad{key: "older", value: value(6), after: -time.Millisecond}, bad{key: "meanwhile", value: value(7)},
		bad{value: value(8)}, bad{key: "large", value: value(9) + strings.Repeat(" ", 2000)})
	request := s.request()
	request.Progress = func(r dlq.Report) {
		if r.Read == 4 {
			live("meanwhile", 10, time.Minute)
		}
	}
	report := s.wantRun(request, dlq.Report{Published: 3, Superseded: 2, Left: 2, TopicOfState: dlq.Compacted})
	if len(report.Obstacles) != 2 {
		t.Errorf("the obstacles are %+v", report.Obstacles)
	}
	s.wantValues(value(1), value(2), value(3), value(5), value(6), value(10))
}

func TestInterruptedReplayIsFinishedByTheNext(t *testing.T) {
	s := newSite(t, nil)
	s.window = 1
	s.divertSome(4)
	ctx, cancel := context.WithCancel(t.Context())
	request := s.request()
	request.Progress = func(dlq.Report) { cancel() }
	if report, err := s.Replay(ctx, request); !errors.Is(err, context.Canceled) || report.Published != 1 {
		t.Fatalf("the cancelled replay gave %+v, %v", report, err)
	}

	// This replay's records are written, but its commit fails.
	s.cluster.ControlKey(kmsg.EndTxn.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		response := request.ResponseKind().(*kmsg.EndTxnResponse)
		response.ErrorCode = kerr.TransactionalIDAuthorizationFailed.Code
		return response, nil, true
	})
	if report, err := s.Replay(t.Context(), s.request()); err == nil || report.Published != 0 {
		t.Fatalf("the replay that could not commit gave %+v, %v", report, err)
	}
	s.wantRun(s.request(), dlq.Report{Published: 3, Earlier: 1})
	s.wantValues(value(0), value(2), value(1), value(3))
}

func TestLaterReplayFencesOneThatHasReadTheMarkers(t *testing.T) {
	s := newSite(t, nil)
	s.divertSome(2)
	stalled := s.request()
	stalled.Rules = func(context.Context) (*gate.Rules, bool, error) {
		if s.cluster.TopicInfo(deadletter.MarkerTopic) != nil { // It has taken the transactional id.
			s.wantRun(s.request(), dlq.Report{Published: 2})
		}
		return s.rules, true, nil
	}
	if report, err := s.Replay(t.Context(), stalled); !errors.Is(err, publish.ErrFenced) || report.Published != 0 {
		t.Errorf("the stalled replay gave %+v, %v", report, err)
	}
	s.wantValues(value(0), value(1))
}

func TestUnreadableMarkerStopsAReplay(t *testing.T) {
	s := newSite(t, nil)
	s.divertSome(1)
	_, err := s.ensureMarkers(t.Context())
	s.must(err)
	s.must(s.client.ProduceSync(t.Context(), &kgo.Record{Topic: deadletter.MarkerTopic, Key: []byte("orders"), Value: []byte(`{"format":2}`)}).FirstErr())
	if _, err := s.Replay(t.Context(), s.request()); err == nil || !strings.Contains(err.Error(), "upgrade this gateway") {
		t.Errorf("the error is %v", err)
	}
	s.wantValues()
}

func TestLettersWhoseMarkerIsStillBeingCommittedDoNotExpire(t *testing.T) {
	s := newSite(t, nil)
	s.divertSome(1)
	_, err := s.ensureMarkers(t.Context())
	s.must(err)
	letter, _ := dlq.Parse(client.Message(s.read(lettersTopic)[0]))
	marker, err := markerRecord("orders", []decision{decisionOn(letter, contentOf(&letter.Original), dlq.Published)})
	s.must(err)
	writer, err := kgo.NewClient(append(slices.Clip(s.Options), kgo.TransactionalID("slow"))...)
	s.must(err)
	defer writer.Close()
	s.must(writer.BeginTransaction())
	s.must(writer.ProduceSync(t.Context(), marker).FirstErr())
	// Only a reader that waits for open transactions requests the uncommitted end offset.
	s.cluster.ControlKey(kmsg.ListOffsets.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		if request.(*kmsg.ListOffsetsRequest).IsolationLevel == 0 {
			s.cluster.DropControl()
			go writer.EndTransaction(t.Context(), kgo.TryCommit) //nolint:errcheck // Without the commit, Expiring fails.
		}
		return nil, nil, false
	})
	if count, _, err := s.Expiring(t.Context(), orders, time.Now().Add(1000*time.Hour)); count != 0 || err != nil {
		t.Errorf("%d expire (%v), want none", count, err)
	}
}

func TestOnlyUnreplayedLettersExpire(t *testing.T) {
	const day = 24 * time.Hour
	s := newSite(t, nil)
	s.divert(bad{value: value(1)}, bad{value: "{"}, bad{value: "[", partition: 1}, bad{value: value(2), outcome: dlq.Rejected})
	written := s.read(lettersTopic)[1].Timestamp
	s.wantRun(s.request(), dlq.Report{Published: 1, Left: 2, Rejected: 1})
	for after, want := range map[time.Duration]int64{36 * day: 0, 38 * day: 2, 41 * day: 2} {
		count, first, err := s.Expiring(t.Context(), orders, time.Now().Add(after))
		if err != nil || count != want || want > 0 && !first.Equal(written.Add(40*day)) {
			t.Errorf("after %s, %d expire from %s on (%v), want %d", after, count, first, err, want)
		}
	}
}
