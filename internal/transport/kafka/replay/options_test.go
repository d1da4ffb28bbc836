package replay

import (
	"context"
	"errors"
	"net"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"contractgateway/internal/gate"
	"contractgateway/internal/gate/dlq"
	"contractgateway/internal/transport/kafka/client"
	"contractgateway/validate"
)

func TestOldTimestampsAreHeldUnlessTheyMayBeReplaced(t *testing.T) {
	for name, c := range map[string]struct {
		settings map[string]string
		want     *validate.Violation
	}{
		"past the retention":      {map[string]string{"retention.ms": "3000000"}, expiresSoon},
		"near the retention":      {map[string]string{"retention.ms": "4000000"}, expiresSoon},
		"well within it":          {map[string]string{"retention.ms": "9000000"}, nil},
		"kept for ever":           {map[string]string{"retention.ms": "-1"}, nil},
		"stamped by the broker":   {map[string]string{"retention.ms": "3000000", "message.timestamp.type": "LogAppendTime"}, nil},
		"compacted, not deleted":  {map[string]string{"retention.ms": "3000000", "cleanup.policy": "compact"}, nil},
		"compacted and deleted":   {map[string]string{"retention.ms": "3000000", "cleanup.policy": "compact,delete"}, expiresSoon},
		"older than is accepted":  {map[string]string{"message.timestamp.before.max.ms": "600000"}, outOfRange},
		"the same in older Kafka": {map[string]string{"message.timestamp.difference.max.ms": "600000"}, outOfRange},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, c.settings)
			s.divert(bad{key: "old", value: value(1)}, bad{key: "recent", value: value(2), after: 59 * time.Minute})
			request := s.request()
			request.Overtaken = "publish"
			if c.want == nil {
				s.wantRun(request, dlq.Report{Published: 2})
				return
			}
			request.DryRun = true
			s.wantHeld(s.wantRun(request, dlq.Report{Published: 1, Left: 1, Held: 1}), c.want)
			request.DryRun, request.FreshTimestamps = false, true
			s.wantRun(request, dlq.Report{Published: 2})
			got := s.read("orders")
			if !got[0].Timestamp.After(sentAt.Add(time.Hour-time.Second)) || !dlq.OriginalTimestamp(client.Message(got[0])).Equal(sentAt) || !got[1].Timestamp.Equal(sentAt.Add(59*time.Minute)) {
				t.Errorf("the records came back as %+v and %+v", got[0], got[1])
			}
		})
	}
}

func TestAgainAndIncludeRejectedPublishEachIDOnce(t *testing.T) {
	s := newSite(t, nil)
	s.window = 1
	s.divert(bad{value: value(1)}, bad{value: value(2), outcome: dlq.Rejected})
	s.repeat(s.read(lettersTopic)[0], dlq.Diverted)
	request := s.request()
	s.wantRun(request, dlq.Report{Published: 1, Earlier: 1, Rejected: 1})
	request.IncludeRejected = true
	s.wantRun(request, dlq.Report{Published: 1, Earlier: 2})
	s.wantRun(request, dlq.Report{Earlier: 3})
	request.IncludeRejected, request.Again = false, true
	s.wantRun(request, dlq.Report{Published: 1, Earlier: 1, Rejected: 1})
	s.wantValues(value(1), value(2), value(1))
}

func TestAReplayGoesOnWhileLettersComeUnderEarlierRules(t *testing.T) {
	s := newSite(t, nil)
	request, calls := s.request(), 0
	request.Rules = func(context.Context) (*gate.Rules, bool, error) {
		// The first letter comes after a pass that found none.
		calls++
		if calls == 3 {
			s.divert(bad{value: value(1)}, bad{value: "{"})
		}
		return s.rules, calls >= 3, nil
	}
	s.wantRun(request, dlq.Report{Published: 1, Left: 1})
}

func TestOnlyLettersThatWouldNowPassKeepAReplayFromEnding(t *testing.T) {
	for letter, want := range map[string]error{value(1): dlq.ErrStillDiverting, "{": nil} {
		t.Run(letter, func(t *testing.T) {
			s := newSite(t, nil)
			s.following = time.Nanosecond
			request := s.request()
			request.Rules = func(context.Context) (*gate.Rules, bool, error) {
				s.divert(bad{value: letter, after: 2 * time.Hour})
				return s.rules, true, nil
			}
			if _, err := s.Replay(t.Context(), request); !errors.Is(err, want) {
				t.Errorf("the replay ended with %v, want %v", err, want)
			}
		})
	}
}

func TestLettersAreFoundInEachOfATopicsDeadLetterTopics(t *testing.T) {
	s := newSite(t, nil)
	s.govern(head + "version: 1\nfields: {n: integer}\npolicy: {dead_letter_topic: earlier}")
	s.divert(bad{value: value(1)}, bad{value: "{"})
	s.govern(numbered)
	s.divert(bad{value: value(2)})
	all := orders
	all.Others = []string{"earlier", "never-created"}

	var places []string
	for page, more := (dlq.Page{}), true; more; more = page.Next != "" {
		var err error
		page, err = s.List(t.Context(), all, page.Next, 1)
		s.must(err)
		for _, l := range page.Letters {
			places = append(places, l.Place)
		}
	}
	slices.Sort(places)
	if !slices.Equal(places, []string{"0:0", "earlier:0:0", "earlier:0:1"}) {
		t.Errorf("the places are %q", places)
	}
	for place, want := range map[string]string{"0:0": value(2), "earlier:0:0": value(1)} {
		if _, letter, err := s.Find(t.Context(), all, place); err != nil || string(letter.Original.Value) != want {
			t.Errorf("%s is %+v (%v)", place, letter, err)
		}
	}
	if _, _, err := s.Find(t.Context(), orders, "earlier:0:0"); !errors.Is(err, dlq.ErrNoLetter) {
		t.Errorf("a place in a topic that was not selected gives %v", err)
	}
	if count, _, err := s.Expiring(t.Context(), all, time.Now().Add(1000*time.Hour)); count != 3 || err != nil {
		t.Errorf("%d expire (%v), want 3", count, err)
	}
	request := s.request()
	request.Selection = all
	if report := s.wantRun(request, dlq.Report{Published: 2, Left: 1}); report.Obstacles[0].First != "earlier:0:1" {
		t.Errorf("the obstacles are %+v", report.Obstacles)
	}
	s.wantValues(value(1), value(2))
}

func TestAnEarlierTopicThatIsDeniedIsNamed(t *testing.T) {
	s := newSite(t, nil)
	s.divert(bad{value: value(1)})
	s.cluster.ControlKey(kmsg.Metadata.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		s.cluster.KeepControl()
		topics := request.(*kmsg.MetadataRequest).Topics
		if len(topics) != 1 || topics[0].Topic == nil || *topics[0].Topic != "denied" {
			return nil, nil, false
		}
		host, port, err := net.SplitHostPort(s.cluster.ListenAddrs()[0])
		number, _ := strconv.Atoi(port)
		response := request.ResponseKind().(*kmsg.MetadataResponse)
		response.Brokers = []kmsg.MetadataResponseBroker{{Host: host, Port: int32(number)}}
		response.Topics = []kmsg.MetadataResponseTopic{{Topic: topics[0].Topic, ErrorCode: kerr.TopicAuthorizationFailed.Code}}
		return response, err, true
	})
	request := s.request()
	request.Others = []string{"denied", "never-created"}
	page, err := s.List(t.Context(), request.Selection, "", 10)
	if err != nil || len(page.Letters) != 1 || !slices.Equal(page.Unsearched, []string{"denied"}) {
		t.Errorf("the page is %+v (%v)", page, err)
	}
	s.wantRun(request, dlq.Report{Published: 1, Unsearched: []string{"denied"}})
}

func FuzzPlace(f *testing.F) {
	for _, seed := range []string{"0:17", "earlier:0:17", "::", ":1:2", "a:b:1:2", "1:-1"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		place, ok := orders.ParsePlace(text)
		if again, _ := orders.ParsePlace(orders.FormatPlace(place)); ok && (again != place || place.Partition < 0 || place.Offset < 0) {
			t.Errorf("%q is read as %+v, and then as %+v", text, place, again)
		}
	})
}
