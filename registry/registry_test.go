package registry_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"contractgateway/contract"
	engine "contractgateway/internal/state/revisions"
	"contractgateway/internal/state/store"
	"contractgateway/internal/state/store/storetest"
	"contractgateway/registry"
)

func TestMain(m *testing.M) { storetest.Main(m) }

var (
	v1      = contract.Version{Major: 1}
	actions = []registry.Action{registry.Created, registry.Revised, registry.Unchanged, registry.Retired, registry.Restored, registry.Refused}
)

// site opens one database twice: through the public package, and as the gateway does.
type site struct {
	*registry.Registry
	t     *testing.T
	store *store.Store
}

func open(t *testing.T) site {
	location := storetest.Location(t)
	r := must(registry.Open(location))
	t.Cleanup(func() { _ = r.Close() })
	return site{r, t, storetest.OpenAt(t, location)}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func text(topic, version, rest string) string {
	return fmt.Sprintf("topic: %s\nversion: %s\nowner: payments\n%s\n", topic, version, rest)
}

func parse(texts ...string) (contracts []*contract.Contract) {
	for _, text := range texts {
		c, _, err := contract.Parse("test.yaml", []byte(text))
		contracts = append(contracts, must(c, err))
	}
	return contracts
}

// apply requires the actions and revisions in want, as in "created 1, unchanged 2".
func (s site) apply(options registry.Options, want string, texts ...string) ([]registry.Outcome, error) {
	s.t.Helper()
	outcomes, err := s.Apply(s.t.Context(), parse(texts...), options)
	var got []string
	for _, o := range outcomes {
		if !slices.Contains(actions, o.Action) {
			s.t.Errorf("no constant names the action %q", o.Action)
		}
		got = append(got, fmt.Sprint(o.Action, " ", o.Revision))
	}
	if strings.Join(got, ", ") != want {
		s.t.Fatalf("got %q and error %v, want %q", got, err, want)
	}
	return outcomes, err
}

func (s site) publish(want string, texts ...string) []registry.Outcome {
	s.t.Helper()
	return must(s.apply(registry.Options{Actor: "ann"}, want, texts...))
}

// unmoved checks that work changes nothing in the database.
func (s site) unmoved(work func()) {
	s.t.Helper()
	state := func() string {
		ctx := s.t.Context()
		return fmt.Sprint(must(s.store.RulesGeneration(ctx)), must(s.store.NewestRevisions(ctx, true)), must(s.store.AuditLog(ctx, "", 100)))
	}
	before := state()
	work()
	if state() != before {
		s.t.Errorf("the registry went from\n%s\nto\n%s", before, state())
	}
}

func TestEveryRevisionIsKeptWithItsTextAuthorAndTime(t *testing.T) {
	s, began := open(t), time.Now().Truncate(time.Millisecond)
	first := text("orders", "1", "fields:\n\n  id:    uuid   # the key, für alle")
	second := first + "  note: {type: string, nullable: true}\n"
	s.publish("created 1", first)
	must(s.apply(registry.Options{Actor: "bob"}, "revised 2", second))
	s.unmoved(func() { s.publish("unchanged 2", second) })

	got := must(s.Revisions(t.Context(), "orders", v1))
	if len(got) != 2 || got[0].Source != second || got[0].Actor != "bob" || got[1].Source != first || got[1].Actor != "ann" ||
		got[1].At.Before(began) || got[0].At.Before(got[1].At) {
		t.Errorf("got %+v", got)
	}
	log := must(s.store.AuditLog(t.Context(), "orders", 10))
	if len(log) != 2 || log[0].Actor != "bob" || log[0].Detail != "revised version 1, revision 2: added note" {
		t.Errorf("the audit log is %+v", log)
	}
	if generation := must(s.store.RulesGeneration(t.Context())); generation != 2 {
		t.Errorf("replicas were told %d times", generation)
	}
}

func TestLiveIsSortedAndAMissingFileRetiresNothing(t *testing.T) {
	s := open(t)
	s.publish("created 1, created 1", text("b", "1.10", "format: opaque"), text("b", "1.9", "format: opaque"))
	before := must(s.Live(t.Context()))
	s.publish("created 1", text("a", "1", "format: opaque"))
	live := must(s.Live(t.Context()))
	if len(live) != 3 || live[0].Topic != "a" || live[1].Version.Minor != 9 || live[1].Contract != before[0].Contract {
		t.Errorf("got %+v after %+v", live, before)
	}
}

func TestABreakingEditStoresNothingAndNamesTheVersionToUse(t *testing.T) {
	s := open(t)
	s.publish("created 1, created 1", text("orders", "1", "fields: {id: uuid}"), text("orders", "2.1", "fields: {id: uuid}"))
	must(s.Retire(t.Context(), "orders", contract.Version{Major: 2, Minor: 1}, registry.Options{}))
	edit, other := text("orders", "1", "fields: {id: integer}"), text("alerts", "1", "format: opaque")
	s.unmoved(func() {
		outcomes, err := s.apply(registry.Options{}, "created 1, refused 1", edit, other)
		if !errors.Is(err, registry.ErrBreaking) || outcomes[1].UseVersion.String() != "3" || !strings.Contains(err.Error(), "as version 3") {
			t.Errorf("got %v, %+v", err, outcomes)
		}
		must(s.apply(registry.Options{Force: true, DryRun: true}, "created 1, revised 2", edit, other))
	})
	if changes := s.publish("created 1", text("orders", "3", "fields: {id: integer}"))[0].Changes; len(changes) != 1 {
		t.Errorf("from version 1, got %+v", changes)
	}
	must(s.apply(registry.Options{Force: true}, "revised 2", edit))
	if entry := must(s.store.AuditLog(t.Context(), "", 1))[0]; !strings.Contains(entry.Detail, "forced") {
		t.Errorf("the audit log hides the force: %+v", entry)
	}
}

func TestWhatNoReplicaCouldUseIsRefusedEvenByForce(t *testing.T) {
	s := open(t)
	s.publish("created 1", text("first", "1", "format: opaque"))
	good := text("good", "1", "fields: {id: uuid}")
	ownerless, inexpressible := parse(text("bad", "1", "format: opaque")), parse(text("bad", "1", "fields: {id: uuid}"))
	ownerless[0].Owner, inexpressible[0].Root.Closed = "", true
	deep := "fields: {a: " + strings.Repeat("{type: array, items: ", 150) + "string" + strings.Repeat("}", 151)
	s.unmoved(func() {
		for name, bad := range map[string][]*contract.Contract{
			"twice": parse(good), "ownerless": ownerless, "inexpressible": inexpressible, "too deep": parse(text("bad", "1", deep)),
		} {
			if _, err := s.Apply(t.Context(), append(parse(good), bad...), registry.Options{Force: true}); !errors.Is(err, registry.ErrInvalid) {
				t.Errorf("%s: got %v", name, err)
			}
		}
		var seen []int
		refusal := errors.New("no")
		options := engine.Options{Force: true, Check: func(live []*contract.Contract) error {
			seen = append(seen, len(live))
			return refusal
		}}
		_, applyErr := engine.New(s.store).Apply(t.Context(), parse(good), options)
		_, retireErr := engine.New(s.store).Retire(t.Context(), "first", v1, options)
		if !errors.Is(applyErr, refusal) || !errors.Is(retireErr, refusal) || !slices.Equal(seen, []int{2, 0}) {
			t.Errorf("got %v and %v, after checking %v contracts", applyErr, retireErr, seen)
		}
	})
}

func TestTheGatewaysAdditionsSurvive(t *testing.T) {
	s := open(t)
	own := text("orders", "1", "fields:\n  amount: number # in euros\n  items: {type: array, items: {type: object, fields: {sku: string}}}")
	s.publish("created 1", own)
	adopted := parse(own)[0]
	adopted.Root.Lookup("amount").Aliases = []string{"total"}
	item := adopted.Root.Lookup("items[]")
	item.Fields = slices.Insert(item.Fields, 0, &contract.Field{Name: "size", Types: contract.TypeString, Nullable: true, Optional: true, Discovered: true})
	must(s.Apply(t.Context(), []*contract.Contract{adopted}, registry.Options{Actor: "gateway"}))

	s.unmoved(func() {
		if kept := s.publish("unchanged 2", own)[0].Kept; !slices.Equal(kept, []string{"amount", "items[].size"}) {
			t.Errorf("kept %q", kept)
		}
	})
	s.publish("revised 3", own+"description: Edited.\n")
	source := must(s.Live(t.Context()))[0].Source
	for _, want := range []string{"aliases: [total]} # in euros", "discovered: true", "Edited."} {
		if !strings.Contains(source, want) {
			t.Errorf("%q is not in\n%s", want, source)
		}
	}
	s.publish("unchanged 3", source)

	// The owner takes the field over, and drops the alias on purpose.
	taken := strings.NewReplacer("sku: string", "sku: string, size: {type: string, nullable: true}", "number", "{type: number, aliases: []}").Replace(own)
	_, _ = s.apply(registry.Options{}, "refused 3", taken)
	must(s.apply(registry.Options{Force: true}, "revised 4", taken))
	if got := must(s.Live(t.Context()))[0].Source; got != taken {
		t.Errorf("got\n%s", got)
	}
}

func TestAStoredSchemaNeedsNoFile(t *testing.T) {
	s, dir := open(t), t.TempDir()
	load := func(schema string) []*contract.Contract {
		for name, content := range map[string]string{"orders.yaml": text("orders", "1", "schema: s.json"), "s.json": schema} {
			must(0, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
		}
		contracts, _, err := contract.LoadAll(dir)
		return must(contracts, err)
	}
	for _, want := range []registry.Action{registry.Created, registry.Unchanged} {
		if got := must(s.Apply(t.Context(), load(`{"properties": {"n": {"multipleOf": 2}}}`), registry.Options{})); got[0].Action != want {
			t.Errorf("got %+v, want %s", got, want)
		}
	}
	if _, err := s.Apply(t.Context(), load(`{"properties": {"n": {"multipleOf": 3}}}`), registry.Options{}); !errors.Is(err, registry.ErrBreaking) {
		t.Errorf("an edit of the schema's file gave %v", err)
	}
	if got := must(s.Live(t.Context()))[0].Contract.Schema.Document; !strings.Contains(string(got), `"multipleOf":2`) {
		t.Errorf("got %s", got)
	}
}

func TestRetire(t *testing.T) {
	s, orders := open(t), text("orders", "1", "format: opaque")
	s.publish("created 1", orders)
	retire := func(options registry.Options, want registry.Action) {
		t.Helper()
		if got := must(s.Retire(t.Context(), "orders", v1, options)); got.Action != want {
			t.Errorf("got %+v, want %s", got, want)
		}
	}
	s.unmoved(func() { retire(registry.Options{DryRun: true}, registry.Retired) })
	retire(registry.Options{Actor: "bob"}, registry.Retired)
	s.unmoved(func() {
		retire(registry.Options{}, registry.Unchanged)
		s.publish("retired 1", orders)
		if _, err := s.Retire(t.Context(), "order", v1, registry.Options{}); !errors.Is(err, registry.ErrNotFound) {
			t.Errorf("got %v", err)
		}
	})
	if live, all := must(s.Live(t.Context())), must(s.Versions(t.Context())); len(live) != 0 || len(all) != 1 || all[0].RetiredAt.IsZero() {
		t.Errorf("live %+v, all %+v", live, all)
	}
	must(s.apply(registry.Options{Force: true}, "restored 2", orders))
	if live := must(s.Live(t.Context())); len(live) != 1 {
		t.Errorf("live %+v", live)
	}
}

func TestAChangeThatIsOvertakenIsJudgedAgain(t *testing.T) {
	s := open(t)
	s.publish("created 1", text("orders", "1", "fields: {id: uuid}"))
	adding := func(name string) string {
		return text("orders", "1", "fields: {id: uuid, "+name+": {type: string, nullable: true}}")
	}
	overtake := sync.OnceFunc(func() { s.publish("revised 2", adding("note")) })
	options := engine.Options{Check: func([]*contract.Contract) error { overtake(); return nil }}
	outcomes, err := engine.New(s.store).Apply(t.Context(), parse(adding("coupon")), options)
	if !errors.Is(err, registry.ErrBreaking) || outcomes[0].Revision != 2 {
		t.Errorf("got %+v, %v", outcomes, err)
	}
}

func TestReplicasThatApplyTogetherMakeOneRevision(t *testing.T) {
	location := storetest.Location(t)
	first := must(registry.Open(location))
	defer first.Close()
	must(first.Live(t.Context()))
	var replicas sync.WaitGroup
	for range 4 {
		r := must(registry.Open(location))
		defer r.Close()
		replicas.Go(func() {
			if _, err := r.Apply(t.Context(), parse(text("orders", "1", "format: opaque")), registry.Options{}); err != nil {
				t.Error(err)
			}
		})
	}
	replicas.Wait()
	if got := must(first.Revisions(t.Context(), "orders", v1)); len(got) != 1 {
		t.Errorf("got %+v", got)
	}
}

func TestALaterFormatIsNotGuessedAt(t *testing.T) {
	s := open(t)
	must(0, s.store.AddRevision(t.Context(), store.ContractRevision{
		Topic: "orders", Version: "1", Number: 1, Format: 2, Source: text("orders", "1", "format: opaque"),
	}))
	if _, err := s.Live(t.Context()); err == nil || !strings.Contains(err.Error(), "upgrade") {
		t.Errorf("got %v", err)
	}
}
