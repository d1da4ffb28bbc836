package server

import (
	"fmt"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sr"

	"contractgateway/contract"
	"contractgateway/internal/health/draft"
)

func TestFifteenEventTypesAreDraftedFromTraffic(t *testing.T) {
	s := newSchemaSite(t, "mode: observe")
	const types = 15
	for i := range types {
		s.register(10+i, sr.TypeAvro, fmt.Sprintf(`{"type":"record","name":"shop.T%c","fields":[{"name":"id","type":"long"},{"name":"k%[1]c","type":"int"}]}`, 'a'+i))
	}
	server := s.start()
	client := s.client(server)
	_, err := kadm.NewClient(client).CreateTopics(s.Context(), 1, 1, nil, "by-field", "by-header", "by-schema")
	s.must(err)
	send := func() {
		for i := range types {
			var records []*kgo.Record
			for range 10 {
				header := kgo.RecordHeader{Key: "ce_type", Value: fmt.Appendf(nil, "com.example.shop.order.lifecycle.t%c.v1", 'a'+i)}
				records = append(records,
					&kgo.Record{Topic: "by-field", Value: fmt.Appendf(nil, `{"id":1,"category":"t%c","k%[1]c":1}`, 'a'+i)},
					&kgo.Record{Topic: "by-header", Value: fmt.Appendf(nil, `{"id":1,"k%c":1}`, 'a'+i), Headers: []kgo.RecordHeader{header}},
					&kgo.Record{Topic: "by-schema", Value: []byte(avro(uint32(10+i), 1, 2))})
			}
			// The last type has a producer of its own, so that no profile holds them all.
			for _, r := range records {
				r.Headers = append(r.Headers, kgo.RecordHeader{Key: "contract-producer", Value: fmt.Appendf(nil, "job-%d", i/(types-1))})
			}
			s.must(client.ProduceSync(s.Context(), records...).FirstErr())
		}
	}
	drafter := server.ops.Load().Drafts()
	for topic, by := range map[string]contract.EventType{"by-field": {Field: "category"}, "by-header": {Header: "ce_type"}, "by-schema": {SchemaName: true}} {
		var drafted *contract.Contract
		s.await("the draft of "+topic+" has all types", func() bool {
			send() // Records are not profiled until their schema has been looked up.
			live, err := drafter.Generate(s.Context(), topic, draft.Options{})
			if err != nil || len(live.Drafts) == 0 {
				return false
			}
			drafted, _, err = contract.Parse("draft.yaml", []byte(live.Drafts[0].YAML))
			s.must(err)
			return len(drafted.Events) == types
		})
		last := drafted.Events[types-1].Root.Fields
		if drafted.EventType != by || drafted.Root.Lookup("id") == nil || len(last) != 1 || last[0].Name != "ko" || last[0].Nullable {
			t.Errorf("the draft of %s is:\n%s", topic, drafted.YAML())
		}
		live, err := drafter.Generate(s.Context(), topic, draft.Options{})
		s.must(err)
		if trial := drafter.Try(s.Context(), topic, live); trial.Records == 0 || trial.Diverted > 0 {
			t.Errorf("on the records of %s, its draft gives %+v", topic, trial)
		}
		whole, err := drafter.Generate(s.Context(), topic, draft.Options{EventType: draft.NoEvents})
		if err != nil || strings.Contains(whole.Drafts[0].YAML, "events:") {
			t.Errorf("as one type, %s is drafted as %v: %v", topic, whole, err)
		}
	}
}
