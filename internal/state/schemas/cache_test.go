package schemas

import (
	"context"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/twmb/franz-go/pkg/sr"
	"github.com/twmb/franz-go/pkg/sr/srfake"

	"contractgateway/internal/base/hint"
	"contractgateway/internal/config"
	"contractgateway/internal/format/schema"
	"contractgateway/internal/state/revisions"
	"contractgateway/internal/state/store"
	"contractgateway/internal/state/store/storetest"
)

func TestMain(m *testing.M) { storetest.Main(m) }

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func number(n int) ID { return ID{Number: int32(n)} }

func record(name string, references ...sr.SchemaReference) sr.Schema {
	return sr.Schema{Schema: `{"type":"record","name":"` + name + `","fields":[]}`, References: references}
}

// fake returns a registry in which id 1 is the record Order.
func fake(t *testing.T, options ...srfake.Option) (*srfake.Registry, Options) {
	r := srfake.New(options...)
	t.Cleanup(r.Close)
	r.SeedSchema("orders-value", 1, 1, record("Order"))
	return r, Options{Settings: config.SchemaRegistry{URLs: []string{r.URL()}}, Parse: func(s schema.Source) (*schema.File, error) {
		if strings.Contains(s.Text, "Broken") {
			return nil, errors.New("it is broken")
		}
		return &schema.File{Source: s}, nil
	}}
}

func open(t *testing.T, options Options) *Cache {
	c, err := New(options)
	check(t, err)
	t.Cleanup(c.Close)
	return c
}

func resolves(t *testing.T, c *Cache, topic string, id ID, name string) schema.Source {
	t.Helper()
	entry, err := c.Resolve(t.Context(), topic, id)
	if err != nil || entry.File == nil || entry.File.Source.Text != record(name).Schema {
		t.Fatalf("id %s on %s is not %s: %+v, %v", id, topic, name, entry, err)
	}
	return entry.File.Source
}

func TestLookupsAreSharedAndHitsDoNotAllocate(t *testing.T) {
	r, options := fake(t)
	var requests atomic.Int64
	r.Intercept(func(http.ResponseWriter, *http.Request) bool { requests.Add(1); return false })
	options.Store = storetest.Open(t)
	c := open(t, options)
	var callers sync.WaitGroup
	for range 20 {
		callers.Go(func() { c.Known("orders", number(1)) })
	}
	callers.Wait()
	resolves(t, c, "orders", number(1), "Order")
	topic := strings.Clone("orders")
	allocations := testing.AllocsPerRun(1000, func() {
		c.Chose(topic, "f", "1")
		_, ok := c.Known(topic, number(1))
		if !ok {
			t.Error("the schema is not known")
		}
	})
	if allocations != 0 || requests.Load() != 1 {
		t.Errorf("%v allocations, %d requests", allocations, requests.Load())
	}
}

func TestContextsReferencesAndGUIDs(t *testing.T) {
	r, options := fake(t)
	r.SeedSchema("a/b", 1, 2, record("Wrong"))
	r.SeedSchema(":.eu:a/b", 1, 2, record("Money"))
	r.SeedSchema(":.eu:bills-value", 1, 1, record("Bill", sr.SchemaReference{Name: "Money", Subject: "a/b", Version: 1}))
	bill, _ := r.GetSchema(":.eu:bills-value", 1)
	c := open(t, options)
	for _, id := range []ID{number(1), {GUID: uuid.MustParse(bill.GUID), IsGUID: true}} {
		source := resolves(t, c, "bills", id, "Bill")
		if source.Format != schema.Avro || len(source.References) != 1 || source.References[0].Text != record("Money").Schema {
			t.Errorf("id %s gives %+v", id, source)
		}
	}
	resolves(t, c, "other", number(1), "Order")
	options.Settings.Context = ".eu"
	resolves(t, open(t, options), "other", number(1), "Bill")
}

func TestFinalProblems(t *testing.T) {
	r, options := fake(t)
	r.SeedSchema("broken", 1, 2, record("Broken"))
	r.SeedSchema("large", 1, 3, record(strings.Repeat("a", schema.MaxText)))
	r.Intercept(func(w http.ResponseWriter, request *http.Request) bool {
		cyclic := strings.HasPrefix(request.URL.Path, "/subjects/loop") || request.URL.Path == "/schemas/ids/4"
		if cyclic {
			fmt.Fprint(w, `{"schema":"x","references":[{"name":"x","subject":"loop","version":1}]}`)
		}
		return cyclic
	})
	c := open(t, options)
	for id, want := range map[ID]string{number(2): "it is broken", number(3): "too large", number(4): "cycle", number(5): "no schema with id 5", {IsGUID: true}: "no schema"} {
		entry, err := c.Resolve(t.Context(), "orders", id)
		if err != nil || !strings.Contains(entry.Problem, want) {
			t.Errorf("id %s gives %q, %v", id, entry.Problem, err)
		}
	}
}

func TestALaggingFollowerIsAskedAgain(t *testing.T) {
	r, options := fake(t)
	var requests atomic.Int64
	r.Intercept(func(w http.ResponseWriter, _ *http.Request) bool {
		lagging := requests.Add(1) <= 2
		if lagging {
			http.Error(w, `{"error_code":40403}`, http.StatusNotFound)
		}
		return lagging
	})
	resolves(t, open(t, options), "orders", number(1), "Order")
}

func TestFailuresAreNeverFinal(t *testing.T) {
	for _, status := range []int{200, 302, 401, 403, 404, 429, 500} {
		r, options := fake(t)
		var requests atomic.Int64
		r.Intercept(func(w http.ResponseWriter, _ *http.Request) bool {
			requests.Add(1)
			if status == http.StatusTooManyRequests {
				w.Header().Set("Retry-After", "120")
			}
			http.Error(w, `{"message":"hunter2"}`, status)
			return true
		})
		c := open(t, options)
		_, err := c.Resolve(t.Context(), "orders", number(1))
		if err == nil || hint.Of(err) == "" || strings.Contains(err.Error(), "hunter2") || c.Failing() != (status != 200 && status != 403) {
			t.Errorf("status %d gives %v", status, err)
		}
		if status == http.StatusTooManyRequests {
			_, err = c.Resolve(t.Context(), "bills", number(2))
			if err == nil || requests.Load() != 1 || time.Until(c.client.retryAt) < time.Minute {
				t.Errorf("Retry-After was ignored: %v, %d requests", err, requests.Load())
			}
		}
	}
}

func TestCopiesSurviveAnOutage(t *testing.T) {
	r, options := fake(t)
	options.Dir, options.Store = t.TempDir(), storetest.Open(t)
	c := open(t, options)
	resolves(t, c, "orders", number(1), "Order")
	check(t, c.writeSchemas(t.Context()))
	r.Close()
	replica := options
	replica.Dir = ""
	resolves(t, open(t, replica), "orders", number(1), "Order")
	check(t, options.Store.Close())
	resolves(t, open(t, options), "orders", number(1), "Order")
	options.Settings.Context = ".eu"
	_, err := open(t, options).Resolve(t.Context(), "orders", number(1))
	if !errors.Is(err, errOutage) {
		t.Errorf("another context gives %v", err)
	}
}

func TestInventedIDsLeaveRoomForRealOnes(t *testing.T) {
	_, options := fake(t)
	c := open(t, options)
	for i := range 5000 {
		c.Known("orders", number(1_000_000+i))
	}
	if c.results[limited].Load() < 4900 {
		t.Errorf("only %d look-ups were turned away", c.results[limited].Load())
	}
	resolves(t, c, "orders", number(1), "Order")
	resolves(t, c, "bills", number(1), "Order")
}

func TestTheLargestTopicIsEvictedFirst(t *testing.T) {
	r, options := fake(t)
	options.Dir = t.TempDir()
	c := open(t, options)
	c.memory.limit, c.disk.files.limit = 4*minWeight, 4*minWeight
	resolves(t, c, "orders", number(1), "Order")
	for id := 2; id < 10; id++ {
		r.SeedSchema("noisy-value", id, id, record(fmt.Sprint("N", id)))
		resolves(t, c, "noisy", number(id), fmt.Sprint("N", id))
		c.Known("noisy", number(2))
	}
	files, err := os.ReadDir(options.Dir)
	check(t, err)
	quiet := key{"orders", number(1)}
	if len(files) != 4 || c.memory.total != 4*minWeight || c.load(quiet) == nil || !c.disk.touch(c.nameOf(quiet)) || c.results[fetched].Load() != 9 {
		t.Errorf("%d files, %d bytes in memory, %d fetched", len(files), c.memory.total, c.results[fetched].Load())
	}
}

func TestBasicAndBearerLoginsWithASecondServer(t *testing.T) {
	down := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) }))
	defer down.Close()
	for header, settings := range map[string]config.SchemaRegistry{"Basic dTpw": {Username: "u", Password: "p"}, "Bearer t": {Token: "t"}} {
		r, options := fake(t, srfake.WithAuth(header))
		settings.URLs = []string{down.URL, r.URL()}
		options.Settings = settings
		resolves(t, open(t, options), "orders", number(1), "Order")
	}
}

func TestOAuthOverTLSWithAPath(t *testing.T) {
	r, options := fake(t)
	var tokens atomic.Int64
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		_, secret, _ := request.BasicAuth()
		login := request.Header.Get("Authorization") + request.Header.Get("Target-Sr-Cluster") + request.Header.Get("Confluent-Identity-Pool-Id")
		switch {
		case request.URL.Path == "/token" && secret == "s":
			w.Header().Set("Content-Type", "application/json")
			fmt.Fprintf(w, `{"access_token":"t%d","expires_in":3600}`, tokens.Add(1))
		case login == fmt.Sprintf("Bearer t%dlsrcpool", tokens.Load()):
			http.StripPrefix("/api", r.Handler()).ServeHTTP(w, request)
		default:
			w.WriteHeader(http.StatusUnauthorized)
		}
	}))
	defer server.Close()
	ca := filepath.Join(t.TempDir(), "ca.pem")
	check(t, os.WriteFile(ca, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600))
	options.Settings = config.SchemaRegistry{URLs: []string{server.URL + "/api"}, TLS: &config.KafkaTLS{CAFile: ca}, OAuth: &config.OAuth{
		TokenURL: server.URL + "/token", ClientID: "c", ClientSecret: "s", LogicalCluster: "lsrc", IdentityPool: "pool",
	}}
	c := open(t, options)
	resolves(t, c, "a", number(1), "Order")
	resolves(t, c, "b", number(1), "Order")
	c.client.transport.setToken("expired", time.Now())
	resolves(t, c, "c", number(1), "Order")
	if tokens.Load() != 2 {
		t.Errorf("%d tokens were issued", tokens.Load())
	}
}

func TestTheFirstChoiceStandsUntilItsVersionIsRetired(t *testing.T) {
	_, options := fake(t)
	db, ctx := storetest.Open(t), t.Context()
	options.Store = db
	for _, version := range []string{"1", "2"} {
		check(t, db.AddRevision(ctx, store.ContractRevision{Topic: "orders", Version: version, Number: 1}))
	}
	choose := func(want string, generation int64, versions ...string) {
		t.Helper()
		c := open(t, options)
		for _, version := range versions {
			c.Chose("orders", "f", version)
		}
		cancelled, cancel := context.WithCancel(ctx)
		cancel()
		if c.writeChoices(cancelled, nil) == nil {
			t.Fatal("a cancelled write succeeded")
		}
		check(t, c.writeChoices(ctx, nil))
		rules, err := db.Rules(ctx, time.Now())
		check(t, err)
		got, err := db.RulesGeneration(ctx)
		if err != nil || got != generation || len(rules.SchemaVersions) != 1 || rules.SchemaVersions[0].Version != want {
			t.Fatalf("generation %d has %v, %v", got, rules.SchemaVersions, err)
		}
	}
	choose("1", 1, "1", "2")
	check(t, db.RetireVersion(ctx, "orders", "1", time.Now()))
	choose("2", 2, "1", "2")
}

func TestTheDatabaseEvictsFromTheLargestTopic(t *testing.T) {
	db := storetest.Open(t)
	for i, topic := range []string{"quiet", "noisy", "noisy", "noisy"} {
		check(t, db.AddWriterSchema(t.Context(), store.WriterSchema{Name: fmt.Sprint(i), Topic: topic, Weight: 1}, 3, time.Unix(int64(i+1), 0)))
	}
	for i := range 4 {
		_, err := db.WriterSchema(t.Context(), fmt.Sprint(i))
		if errors.Is(err, store.ErrNotFound) != (i == 1) {
			t.Errorf("schema %d: %v", i, err)
		}
	}
}

func TestALostDatabaseGetsItsChoicesBack(t *testing.T) {
	_, options := fake(t)
	options.Store = storetest.Open(t)
	check(t, options.Store.AddRevision(t.Context(), store.ContractRevision{Topic: "orders", Version: "1", Number: 1}))
	c := open(t, options)
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	defer running.Wait()
	defer cancel()
	running.Go(func() { c.Run(ctx) })
	c.Chose("orders", "f", "1")
	var known revisions.State
	for known.Rules.SchemaVersions == nil {
		var err error
		known, err = revisions.ReadState(ctx, options.Store.Queries)
		check(t, err)
	}
	empty := storetest.Open(t)
	_, err := revisions.New(empty).Restore(ctx, known)
	check(t, err)
	choices, err := empty.SchemaVersions(ctx)
	if err != nil || !slices.Equal(choices, known.Rules.SchemaVersions) {
		t.Errorf("restored %v, %v", choices, err)
	}
}
