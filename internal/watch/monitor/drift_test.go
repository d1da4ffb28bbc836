package monitor

import (
	"fmt"
	"testing"
	"time"

	"contractgateway/contract"
	"contractgateway/internal/health/incident"
	"contractgateway/internal/health/profile"
	"contractgateway/internal/server/demo/orders"
	"contractgateway/internal/state/catalog"
	"contractgateway/internal/state/revisions"
	"contractgateway/internal/state/store"
	"contractgateway/internal/state/store/storetest"
)

type driftSite struct {
	testing.TB
	store   *store.Store
	source  DriftSource
	flushes int64
}

func (s *driftSite) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func newDriftSite(t testing.TB, db *store.Store, contracts ...*contract.Contract) *driftSite {
	s := &driftSite{TB: t, store: db}
	var err error
	s.source.Catalog, err = catalog.New(catalog.Source{Contracts: contracts}, catalog.Timing{}, time.Now())
	s.must(err)
	return s
}

func (s *driftSite) flush(topic string, values ...[]byte) {
	p := &profile.Profile{}
	for _, value := range values {
		p.Add(profile.Record{Value: value, Arrival: time.Now()})
	}
	s.flushes++
	window := profile.Window{Key: profile.Key{Topic: topic, Version: "1", Producer: "checkout"}, Profile: p}
	s.must(s.store.FlushProfiles(s.Context(), "a", s.flushes, []profile.Window{window}, time.Now()))
}

func (s *driftSite) pass() (findings map[string][]incident.Finding) {
	s.must(s.store.Tx(s.Context(), store.LockIncidents, func(q store.Queries) (err error) {
		findings, err = s.source.Findings(s.Context(), q, time.Now(), func(_ string, cause error) { s.must(cause) })
		return err
	}))
	return findings
}

func TestPassesJudgeEachWindowOnceAndCarryOutRules(t *testing.T) {
	db := storetest.Open(t)
	c, _, err := contract.Parse("c", []byte("{topic: orders, version: 1, owner: a, fields: {total: number},\n"+
		" policy: {unknown_fields: adopt, drift_rules: [{change: renamed, to: order_total, remap: true, action: pause}]}}"))
	if err != nil {
		t.Fatal(err)
	}
	s := newDriftSite(t, db, c)
	_, err = revisions.New(db).Apply(t.Context(), []*contract.Contract{c}, revisions.Options{Actor: "ann"})
	s.must(err)
	s.flush("orders", []byte(`{"order_total":1,"channel":"web"}`))
	for range 3 {
		if found := s.pass()["orders"]; len(found) != 1 || found[0].Kind != incident.Paused {
			t.Fatalf("findings %+v", found)
		}
	}
	live, err := revisions.New(db).Live(t.Context())
	s.must(err)
	if live[0].Number != 3 || len(live[0].Contract.Root.Lookup("total").Aliases) != 1 || !live[0].Contract.Root.Lookup("channel").Discovered {
		t.Errorf("revision %d is\n%s", live[0].Number, live[0].Source)
	}
	events, err := db.DriftEvents(t.Context(), store.DriftFilter{IncludeClosed: true, Limit: 10})
	s.must(err)
	if len(events) != 2 {
		t.Errorf("the gateway's own revisions are events too: %+v", events)
	}

	s.must(db.Tx(t.Context(), store.LockIncidents, func(q store.Queries) error {
		editor, err := OpenDrift(t.Context(), q, "orders")
		s.must(err)
		if standing := editor.Check(incident.TopicRules{})[0]; standing.Records != 1 {
			t.Errorf("standing %+v", standing)
		}
		editor.Accept(editor.Paused()["checkout"], "ann", time.Now())
		editor.SetBaseline("1", "ann", time.Now())
		return editor.Save(t.Context(), "ann", time.Now())
	}))
	pauses, err := db.Pauses(t.Context())
	s.must(err)
	if len(pauses) > 0 || len(s.pass()) > 0 {
		t.Errorf("pauses %+v, findings %+v", pauses, s.pass())
	}
	for age, want := range []int{1, 0} {
		s.must(db.Prune(t.Context(), time.Now().AddDate(2*age, 0, 0)))
		history, err := db.BaselineHistory(t.Context(), "orders", 10)
		s.must(err)
		if len(history) != want {
			t.Errorf("after %d years the history is %+v", 2*age, history)
		}
	}
}

// BenchmarkPass has 1,000 topics with settled baselines, of which some have had a flush.
func BenchmarkPass(b *testing.B) {
	const topics = 1000
	db := storetest.Open(b)
	s, generator := newDriftSite(b, db), orders.New(1, 0)
	var values [][]byte
	for range 200 {
		value, _ := generator.Next()
		values = append(values, append([]byte{}, value...))
	}
	s.flush("t0", values...)
	s.pass()
	model, err := db.DriftTopic(b.Context(), "t0")
	s.must(err)
	model.SetBaseline("1", "test", time.Now())
	for n := range topics {
		model.Name = fmt.Sprint("t", n)
		s.must(db.SaveDriftTopic(b.Context(), model, time.Now()))
	}
	for _, flushed := range []int{0, 100} {
		b.Run(fmt.Sprint("flushed=", flushed), func(b *testing.B) {
			for b.Loop() {
				b.StopTimer()
				for n := range flushed {
					s.flush(fmt.Sprint("t", n), values...)
				}
				b.StartTimer()
				s.pass()
			}
		})
	}
}
