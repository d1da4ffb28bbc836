package revisions_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"contractgateway/contract"
	"contractgateway/internal/state/revisions"
	"contractgateway/internal/state/store"
	"contractgateway/internal/state/store/storetest"
)

func TestMain(m *testing.M) { storetest.Main(m) }

const head = "# Kept in git.\ntopic: orders\nversion: 1\nowner: payments\npolicy: {default_version: 1}\n"

// forms say the same.
var forms = map[string]string{
	"fields": head + "fields:\n  amount: number\n  items: {type: array, items: {type: object, fields: {sku: string}}}\n",
	"schema": head + "schema:\n  type: object\n  required: [amount, items]\n  properties:\n    amount: {type: number}\n" +
		"    items: {type: array, items: {type: object, required: [sku], properties: {sku: {type: string}}}}\n",
}

var target = revisions.Target{Topic: "orders", Version: contract.Version{Major: 1}, Actor: "gateway"}

type site struct {
	*testing.T
	store *store.Store
}

func inEachForm(t *testing.T, test func(s site, text string)) {
	for name, text := range forms {
		t.Run(name, func(t *testing.T) {
			s := site{t, storetest.Open(t)}
			s.apply(text)
			test(s, text)
		})
	}
}

func (s site) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s site) parse(text string) *contract.Contract {
	s.Helper()
	c, _, err := contract.Parse("orders.yaml", []byte(text))
	s.must(err)
	return c
}

func (s site) apply(text string) revisions.Outcome {
	s.Helper()
	outcomes, err := revisions.New(s.store).Apply(s.Context(), []*contract.Contract{s.parse(text)}, revisions.Options{})
	s.must(err)
	return outcomes[0]
}

func (s site) live() revisions.Revision {
	live, err := revisions.New(s.store).Live(s.Context())
	s.must(err)
	return live[0]
}

func (s site) alias(path, name string) error {
	return s.store.Tx(s.Context(), store.LockIncidents, func(q store.Queries) error {
		_, err := revisions.Alias(s.Context(), q, target, path, name)
		return err
	})
}

func (s site) adopt(found ...revisions.Discovery) (adopted []string) {
	s.Helper()
	s.must(s.store.Tx(s.Context(), store.LockIncidents, func(q store.Queries) (err error) {
		adopted, err = revisions.Adopt(s.Context(), q, target, found)
		return err
	}))
	return adopted
}

func key(parent, name string) revisions.Discovery {
	return revisions.Discovery{Parent: parent, Field: &contract.Field{Name: name, Types: contract.TypeString, Pattern: "^a"}}
}

func TestAdditionsAreStoredAndSurviveApply(t *testing.T) {
	inEachForm(t, func(s site, text string) {
		nested := revisions.Discovery{Field: &contract.Field{Name: "gift", Types: contract.TypeObject, Fields: []*contract.Field{key("", "to").Field}}}
		got := s.adopt(key("", "total"), key("items[]", "a.b"), nested, key("", "amount"), key("amount", "x"), key("missing", "x"))
		if want := []string{"total", `items[]["a.b"]`, "gift"}; !slices.Equal(got, want) {
			s.Errorf("adopted %q, want %q", got, want)
		}
		for _, pair := range [][2]string{{"amount", "total"}, {"amount", "total"}, {"items[].sku", "code"}, {"gift.to", "for"}} {
			s.must(s.alias(pair[0], pair[1]))
		}
		if outcome := s.apply(text); outcome.Revision != 5 {
			s.Errorf("the file from git gives %+v, want revision 5 unchanged", outcome)
		}
		extra := map[bool]string{false: "  note: {type: string, nullable: true}\n", true: "    note: {type: string}\n"}
		s.apply(text + extra[strings.Contains(text, "schema:")])
		live := s.live()
		root := live.Contract.Root
		if f := root.Lookup(`items[]["a.b"]`); f == nil || !f.Discovered || !f.Nullable || f.Pattern != "" || root.Lookup("total") != nil ||
			fmt.Sprint(root.Lookup("amount").Aliases, root.Lookup("items[].sku").Aliases, root.Lookup("gift.to").Aliases) != "[total] [code] [for]" ||
			!strings.Contains(live.Source, "# Kept in git.") {
			s.Errorf("the registry holds:\n%s", live.Source)
		}
	})
}

func TestWhatProducersCanAddIsBounded(t *testing.T) {
	inEachForm(t, func(s site, _ string) {
		flood := []revisions.Discovery{key("", strings.Repeat("k", 300))}
		for i := range revisions.MaxDiscovered + 1 {
			flood = append(flood, key("", fmt.Sprint("k", i)))
		}
		if first, again := s.adopt(flood...), s.adopt(flood...); len(first) != revisions.MaxDiscovered || first[0] != "k0" || len(again) != 0 {
			s.Errorf("adopted %d, and then %d", len(first), len(again))
		}
		for want, pair := range map[string][2]string{
			"already names": {"amount", "items"}, "declares no field": {"items[]", "x"}, "at most": {"amount", flood[0].Field.Name},
		} {
			if err := s.alias(pair[0], pair[1]); err == nil || !strings.Contains(err.Error(), want) {
				s.Errorf("got %v, want %q", err, want)
			}
		}
		if live := s.live(); live.Number != 2 {
			s.Errorf("there are %d revisions", live.Number)
		}
	})
}

func TestTheNextVersionCanBeApplied(t *testing.T) {
	inEachForm(t, func(s site, text string) {
		s.apply(strings.Replace(text, "\nversion: 1", "\nversion: 2.1", 1))
		edited := s.parse(text)
		edited.Root.Lookup("amount").Name = "total"
		next, err := revisions.NextVersion(s.Context(), s.store.Queries, edited)
		s.must(err)
		outcomes, err := revisions.New(s.store).Apply(s.Context(), []*contract.Contract{s.parse(next.Source)}, revisions.Options{Force: next.MovesDefault})
		s.must(err)
		if outcome := outcomes[0]; outcome.Action != revisions.Created || next.Version.Major != 3 ||
			!strings.Contains(next.Source, "default_version: 3") || !strings.Contains(next.Source, "total: number") {
			s.Errorf("%+v came of:\n%s", outcome, next.Source)
		}
	})
}

func TestABinaryContractAdoptsNamedFieldsAndRefusesOtherEdits(t *testing.T) {
	s := site{t, storetest.Open(t)}
	text := head + "format: protobuf\nschema: 'syntax = \"proto3\"; message Order { double amount = 1; }'\n"
	s.apply(text)
	adopted := s.adopt(revisions.Discovery{Field: &contract.Field{Name: "#7"}}, revisions.Discovery{Field: &contract.Field{Name: "note"}})
	if !slices.Equal(adopted, []string{"note"}) || s.live().Contract.Root.Lookup("note") == nil || s.apply(text).Action == revisions.Refused {
		t.Errorf("adopted %v, and stored:\n%s", adopted, s.live().Source)
	}
	err := s.alias("amount", "total")
	if err == nil || !strings.Contains(err.Error(), "never rewritten") {
		t.Errorf("an alias gave %v", err)
	}
	_, err = revisions.NextVersion(s.Context(), s.store.Queries, s.parse(text))
	if err == nil || !strings.Contains(err.Error(), "new schema") {
		t.Errorf("the next version gave %v", err)
	}
}
