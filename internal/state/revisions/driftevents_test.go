package revisions_test

import (
	"slices"
	"strings"
	"testing"

	"contractgateway/contract"
	"contractgateway/internal/state/revisions"
	"contractgateway/internal/state/store"
	"contractgateway/internal/state/store/storetest"
)

func branch(name, key string) string {
	return `{type: object, required: [type, id, buyer, ` + key + `], properties: {type: {const: ` + name + `}, id: {type: string},
    buyer: {type: object, required: [name], properties: {name: {type: string}}}, ` + key + `: {type: number}}}`
}

// eventForms say the same.
var eventForms = map[string]string{
	"fields": head + "fields: {type: string, id: string, buyer: {type: object, fields: {name: string}}}\nevent_type: {field: type}\n" +
		"events: {placed: {fields: {total: number}}, refunded: {fields: {refund: number}}}\n",
	"union": head + "schema:\n  oneOf:\n  - " + branch("placed", "total") + "\n  - " + branch("refunded", "refund") + "\n",
	"schemas": head + "event_type: {field: type}\nevents:\n  placed:\n   schema: " + branch("placed", "total") +
		"\n  refunded:\n   schema: " + branch("refunded", "refund") + "\n",
}

// additions lists each event's discovered fields and aliases in the published contract.
func (s site) additions() (*contract.Contract, string) {
	history, err := s.store.ContractRevisions(s.Context(), "orders", "1")
	s.must(err)
	c := s.parse(history[0].Source)
	var found []string
	for name, one := range c.ByEvent() {
		one.Root.Walk(func(path string, f *contract.Field) {
			if f.Discovered {
				found = append(found, name+":"+path)
			}
			for _, alias := range f.Aliases {
				found = append(found, name+":"+path+"="+alias)
			}
		})
	}
	slices.Sort(found)
	return c, strings.Join(found, " ")
}

func TestEditsGoToTheRightEventsAndOutlastApply(t *testing.T) {
	for name, text := range eventForms {
		t.Run(name, func(t *testing.T) {
			s := site{t, storetest.Open(t)}
			s.apply(text)
			edit := func(work func(store.Queries) error) { s.must(s.store.Tx(t.Context(), store.LockIncidents, work)) }
			adopt := func(event, parent, key string) {
				edit(func(q store.Queries) error {
					found := revisions.Discovery{Event: event, Parent: parent, Field: &contract.Field{Name: key, Types: contract.TypeNumber}}
					_, err := revisions.Adopt(t.Context(), q, target, []revisions.Discovery{found})
					return err
				})
			}
			alias := func(path, name string, events ...string) {
				edit(func(q store.Queries) error {
					_, err := revisions.Alias(t.Context(), q, target, path, name, events...)
					return err
				})
			}
			adopt("placed", "buyer", "age")
			adopt("placed", "", "shard")
			adopt("refunded", "", "shard")
			adopt("placed", "", "sum")
			alias("total", "sum", "placed")
			alias("id", "order_id")

			const want = "placed:buyer.age placed:id=order_id placed:shard placed:total=sum refunded:id=order_id refunded:shard"
			c, got := s.additions()
			if got != want || name == "fields" && (c.Root.Lookup("shard") == nil || c.Root.Lookup("id").Aliases == nil || c.Root.Lookup("buyer.name") == nil) {
				t.Fatalf("got %s in\n%s", got, c.YAML())
			}
			outcome := s.apply(text)
			if c, got = s.additions(); got != want || outcome.Action != revisions.Unchanged || len(outcome.Kept) != 4 {
				t.Errorf("applied again, %+v gives\n%s", outcome, c.YAML())
			}
			edit(func(q store.Queries) error {
				next, err := revisions.NextVersion(t.Context(), q, c)
				if err == nil && (s.parse(next.Source).Root.Lookup("id") == nil || len(s.parse(next.Source).Events) != 2) {
					t.Errorf("the next version is\n%s", next.Source)
				}
				return err
			})
		})
	}
}
