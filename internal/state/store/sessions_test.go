package store_test

import (
	"errors"
	"strconv"
	"testing"
	"time"

	"contractgateway/internal/state/store"
	"contractgateway/internal/state/store/storetest"
)

func TestSessionsEndWhenDeletedExpiredOrTooMany(t *testing.T) {
	s, ctx := storetest.Open(t), t.Context()
	session := func(id, subject string, life time.Duration) store.Session {
		return store.Session{ID: id, Method: "token", Subject: subject, Credential: "digest", Expires: watchStart.Add(life)}
	}
	other := session("other", "dbt", time.Hour)
	must(t, s.Tx(ctx, store.LockRules, func(q store.Queries) error {
		must(t, q.AddSession(ctx, other, watchStart))
		must(t, q.AddSession(ctx, session("brief", "dbt", time.Second), watchStart))
		for i := range 1001 {
			must(t, q.AddSession(ctx, session(strconv.Itoa(i), "ci", 2*time.Hour+time.Duration(i)*time.Second), watchStart))
		}
		return q.DeleteSession(ctx, "500")
	}))
	for id, want := range map[string]error{"0": store.ErrNotFound, "1": nil, "500": store.ErrNotFound, "1000": nil, "brief": store.ErrNotFound} {
		if _, err := s.Session(ctx, id, watchStart.Add(time.Second)); !errors.Is(err, want) {
			t.Errorf("session %s: got %v, want %v", id, err, want)
		}
	}
	if got, err := s.Session(ctx, "other", watchStart); err != nil || got != other {
		t.Errorf("another subject's session is %+v (%v)", got, err)
	}

	must(t, s.AddSession(ctx, session("later", "ci", 3*time.Hour), other.Expires))
	if _, err := s.Session(ctx, "other", watchStart); !errors.Is(err, store.ErrNotFound) {
		t.Errorf("an expired session is still stored (%v)", err)
	}
}
