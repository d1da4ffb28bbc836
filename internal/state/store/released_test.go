package store

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"contractgateway/contract"
	"contractgateway/internal/health/drift"
	"contractgateway/internal/health/incident"
	"contractgateway/internal/health/profile"
	"contractgateway/internal/health/tally"
	"contractgateway/internal/testing/samples"
)

// released is a copy of one release's registry.
type released struct {
	*testing.T
	*Store
	// now is when the copy was made.
	now time.Time
}

func eachReleased(t *testing.T, test func(released)) {
	samples.Each(t, func(t *testing.T, dir string) {
		s, err := Open("sqlite:" + filepath.Join(dir, "data", "registry.db"))
		if err != nil {
			t.Fatal(err)
		}
		defer s.Close()
		rollout, err := s.Rollout(t.Context())
		if err != nil || rollout == nil {
			t.Fatalf("the rollout is %v: %v", rollout, err)
		}
		test(released{t, s, rollout.Started})
	})
}

func valueOf[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// wantRows describes each row in one line, and compares the lines in any order.
func wantRows[T any](r released, rows []T, describe func(T) string, want ...string) {
	r.Helper()
	var got []string
	for _, row := range rows {
		got = append(got, describe(row))
	}
	slices.Sort(got)
	if !slices.Equal(got, want) {
		r.Errorf("got  %q\nwant %q", got, want)
	}
}

// wantDocuments checks, row by row, that decoding a JSON column lost none of its members.
func wantDocuments[T, Document any](r released, query string, read []T, document func(T) Document) {
	r.Helper()
	stored := valueOf(list(r.Context(), r.Queries, scalar[string], query))
	if len(stored) == 0 || len(stored) != len(read) {
		r.Fatalf("%s: %d rows are stored, and %d were read", query, len(stored), len(read))
	}
	for i := range stored {
		samples.WantKept(r, "("+query+")", []byte(stored[i]), document(read[i]))
	}
}

func itself[T any](value T) T { return value }

func TestReleasedRegistriesKeepTheirRules(t *testing.T) {
	eachReleased(t, func(r released) {
		ctx := r.Context()
		wantRows(r, valueOf(r.NewestRevisions(ctx, true)), func(c ContractRevision) string {
			return fmt.Sprint(c.Topic, " ", c.Version, " revision ", c.Number, " live ", c.RetiredAt.IsZero())
		}, "invoices 1 revision 1 live true", "logs 1.1 revision 1 live false", "orders 1 revision 2 live true",
			"refunds 1 revision 1 live true", "shipments 2.10.1 revision 1 live true", "signups 1 revision 1 live true")
		wantRows(r, valueOf(r.ContractRevisions(ctx, "orders", "1")), func(c ContractRevision) string {
			parsed, _, err := contract.Parse("revision", []byte(c.Source))
			return fmt.Sprint(c.Number, " allows ", valueOf(parsed, err).Root.Fields[0].Max)
		}, "1 allows 10", "2 allows 100")

		rules := valueOf(r.Rules(ctx, r.now))
		wantRows(r, rules.Overrides, func(o Override) string {
			return fmt.Sprint(o.Topic, " ", o.Mode, " ", o.Until.Sub(o.Set).Round(time.Minute), " ", o.Reason)
		}, "refunds observe 2h0m0s the contract is wrong")
		wantRows(r, rules.Breaches, func(b Breach) string { return b.Topic + " " + b.Version + " " + b.Field }, "signups 1 email")
		wantRows(r, rules.Pauses, func(p Pause) string { return p.Topic + " " + p.Producer + " " + p.Actor }, "invoices checkout gateway")
		if window := rules.Rollout.Ends.Sub(r.now).Round(time.Hour); window != 42*24*time.Hour || !slices.Contains(rules.Rollout.Topics, "dead-letter.orders") {
			r.Errorf("the rollout is %+v", rules.Rollout)
		}

		// A new entry is numbered after the old ones.
		if err := r.Audit(ctx, AuditEntry{At: r.now, Action: "upgrade", Topic: "logs"}); err != nil {
			r.Fatal(err)
		}
		if log := valueOf(r.AuditLog(ctx, "logs", 10)); len(log) != 3 || log[0].Action != "upgrade" || log[1].Action != "retire" || log[2].Action != "apply" {
			r.Errorf("the audit log is %+v", log)
		}
	})
}

func TestReleasedRegistriesKeepTheirIncidents(t *testing.T) {
	eachReleased(t, func(r released) {
		ctx := r.Context()
		cases := valueOf(r.OpenCases(ctx))
		slices.SortFunc(cases, func(a, b incident.Tracked) int { return int(a.ID - b.ID) })
		wantRows(r, cases, func(c incident.Tracked) string {
			var kinds []incident.Kind
			for _, f := range c.Findings {
				kinds = append(kinds, f.Kind)
			}
			slices.Sort(kinds)
			return fmt.Sprint(c.ID, " ", c.Topic, " ", c.Owner, " ", slices.Compact(kinds), " acknowledged ", !c.Acknowledged.IsZero())
		}, "1 orders payments [letters_expiring violations] acknowledged true",
			"2 signups payments [null_breach] acknowledged false", "3 invoices payments [paused violations] acknowledged false")
		wantDocuments(r, `SELECT incident FROM incidents ORDER BY id`, cases, func(c incident.Tracked) any { return c.Incident })
		wantDocuments(r, `SELECT told FROM incidents ORDER BY id`, cases, func(c incident.Tracked) any { return &c.Notified })
		if history := valueOf(r.History(ctx, 1)); len(history) < 2 || history[1].Event != incident.Opened || history[1].Detail != "critical notice for payments" {
			r.Errorf("the history is %+v", history)
		}

		wantDocuments(r, `SELECT notice FROM notices ORDER BY id`,
			slices.Concat(valueOf(r.OpenIncidentNotices(ctx, 0, 100)), valueOf(r.UnroutedNotices(ctx, 100))), func(n QueuedNotice) any { return n.Notice })
		deliveries := valueOf(r.Deliveries(ctx, 1))
		wantDocuments(r, `SELECT notice FROM deliveries WHERE incident = 1 ORDER BY id`, deliveries, func(d Delivery) any { return d.Notice })
		first := deliveries[0]
		if first.Event != incident.Opened || first.State != DeliverySent || first.Channel != "slack" || first.Owner != "payments" {
			r.Errorf("the first page is %+v", first)
		}
		if reservation := valueOf(r.ReserveRoute(ctx, first.RouteKey, r.now)); reservation < 2 {
			r.Errorf("the route starts again from turn %d", reservation)
		}

		wantRows(r, valueOf(r.ExpiringLetters(ctx)), func(e ExpiringLetters) string {
			return fmt.Sprint(e.Topic, " ", e.Letters > 0 && e.Expires.Before(r.now))
		}, "orders true")
		wantRows(r, valueOf(r.Replays(ctx, "orders")), func(p Replay) string { return fmt.Sprint(p.ID, " running ", p.Running) }, "1 running false")
	})
}

func TestReleasedRegistriesKeepTheirCounts(t *testing.T) {
	eachReleased(t, func(r released) {
		ctx := r.Context()
		for _, period := range []time.Duration{time.Hour, 24 * time.Hour} {
			if sum := valueOf(r.Totals(ctx, "invoices", period, r.now))["invoices"]; sum.Accepted != 200 || sum.Diverted != 20 {
				r.Errorf("over %s the counts are %+v", period, sum)
			}
		}
		wantDocuments(r, `SELECT shares FROM counts WHERE topic = 'signups' AND width = 60000 ORDER BY start`,
			valueOf(r.Series(ctx, "signups", Minutes, r.now.Add(-time.Hour))), func(p tally.Point) any { return p.Nulls })

		watches := valueOf(r.Watches(ctx))
		slices.SortFunc(watches, func(a, b incident.Evaluator) int { return strings.Compare(a.Topic, b.Topic) })
		wantDocuments(r, `SELECT health FROM watches ORDER BY topic`, watches, func(w incident.Evaluator) any { return w.Health })
		wantDocuments(r, `SELECT memory FROM watches ORDER BY topic`, watches, func(w incident.Evaluator) any { return &w.State })
		wantDocuments(r, `SELECT state FROM coverage`, []incident.Coverage{valueOf(r.Coverage(ctx))}, itself)

		if replicas := valueOf(r.Replicas(ctx, r.now)); len(replicas) == 0 || !replicas[0].Ended {
			r.Errorf("the replicas are %+v", replicas)
		}
		later := r.now.Add(time.Hour)
		if term := valueOf(r.Lease(ctx, "dead-letters", "another", later, later.Add(time.Minute))); term < 2 {
			r.Errorf("the lease starts again from term %d", term)
		}
		stored := valueOf(list(ctx, r.Queries, scalar[string], `SELECT entries FROM flushes`))
		flushes, _, err := r.TakeFlushes(ctx, later, 1000)
		if err != nil || len(flushes) != 1 || flushes[0].Entries[0].Topic != "signups" || flushes[0].Entries[0].Accepted != 1 {
			r.Fatalf("the flushes are %+v: %v", flushes, err)
		}
		samples.WantKept(r, "the flush", []byte(stored[0]), flushes[0].Entries)
	})
}

func TestReleasedRegistriesKeepTheirProfilesAndDrift(t *testing.T) {
	eachReleased(t, func(r released) {
		ctx := r.Context()
		profiles := valueOf(r.Profiles(ctx, "invoices"))
		wantRows(r, profiles, func(w profile.Window) string { return fmt.Sprint(w.Version, " ", w.Producer, " ", w.Profile.Records) }, "1 checkout 220")
		wantDocuments(r, `SELECT profile FROM profiles WHERE topic = 'invoices'`, profiles, func(w profile.Window) any { return w.Profile })
		wantDocuments(r, `SELECT profile FROM profile_windows ORDER BY id`,
			valueOf(r.ProfileWindows(ctx, 0, 100)), func(w ProfileWindow) any { return w.Profile })

		topic := valueOf(r.DriftTopic(ctx, "invoices"))
		wantRows(r, topic.Events, func(c *drift.TrackedEvent) string { return fmt.Sprint(c.Kind, " ", c.Field, " ", c.State) }, "removed amount open")
		wantDocuments(r, `SELECT streams FROM drift_topics WHERE topic = 'invoices'`, []*drift.Topic{topic}, func(t *drift.Topic) any { return &t.States })
		wantDocuments(r, `SELECT memory FROM drift_events WHERE topic = 'invoices'`, topic.Events, func(c *drift.TrackedEvent) any { return &c.Tracking })
		wantDocuments(r, `SELECT event FROM drift_events ORDER BY id DESC`, valueOf(r.DriftEvents(ctx, DriftFilter{IncludeClosed: true, Limit: 100})), itself)
		wantDocuments(r, `SELECT baseline FROM drift_baselines WHERE topic = 'invoices' ORDER BY id DESC`,
			valueOf(r.BaselineHistory(ctx, "invoices", 100)), itself)
		if revised := valueOf(r.TakeRevisions(ctx, 100)); len(revised) > 0 {
			r.Errorf("these would be reported again: %+v", revised)
		}
	})
}
