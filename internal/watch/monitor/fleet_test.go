package monitor

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"contractgateway/contract"
	"contractgateway/internal/gate"
	"contractgateway/internal/health/incident"
	"contractgateway/internal/health/tally"
	"contractgateway/internal/state/catalog"
	"contractgateway/internal/state/store"
	"contractgateway/internal/state/store/storetest"
)

const (
	nullSLA = "fields: {email: {type: string, max_null: 10%}}\npolicy: {null_window: 10s, null_min_records: 100"
	paged   = nullSLA + "}"
	cadence = "fields: {email: string}\nfreshness: {every: 8s, grace: 2s}"

	withEmail, withNull, withNumber = `{"email":"a"}`, `{}`, `{"email":1}`
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newCatalog(t testing.TB, text string, topics ...string) *catalog.Catalog {
	var source catalog.Source
	for _, topic := range topics {
		c, _, err := contract.Parse("c.yaml", []byte("topic: "+topic+"\nversion: 1\nowner: payments\n"+text))
		must(t, err)
		source.Contracts = append(source.Contracts, c)
	}
	rules, err := catalog.New(source, catalog.Timing{}, time.Now())
	must(t, err)
	return rules
}

// fleet is several replicas that share one SQLite file and serve the topic orders, in virtual time.
type fleet struct {
	*testing.T
	path    string
	store   *store.Store
	catalog *catalog.Catalog
	sources []Source

	end       atomic.Int64
	kafkaDown atomic.Bool
	replicas  int
}

func withFleet(t *testing.T, text string, test func(*fleet)) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		f := &fleet{T: t, path: filepath.Join(t.TempDir(), "gateway.db"), catalog: newCatalog(t, text, "orders")}
		f.store = storetest.OpenAt(t, "sqlite:"+f.path)
		must(t, f.store.Ready(t.Context()))
		time.Sleep(100 * time.Millisecond) // The test acts between flushes and passes.
		test(f)
	})
}

type replica struct {
	fleet   *fleet
	store   *store.Store
	book    tally.Aggregator
	monitor *Monitor
	stop    func()
	// cutOff makes Kafka unreachable for this replica only.
	cutOff atomic.Bool
}

func (f *fleet) start(data string) *replica {
	f.replicas++
	r := &replica{fleet: f, store: storetest.OpenAt(f.T, "sqlite:"+f.path)}
	must(f, r.store.Ready(f.Context()))
	options := Options{
		Store: r.store, Catalog: f.catalog, Replica: fmt.Sprint("r", f.replicas), Data: data,
		Interval: time.Second, Drain: r.book.Drain, Sources: f.sources, Log: slog.New(slog.DiscardHandler),
		EndOffsets: func(context.Context, []string) (map[string]incident.EndOffsets, error) {
			if f.kafkaDown.Load() || r.cutOff.Load() {
				return nil, errors.New("no broker responds")
			}
			return map[string]incident.EndOffsets{"orders": {Offset: f.end.Load(), Partitions: 1}}, nil
		},
	}
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	r.monitor = New(options)
	running.Go(func() { NewFlusher(options).Run(ctx) })
	running.Go(func() { r.monitor.Run(ctx) })
	r.stop = func() {
		cancel()
		running.Wait()
	}
	f.Cleanup(r.stop)
	synctest.Wait()
	return r
}

func (f *fleet) startMany(n int) (replicas []*replica) {
	for range n {
		replicas = append(replicas, f.start(f.TempDir()))
	}
	return replicas
}

// kill stops a replica without a last flush or a release of the lease.
func (r *replica) kill() {
	must(r.fleet, r.store.Close())
	r.stop()
}

func holder(replicas []*replica) int {
	return slices.IndexFunc(replicas, func(r *replica) bool { return r.monitor.Open() != nil })
}

// send puts one batch of identical records through the gate.
func (r *replica) send(records int, value string) {
	var judge gate.Gate
	batch := tally.Batch{NonTransactional: true}
	judge.Begin(r.fleet.catalog.Snapshot().Topic("orders"), "web", time.Now(), &batch)
	for range records {
		judge.Judge(&gate.Record{Value: []byte(value), Version: []byte("1")})
	}
	r.fleet.end.Add(batch.PerKey[0].Good)
	r.book.Commit(&batch, tally.Filtered, time.Now())
}

// during lets seconds pass, and acts at the start of each.
func during(seconds int, each ...func()) {
	for range seconds {
		for _, act := range each {
			act()
		}
		time.Sleep(time.Second)
	}
}

// breakStore makes every flush and pass fail, until restore is called.
func (f *fleet) breakStore() (restore func()) {
	rename := func(from, to string) {
		db, err := sql.Open("sqlite", f.path)
		must(f, err)
		defer db.Close()
		for _, table := range []string{"replicas", "leases"} {
			_, err = db.ExecContext(f.Context(), "ALTER TABLE "+table+from+" RENAME TO "+table+to)
			must(f, err)
		}
	}
	rename("", "_away")
	return func() { rename("_away", "") }
}

// want checks all notices so far, each as "opened silence".
func (f *fleet) want(lines ...string) {
	f.Helper()
	notices, err := f.store.UnroutedNotices(f.Context(), 100)
	must(f, err)
	var got []string
	for _, n := range notices {
		line := string(n.Event)
		for _, finding := range n.Incident.Findings {
			line += " " + string(finding.Kind)
		}
		got = append(got, line)
	}
	if !slices.Equal(got, lines) {
		f.Fatalf("at %s the notices are %q, want %q", time.Now().Format("04:05"), got, lines)
	}
}

func (f *fleet) wantTotal(want tally.Sum) {
	f.Helper()
	totals, err := f.store.Totals(f.Context(), "", time.Hour, time.Now())
	must(f, err)
	if totals["orders"] != want {
		f.Errorf("the total is %+v, want %+v", totals["orders"], want)
	}
}
