package monitor

import (
	"testing"
	"time"

	"contractgateway/internal/format"
	"contractgateway/internal/format/schema"
	"contractgateway/internal/health/incident"
	"contractgateway/internal/health/profile"
	"contractgateway/internal/state/store"
	"contractgateway/internal/state/store/storetest"
)

func TestAnyReplicaComparesTheStoredWriterSchemas(t *testing.T) {
	s, ctx, now := storetest.Open(t), t.Context(), time.Unix(1e9, 0)
	for _, name := range []string{"zip", "postcode"} {
		file, err := format.Parse(schema.Source{Format: schema.Protobuf, Text: "syntax = 'proto3'; message Order { string " + name + " = 1; }"})
		if err != nil {
			t.Fatal(err)
		}
		p := &profile.Profile{}
		p.Add(profile.Record{Writer: file.Schemas[0], Arrival: now})
		err = s.FlushProfiles(ctx, name, 1, []profile.Window{{Key: profile.Key{Topic: "orders", Producer: "web"}, Profile: p}}, now)
		if err != nil {
			t.Fatal(err)
		}
		err = s.Tx(ctx, store.LockIncidents, func(q store.Queries) error {
			windows, err := q.TakeProfileWindows(ctx, 1)
			if err != nil {
				return err
			}
			editor, err := OpenDrift(ctx, q, "orders")
			if err != nil {
				return err
			}
			editor.Add(incident.TopicRules{}, windows[0].Window, now)
			return editor.Save(ctx, incident.Gateway, now)
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	events, err := s.DriftEvents(ctx, store.DriftFilter{Limit: 10})
	if err != nil || len(events) != 1 || events[0].To != "postcode" || events[0].WriterSchema == "" {
		t.Fatalf("the events are %+v, and the error is %v", events, err)
	}
}
