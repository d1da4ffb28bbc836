package replay

import (
	"fmt"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"contractgateway/internal/gate"
	"contractgateway/internal/gate/dlq"
	"contractgateway/internal/testing/samples"
	"contractgateway/internal/transport/kafka/client"
)

func TestReleasedLettersStillOpen(t *testing.T) {
	samples.Each(t, func(t *testing.T, dir string) {
		var got []string
		for _, record := range samples.Topic(t, dir, lettersTopic) {
			l, ok := dlq.Parse(client.Message(record))
			if !ok {
				t.Fatalf("the record at offset %d is not taken for a letter", record.Offset)
			}
			r, v := l.Original, l.Violations()[0]
			got = append(got, fmt.Sprintf("%s %s %s %s %s %s", r.Timestamp.UTC().Format(time.StampMilli), r.Key, r.Value, l.Outcome, l.Code, v.Field))
			headers := []gate.Header{{Key: "Contract-Version", Value: []byte("1")}, {Key: "trace"}}
			if r.Topic != "orders" || r.Partition != 1 || !reflect.DeepEqual(r.Headers, headers) ||
				l.Owner != "payments" || l.Version != "1" || l.Producer != "checkout" {
				t.Errorf("the letter is %+v", l)
			}
			at := slices.IndexFunc(record.Headers, func(h kgo.RecordHeader) bool { return h.Key == "gateway.violations" })
			samples.WantKept(t, "gateway.violations", record.Headers[at].Value, l.Violations())
		}
		want := []string{
			`Mar  1 09:00:00.250 published {"n":11} diverted constraint n`,
			`Mar  1 09:00:01.250 published {"n":11} diverted constraint n`,
			`Mar  1 09:00:02.250 superseded {"n":12} diverted constraint n`,
			`Mar  1 09:00:04.250 left {"n":"zwölf"} diverted wrong_type n`,
			`Mar  1 09:00:05.250 rejected {} rejected required n`,
		}
		slices.Sort(got)
		if !slices.Equal(got, want) {
			t.Errorf("the letters are\n%q, want\n%q", got, want)
		}
	})
}

func TestReleasedMarkersStillStopASecondReplay(t *testing.T) {
	samples.Each(t, func(t *testing.T, dir string) {
		s := newSite(t, nil)
		restore := func(topic string) {
			for _, r := range samples.Topic(t, dir, topic) {
				// With their own timestamps they would be past the topic's retention.
				s.must(s.client.ProduceSync(t.Context(), &kgo.Record{Topic: topic, Key: r.Key, Value: r.Value, Headers: r.Headers}).FirstErr())
			}
		}
		restore(lettersTopic)
		dry := s.request()
		dry.DryRun, dry.FreshTimestamps = true, true
		s.wantRun(dry, dlq.Report{Published: 3, Identical: 1, Rejected: 1, Left: 1})

		s.must(s.cluster.CreateTopic("_gateway.replays", 1, nil))
		restore("_gateway.replays")
		s.wantRun(s.request(), dlq.Report{Earlier: 3, Rejected: 1, Left: 1})

		// The markers' digests still know a record that comes again under a new id.
		again := s.read(lettersTopic)[slices.IndexFunc(s.read(lettersTopic), func(r *kgo.Record) bool { return string(r.Key) == "published" })]
		again.Headers[len(again.Headers)-1].Value = []byte(dlq.ID{1}.String())
		s.repeat(again, dlq.Diverted)
		request := s.request()
		request.SkipIdentical = true
		s.wantRun(request, dlq.Report{Earlier: 3, Identical: 1, Rejected: 1, Left: 1})
		s.wantValues()
	})
}
