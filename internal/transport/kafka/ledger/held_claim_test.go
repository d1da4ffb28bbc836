package ledger

import (
	"encoding/json"
	"reflect"
	"testing"
	"time"
)

func numberedRules(fingerprint uint64) Rules {
	return Rules{fingerprint, func() []byte {
		text, _ := json.Marshal(fingerprint)
		return text
	}}
}

// claimed returns a cursor that has claimed the stream orders at its start.
func claimed(t *testing.T, l *Ledger, fingerprint uint64) *Cursor {
	t.Helper()
	cursor := l.Cursor(orders, leader)
	must(t, cursor.Claim(t.Context(), numberedRules(fingerprint), Span{0, 1}, time.Now()))
	return cursor
}

func wantBindingRules(t *testing.T, cursor *Cursor, want string) {
	t.Helper()
	if _, text, conflicts := cursor.Conflict(); string(text) != want || conflicts != (want != "") {
		t.Errorf("the cursor follows the rules %q (conflict: %t), want %q", text, conflicts, want)
	}
}

func TestAClaimFollowsTheOldestIfAnyHasOtherRules(t *testing.T) {
	c := newCluster(t)
	wantBindingRules(t, claimed(t, c.replica(), 1), "")
	wantBindingRules(t, claimed(t, c.replica(), 1), "")
	wantBindingRules(t, claimed(t, c.replica(), 2), "1")
	wantBindingRules(t, claimed(t, c.replica(), 1), "1")
}

// The second cursor may have rejected a batch by the first one's rules, so the third must too.
func TestBindingRulesOutlastTheClaimThatSetThem(t *testing.T) {
	c := newCluster(t)
	l := c.replica()
	first := claimed(t, l, 1)
	wantBindingRules(t, claimed(t, c.replica(), 2), "1")
	first.Close()
	must(t, l.releaseAbandoned(t.Context()))
	must(t, l.checkpoint(t.Context()))
	wantBindingRules(t, claimed(t, c.replica(), 2), "1")
}

func TestAClaimOutlastsItsCursorOnlyWithABatchInFlight(t *testing.T) {
	for want, outstanding := range map[string]bool{"": false, "1": true} {
		t.Run(want, func(t *testing.T) {
			c := newCluster(t)
			l := c.replica()
			cursor := claimed(t, l, 1)
			if outstanding {
				cursor.Begin(Span{0, 1}, time.Now())
			}
			cursor.Close()
			must(t, l.releaseAbandoned(t.Context()))
			next := claimed(t, l, 2)
			wantBindingRules(t, next, want)

			next.Close()
			l.own.anyLeft(time.Now().Add(claimLifetime + time.Second))
			must(t, l.releaseAbandoned(t.Context()))
			wantBindingRules(t, claimed(t, l, 3), "")
		})
	}
}

func TestTheClaimsOfASilentReplicaExpire(t *testing.T) {
	for want, silence := range map[string]time.Duration{"1": claimLifetime - time.Minute, "": claimLifetime + time.Minute} {
		t.Run(want, func(t *testing.T) {
			c := newCluster(t)
			silent := c.replica()
			claimed(t, silent, 1)
			_, err := silent.write(t.Context(), &record{Lease: &lease{silent.own.replica, time.Now().Add(-silence).UnixMilli()}})
			must(t, err)
			wantBindingRules(t, claimed(t, c.replica(), 2), want)
		})
	}
}

func TestAClaimCoversNoBatchOnceTheLeaseHasEnded(t *testing.T) {
	cursor := claimed(t, newCluster(t).replica(), 1)
	if !cursor.Claimed(1, Span{0, 1}, time.Now()) || cursor.Claimed(1, Span{0, 1}, time.Now().Add(leaseLength)) {
		t.Error("the claim should hold for the lease, and no longer")
	}
}

func TestACheckpointKeepsClaimsAndOnlyTheRulesThatTheyUse(t *testing.T) {
	c := newCluster(t)
	l := c.replica()
	claimed(t, l, 1)
	claimed(t, l, 2).Close()
	must(t, l.releaseAbandoned(t.Context()))
	must(t, l.checkpoint(t.Context()))

	fresh := c.replica()
	if !reflect.DeepEqual(fresh.claimsOn(orders), l.claimsOn(orders)) {
		t.Errorf("a new replica has the claims %v, want %v", fresh.claimsOn(orders), l.claimsOn(orders))
	}
	fresh.read(func(s *state) {
		if len(s.claims.texts) != 1 {
			t.Errorf("the ledger keeps the rules %v", s.claims.texts)
		}
	})
	wantBindingRules(t, claimed(t, fresh, 3), "1")
}
