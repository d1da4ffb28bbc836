package ledger

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
)

func TestDroppedRecordsLeaveNoGap(t *testing.T) {
	c := newCluster(t)
	cursor := c.replica().Cursor(orders, leader)
	if cursor.NeedsLedger() {
		t.Error("a new stream is renumbered")
	}
	c.deliver(cursor, 0, "xx", "ab", "xcx", "xxx", "de", "fx")

	// Another replica carries on, and a new epoch starts afresh.
	l := c.replica()
	next, bumped := l.Cursor(orders, leader), l.Cursor(Stream{Topic: "orders", Producer: 7, Epoch: 1}, leader)
	if !next.NeedsLedger() || bumped.NeedsLedger() {
		t.Errorf("renumbered: %t in the old epoch, %t in the new", next.NeedsLedger(), bumped.NeedsLedger())
	}
	c.deliver(next, 14, "gh")
	c.deliver(bumped, 0, "ix", "j")
	c.wantTopic("abcdefghij")
}

func TestAClaimFindsAnotherReplicasFirstDrop(t *testing.T) {
	c := newCluster(t)
	observer := c.replica().Cursor(orders, leader)
	c.deliver(c.replica().Cursor(orders, leader), 0, "ax")
	if err := observer.Claim(t.Context(), Rules{}, Span{}, time.Now()); err != nil || !observer.NeedsLedger() {
		t.Errorf("renumbered is %t (%v)", observer.NeedsLedger(), err)
	}
}

func TestARetryAfterACrashLandsOnce(t *testing.T) {
	for _, crash := range []stage{beforeLogging, beforeForwarding, beforeResponding} {
		for _, letters := range []string{"cd", "cxd", "xx"} {
			t.Run(fmt.Sprint(letters, " at stage ", crash), func(t *testing.T) {
				c := newCluster(t)
				l := c.replica()
				c.deliver(l.Cursor(orders, leader), 0, "axb")
				c.crash(l, attempt{sequence: 3, letters: letters, crash: crash})
				c.deliver(c.replica().Cursor(orders, leader), 3, letters, "e")
				c.wantTopic("ab" + strings.ReplaceAll(letters, "x", "") + "e")
			})
		}
	}
}

func TestWhatIsDecidedOverridesValidation(t *testing.T) {
	c := newCluster(t)
	l := c.replica()
	c.crash(l, attempt{letters: "abc", bad: "b", crash: beforeForwarding})
	must(t, c.send(l.Cursor(orders, leader), attempt{letters: "abc", bad: "c"}))

	c.crash(l, attempt{sequence: 3, letters: "de", crash: beforeResponding})
	must(t, c.send(l.Cursor(orders, leader), attempt{sequence: 3, letters: "de", bad: "d"}))

	c.crash(l, attempt{sequence: 5, letters: "fg", logClean: true, crash: beforeForwarding})
	must(t, c.send(l.Cursor(orders, leader), attempt{sequence: 5, letters: "fg", bad: "f"}))
	c.wantTopic("acdefg")
}

func TestTheFirstEntryWinsBetweenReplicas(t *testing.T) {
	c := newCluster(t)
	winner, loser := c.replica().Cursor(orders, leader), c.replica().Cursor(orders, leader)
	first, second := attempt{letters: "abc", bad: "a"}, attempt{letters: "abc", bad: "bc"}
	won, _, err := admit(t.Context(), winner, first)
	must(t, err)
	lost, _, err := admit(t.Context(), loser, second)
	must(t, err)
	must(t, winner.Log(t.Context(), *won))
	must(t, loser.Log(t.Context(), *lost))

	wantRetry(t, c.forward(loser, second, lost))
	loser.Finish(false)
	must(t, c.send(loser, second))
	must(t, c.forward(winner, first, won)) // The winner had stalled.
	c.deliver(loser, 3, "d")
	c.wantTopic("bcd")
}

// pipeline admits batches from sequence 2 on, and logs none of them yet.
func pipeline(c *cluster, batches ...string) (cursor *Cursor, attempts []attempt, entries []*Entry) {
	cursor = c.replica().Cursor(orders, leader)
	c.deliver(cursor, 0, "a", "b")
	sequence := int32(2)
	for _, letters := range batches {
		a := attempt{sequence: sequence, letters: letters}
		entry, _, err := admit(c.t.Context(), cursor, a)
		must(c.t, err)
		attempts, entries, sequence = append(attempts, a), append(entries, entry), a.span().end()
	}
	return cursor, attempts, entries
}

func TestEntriesMayBeLoggedOutOfOrder(t *testing.T) {
	c := newCluster(t)
	cursor, attempts, entries := pipeline(c, "cx", "de", "xx", "xf")
	for _, i := range []int{3, 0, 2} {
		must(t, cursor.Log(t.Context(), *entries[i]))
	}
	if cursor.Outstanding() != 4 {
		t.Errorf("%d batches are outstanding, want 4", cursor.Outstanding())
	}
	for i, a := range attempts {
		must(t, c.forward(cursor, a, entries[i]))
	}
	c.wantTopic("abcdef")
}

func TestNothingOvertakesAFailedBatch(t *testing.T) {
	t.Run("that was not forwarded", func(t *testing.T) {
		c := newCluster(t)
		cursor, attempts, entries := pipeline(c, "cx", "de")
		cursor.Halt()
		wantRetry(t, c.forward(cursor, attempts[1], entries[1]))
	})
	t.Run("that the broker refused", func(t *testing.T) {
		c := newCluster(t)
		cursor, attempts, entries := pipeline(c, "cd", "xx")
		must(t, cursor.Log(t.Context(), *entries[1]))
		for i, a := range attempts {
			_, err := cursor.Map(a.span(), entries[i])
			must(t, err)
		}
		cursor.Finish(false)
		wantRetry(t, cursor.EarlierFailure())
		cursor.Finish(false)
		wantRetry(t, c.send(cursor, attempts[1]))

		// The failed batch is written through another connection.
		c.deliver(c.replica().Cursor(orders, leader), 2, "cd")
		c.deliver(cursor, 4, "xx", "e")
		c.wantTopic("abcde")
	})
}

func TestReusedSequencesVoidAnUnwrittenEntry(t *testing.T) {
	for name, reuse := range map[string][]string{"other records": {"fgh", "i"}, "a split": {"f", "gh", "i"}, "a longer batch": {"fxghxi"}} {
		t.Run(name, func(t *testing.T) {
			c := newCluster(t)
			cursor, _, entries := pipeline(c, "xxc", "dx")
			for _, entry := range entries {
				must(t, cursor.Log(t.Context(), *entry))
			}
			c.deliver(c.replica().Cursor(orders, leader), 2, reuse...)
			c.wantTopic("abfghi")
		})
	}
}

func TestAWrittenEntryIsNeverVoided(t *testing.T) {
	reuse := attempt{letters: "cde"}
	for name, threat := range map[string]func(*testing.T, *cluster, *Ledger){
		"by reused sequences": func(t *testing.T, c *cluster, l *Ledger) {
			wantRefusal(t, c.send(l.Cursor(orders, leader), reuse), kerr.InvalidRecord)
		},
		"by reused sequences on a lagging follower": func(t *testing.T, _ *cluster, l *Ledger) {
			_, _, err := admit(t.Context(), l.Cursor(orders, follower), reuse)
			wantRetry(t, err)
		},
		"by a refused retry": func(t *testing.T, _ *cluster, l *Ledger) {
			must(t, l.Cursor(orders, leader).Withdraw(t.Context(), reuse.span()))
		},
		"by a retry that a lagging follower refused": func(t *testing.T, _ *cluster, l *Ledger) {
			must(t, l.Cursor(orders, follower).Withdraw(t.Context(), reuse.span()))
		},
	} {
		t.Run(name, func(t *testing.T) {
			c := newCluster(t)
			l := c.replica()
			c.deliver(l.Cursor(orders, leader), 0, "axb")
			threat(t, c, l)
			c.deliver(l.Cursor(orders, leader), 3, "f")
			c.wantTopic("abf")
		})
	}
}

// An abandoned connection can learn of an entry between Follows and Admit.
func TestAVoidNeedsItsOwnReconcile(t *testing.T) {
	c := newCluster(t)
	stale, _, entries := pipeline(c, "cx")
	live := c.replica().Cursor(orders, leader)
	c.deliver(live, 2, "cx", "dx")
	must(t, stale.Log(t.Context(), *entries[0]))

	old := attempt{sequence: 4, letters: "yz"}
	_, err := stale.Admit(t.Context(), old.span(), old.hash)
	wantRetry(t, err)
	c.deliver(c.replica().Cursor(orders, leader), 6, "e")
	c.wantTopic("abcde")
}

func TestWithdrawFreesTheSequencesForGood(t *testing.T) {
	c := newCluster(t)
	cursor, attempts, entries := pipeline(c, "cx", "xd", "xx")
	must(t, cursor.Log(t.Context(), *entries[0]))
	must(t, cursor.Log(t.Context(), *entries[1]))
	must(t, cursor.Withdraw(t.Context(), attempts[0].span()))
	must(t, cursor.Log(t.Context(), *entries[2])) // This entry was already in flight.
	if h := cursor.ledger.peek(orders); len(h.Entries) != 0 {
		t.Errorf("entries remain: %+v", h.Entries)
	}
	c.deliver(c.replica().Cursor(orders, leader), 2, "e", "fghij")
	c.wantTopic("abefghij")
}

// kfake wraps one number early, so this test stops at the mapping.
func TestACursorMapsAcrossTheWrap(t *testing.T) {
	c := newCluster(t)
	l := c.replica()
	sequence, upstream := int32(math.MaxInt32-4), int32(math.MaxInt32-4)
	for _, letters := range []string{"axx", "bxcx", "d", "efg", "h"} {
		c.hold(leader, orders, upstream)
		cursor, a := l.Cursor(orders, leader), attempt{sequence: sequence, letters: letters}
		entry, unlogged, err := admit(t.Context(), cursor, a)
		must(t, err)
		if unlogged {
			must(t, cursor.Log(t.Context(), *entry))
		}
		if mapped, err := cursor.Map(a.span(), entry); err != nil || mapped != upstream {
			t.Fatalf("%d maps to %d (%v), want %d", sequence, mapped, err, upstream)
		}
		sequence, upstream = a.span().end(), advance(upstream, int32(len(survivors(letters, entry))))
	}
	if sequence != 7 || upstream != 3 {
		t.Errorf("ended at %d, upstream %d", sequence, upstream)
	}
}

// With every batch logged, no mix of crashes, differing rules, repeated
// batches and checkpoints may lose, repeat or reorder a record.
func TestDeliveryUnderRandomFaults(t *testing.T) {
	for seed := range uint64(4) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			c, random := newCluster(t), rand.New(rand.NewPCG(seed, 0))
			replicas, rules := []*Ledger{c.replica(), c.replica()}, []string{"ab", "bc"}
			cursors := []*Cursor{replicas[0].Cursor(orders, leader), replicas[1].Cursor(orders, leader)}
			var (
				sent     []attempt
				want     string
				sequence int32
			)
			for range 60 {
				a := attempt{sequence: sequence, logClean: true}
				for range 1 + random.IntN(4) {
					a.letters += string(rune('a' + random.IntN(6)))
				}
				var decided *Entry
				for tries := 0; ; tries++ {
					i := random.IntN(2)
					a.bad, a.crash = rules[i], stage(random.IntN(4))
					err := c.send(cursors[i], a)
					if entry, logged := replicas[i].peek(orders).overlapping(a.span()); logged && decided == nil {
						decided = &entry
					}
					if err == nil {
						break
					}
					cursors[i] = replicas[i].Cursor(orders, leader)
					if !errors.Is(err, errCrashed) {
						wantRetry(t, err)
					}
					if tries == 100 {
						t.Fatalf("the batch at %d is stuck: %v", sequence, err)
					}
				}
				a.crash = never
				sent, want, sequence = append(sent, a), want+survivors(a.letters, decided), a.span().end()

				switch i := random.IntN(2); random.IntN(8) {
				case 0:
					must(t, replicas[1-i].Ready(t.Context()))
					must(t, replicas[i].checkpoint(t.Context()))
					replicas[i].Close()
					replicas[i] = c.replica()
					cursors[i] = replicas[i].Cursor(orders, leader)
				case 1:
					again := sent[max(0, len(sent)-1-random.IntN(MaxOutstanding))]
					must(t, c.send(replicas[i].Cursor(orders, leader), again))
				}
			}
			c.wantTopic(want)
		})
	}
}
