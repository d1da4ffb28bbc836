package registry_test

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"contractgateway/contract"
	engine "contractgateway/internal/state/revisions"
	"contractgateway/internal/state/store"
	"contractgateway/registry"
)

const (
	plain    = "fields: {id: integer}\n"
	stripped = plain + "policy: {unknown_fields: strip}\n"
	farOff   = "sunset: 2999-01-01\n"
)

func (s site) wantError(err, kind error, text string) {
	s.t.Helper()
	if !errors.Is(err, kind) || !strings.Contains(err.Error(), text) {
		s.t.Errorf("error %v, want %q with %q", err, kind, text)
	}
}

func (s site) refuse(want string, kind error, message string, texts ...string) {
	s.t.Helper()
	s.unmoved(func() {
		s.t.Helper()
		_, err := s.apply(registry.Options{Force: want == ""}, want, texts...)
		s.wantError(err, kind, message)
	})
}

func TestAMemberHasItsFamilysContractAndSafeguards(t *testing.T) {
	s := open(t)
	s.publish("created 1", text("'orders.*'", "1", stripped))
	s.refuse("", registry.ErrInvalid, "test.yaml:1:8: `*.eu` overlaps `orders.*`", text("'*.eu'", "1", plain))
	s.refuse("refused 0", registry.ErrBreaking, "on leaving the family orders.*, unknown_fields was `strip`", text("orders.eu", "3", plain))
	s.publish("created 1", text("orders.eu", "3", stripped))
	for topic, want := range map[string]string{"orders.eu": "orders.eu", "orders.us": "orders.*", "orders.a-changelog": ""} {
		got := ""
		for _, r := range must(s.ForTopic(t.Context(), topic)) {
			got += r.Topic
		}
		if got != want {
			t.Errorf("%s has the contract of %q, want %q", topic, got, want)
		}
	}
	must(s.Retire(t.Context(), "orders.eu", contract.Version{Major: 3}, registry.Options{}))

	s.publish("created 1", text("orders.us", "1", plain+"policy: {unknown_fields: strip, on_violation: reject}"))
	_, err := s.Retire(t.Context(), "orders.us", v1, registry.Options{})
	s.wantError(err, registry.ErrBreaking, "on joining the family orders.*, on_violation was `reject`")
}

func TestASunsetIsCheckedWhenItIsApplied(t *testing.T) {
	s := open(t)
	s.refuse("", registry.ErrInvalid, "test.yaml:5:9: version 1 would be the last live version", text("orders", "1", plain+farOff))
	s.refuse("", registry.ErrInvalid, "last live version", text("orders", "1", plain+"sunset: 2020-01-01"))
	s.refuse("", registry.ErrInvalid, "version 2 would be the last", text("orders", "1", plain+farOff), text("orders", "2", plain+farOff))
	s.refuse("", registry.ErrInvalid, "names as `default_version`", text("orders", "1", plain+farOff), text("orders", "2", plain+"policy: {default_version: 1}"))
	must(s.apply(registry.Options{Force: true}, "created 1, created 1", text("orders", "1", stripped), text("orders", "2", plain)))

	s.refuse("refused 1", registry.ErrBreaking, "at the sunset of version 1, unknown_fields was `strip`", text("orders", "1", stripped+farOff))
	must(s.apply(registry.Options{Force: true}, "revised 2", text("orders", "1", stripped+farOff)))
	s.publish("revised 2", text("orders", "2", plain+"description: accepted before"))
	_, err := s.Retire(t.Context(), "orders", contract.Version{Major: 2}, registry.Options{Force: true})
	s.wantError(err, registry.ErrCannotRetire, "version 1 would be the last live version")

	past := text("orders", "1", stripped+"sunset: 2020-01-01")
	s.refuse("refused 2", registry.ErrBreaking, "unknown_fields was `strip`", past)
	must(s.apply(registry.Options{Force: true}, "revised 3", past))
	s.unmoved(func() { must(s.apply(registry.Options{Force: true}, "retired 3", past)) })
	if live := must(s.Live(t.Context())); len(live) != 1 {
		t.Errorf("%d versions are live", len(live))
	}
}

func TestASunsetCountsAtOnceAndIsRecordedOnce(t *testing.T) {
	s, ctx := open(t), t.Context()
	s.publish("created 1", text("orders", "2", plain))
	err := s.store.AddRevision(ctx, store.ContractRevision{
		Topic: "orders", Version: "1", Number: 1, At: time.Now(), Format: 1, Source: text("orders", "1", plain+"sunset: 2020-01-01"),
	})
	if live := must(s.Live(ctx)); err != nil || len(live) != 1 {
		t.Fatalf("%d versions are live; error %v", len(live), err)
	}
	var replicas sync.WaitGroup
	var recorded atomic.Int64
	for range 4 {
		replicas.Go(func() { recorded.Add(int64(len(must(engine.New(s.store).RecordSunsets(ctx))))) })
	}
	replicas.Wait()
	entries := must(s.store.AuditLog(ctx, "orders", 10))
	if recorded.Load() != 1 || len(entries) != 2 || entries[0].Action != "sunset" || must(s.Versions(ctx))[0].RetiredAt.Year() != 2020 {
		t.Errorf("it was recorded %d times, and the audit log is %v", recorded.Load(), entries)
	}
}

func TestRollbacksWalkBackAndKeepTheGatewaysAdditions(t *testing.T) {
	s, ctx := open(t), t.Context()
	rollBack := func(want string) {
		t.Helper()
		o := must(s.Rollback(ctx, "orders", v1, registry.Options{Actor: "ann"}))
		var names []string
		for _, f := range must(s.Live(ctx))[0].Contract.Root.Fields {
			names = append(names, f.Name)
		}
		if got := fmt.Sprint(o.Restores, " as ", o.Revision, " ", names); got != want {
			t.Errorf("restored %s, want %s", got, want)
		}
	}
	s.publish("created 1", text("orders", "1", plain))
	_, err := s.Rollback(ctx, "orders", v1, registry.Options{})
	s.wantError(err, registry.ErrCannotRollBack, "only one revision")
	s.publish("revised 2", text("orders", "1", "fields: {id: integer, a: &o {type: string, nullable: true}}"))
	s.publish("revised 3", text("orders", "1", "fields: {id: integer, a: &o {type: string, nullable: true}, b: *o}"))
	err = s.store.Tx(ctx, store.LockRules, func(q store.Queries) error {
		_, err := engine.Adopt(ctx, q, engine.Target{Topic: "orders", Version: v1, Actor: "gateway"}, []engine.Discovery{{Field: &contract.Field{Name: "found"}}})
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	rollBack("2 as 5 [id a found]")
	rollBack("1 as 6 [id found]")
	_, err = s.Rollback(ctx, "orders", v1, registry.Options{})
	s.wantError(err, registry.ErrCannotRollBack, "as it was first published")

	s.publish("revised 7", text("orders", "1", "fields: {id: {type: integer, aliases: [key]}}"))
	rollBack("6 as 8 [id found]")
	if aliases := must(s.Live(ctx))[0].Contract.Root.Fields[0].Aliases; len(aliases) > 0 {
		t.Errorf("an edit that only added the aliases %v was not undone", aliases)
	}
	s.publish("revised 9", text("orders", "1", stripped))
	s.unmoved(func() {
		_, err = s.Rollback(ctx, "orders", v1, registry.Options{})
		s.wantError(err, registry.ErrBreaking, "weakens")
	})
}
