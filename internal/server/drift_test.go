package server

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"contractgateway/internal/health/drift"
	"contractgateway/internal/ops"
	"contractgateway/internal/watch/pager/fakes"
	"contractgateway/internal/web/api"
)

const renamedOrder = `{"order_total":1}`

// drifting is a gateway whose owner has a webhook, and a producer.
type drifting struct {
	*site
	server   *Server
	api      *api.Client
	producer *kgo.Client
	pagers   *fakes.Services
}

func newDrifting(t *testing.T, policy string) *drifting {
	t.Parallel()
	d := &drifting{site: newSite(t)}
	var err error
	d.pagers, err = fakes.Start()
	d.must(err)
	t.Cleanup(d.pagers.Close)
	d.kafka()
	d.write("gateway.yaml", "defaults: {null_window: 4s, "+policy+"}\nowners: {payments: ["+d.pagers.Route(fakes.Webhook, "a")+"]}")
	d.write("contracts/orders.yaml", ordersContract+"consumers: [{name: ledger, owner: finance, fields: [total]}]\n")
	d.server = d.start()
	d.api, err = api.NewClient(d.server.HTTPAddr(), "")
	d.must(err)
	d.producer = d.client(d.server, kgo.ClientID("checkout"))
	return d
}

// sendUntil keeps the producer going, as a real one would be.
func (d *drifting) sendUntil(value, what string, done func() bool) {
	d.Helper()
	d.await(what, func() bool {
		d.must(d.produce(d.producer, "orders", value))
		return done()
	})
}

func (d *drifting) paged(action string) func() bool {
	return func() bool {
		return slices.ContainsFunc(d.pagers.Pages(fakes.Webhook, "a"), func(p fakes.Request) bool { return p.Action == action })
	}
}

func (d *drifting) contractHas(text string) func() bool {
	return func() bool {
		return strings.Contains(d.server.rules.catalog.Snapshot().Topic("orders").Versions[0].Contract.YAML(), text)
	}
}

func (d *drifting) pauses() int {
	pauses, err := d.server.store.Pauses(d.Context())
	d.must(err)
	return len(pauses)
}

func use[In, Out any](d *drifting, route api.Route[In, Out], in In) Out {
	d.Helper()
	out, err := route.Call(d.Context(), d.api, in)
	d.must(err)
	return out
}

func TestRenameIsOnePageUntilItIsRemapped(t *testing.T) {
	d := newDrifting(t, "unknown_fields: adopt")
	d.must(d.produce(d.producer, "orders", goodOrder))
	var read kadm.Offsets
	read.AddOffset("orders", 0, 1, -1)
	d.must(kadm.NewClient(d.producer).CommitAllOffsets(d.Context(), "ledger-sync", read))
	d.sendUntil(renamedOrder, "the owner is paged", d.paged("incident.opened"))

	page := d.pagers.Pages(fakes.Webhook, "a")[0].Text
	for _, want := range []string{"total was renamed to order_total", "gateway drift accept 1 --remap", "break the contract"} {
		if !strings.Contains(page, want) {
			t.Errorf("the page lacks %q:\n%s", want, page)
		}
	}
	events := use(d, api.ListDrift, api.ListDriftRequest{}).Events
	if len(events) != 1 || fmt.Sprint(events[0].Consumers, events[0].Groups) != "[ledger] [ledger-sync]" {
		t.Errorf("events %+v", events)
	}
	if !use(d, api.CheckDrift, api.CheckDriftRequest{}).Drifted {
		t.Error("the check finds nothing")
	}

	accepted := use(d, api.AcceptDrift, api.AcceptDriftRequest{ID: 1, Body: ops.DriftAcceptance{Remap: true}})
	if !accepted.Remapped || accepted.Next == nil || !strings.Contains(accepted.Next.Source, "order_total: number") {
		t.Errorf("accepted %+v, with the next version %+v", accepted, accepted.Next)
	}
	d.sendUntil(renamedOrder, "the incident resolves", d.paged("incident.resolved"))
	if pages := d.pagers.Pages(fakes.Webhook, "a"); len(pages) != 2 {
		t.Errorf("pages %+v", pages)
	}
	d.sendUntil(`{"order_total":1,"channel":"web"}`, "a new field is adopted", d.contractHas("channel"))
	events = use(d, api.ListDrift, api.ListDriftRequest{All: true}).Events
	if len(events) != 2 || events[0].State != drift.Accepted {
		t.Errorf("events %+v", events)
	}
}

func TestRulesPauseAndRemap(t *testing.T) {
	d := newDrifting(t, "drift_rules: [{change: renamed, to: order_total, remap: true, action: accept}, {change: type_changed, action: pause}]")
	d.sendUntil(renamedOrder, "the rule has stored an alias", d.contractHas("order_total"))
	d.sendUntil(badOrder, "the producer is paused", func() bool { return d.pauses() == 1 })

	if _, err := api.AcceptDrift.Call(t.Context(), d.api, api.AcceptDriftRequest{ID: 2, Body: ops.DriftAcceptance{Remap: true}}); err == nil {
		t.Error("a change of type was remapped")
	}
	if resumed := use(d, api.ResumeDrift, api.DriftRequest{ID: 2}); resumed.State != drift.Open || d.pauses() != 0 {
		t.Errorf("event %+v, and %d pauses", resumed, d.pauses())
	}
	use(d, api.IgnoreDrift, api.DriftRequest{ID: 2})
	audit, err := d.server.store.AuditLog(t.Context(), "orders", 3)
	d.must(err)
	if audit[0].Action != "drift ignore" || audit[1].Action != "drift resume" {
		t.Errorf("audit %+v", audit)
	}
}

func TestPromotedRevisionNeedsAttentionUntilItIsAccepted(t *testing.T) {
	d := newDrifting(t, "")
	d.write("contracts/orders.yaml", ordersContract+"description: Paid orders\n")
	d.await("the revision is an event", func() bool { return len(use(d, api.ListDrift, api.ListDriftRequest{All: true}).Events) == 1 })
	condition := func(want ops.Condition) func() bool {
		return func() bool {
			_, body := d.ask(d.server, "GET", "/api/v1/status", "", "")
			return strings.Contains(body, `"condition":"`+string(want)+`"`)
		}
	}
	use(d, api.PromoteDrift, api.DriftRequest{ID: 1})
	d.await("the topic needs attention", condition(ops.ConditionAttention))
	use(d, api.AcceptDrift, api.AcceptDriftRequest{ID: 1})
	d.await("it no longer does", condition(ops.ConditionOK))
}
