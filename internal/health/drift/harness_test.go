package drift

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"contractgateway/contract"
	"contractgateway/internal/config"
	"contractgateway/internal/health/draft"
	"contractgateway/internal/health/incident"
	"contractgateway/internal/health/profile"
)

// member is one key of a record, with its value as JSON.
type member struct{ key, value string }

type record []member

func (r record) at(key string) int {
	return slices.IndexFunc(r, func(m member) bool { return m.key == key })
}

func (r record) set(key, format string, args ...any) record {
	if r.at(key) < 0 {
		r = append(r, member{key: key})
	}
	r[r.at(key)].value = fmt.Sprintf(format, args...)
	return r
}

func (r record) without(key string) record {
	return slices.DeleteFunc(r, func(m member) bool { return m.key == key })
}

func (r record) rename(from, to string) record {
	if r.at(from) >= 0 {
		r[r.at(from)].key = to
	}
	return r
}

func (r record) text() string {
	text := make([]byte, 0, 256)
	for _, m := range r {
		text = append(append(append(append(text, `,"`...), m.key...), `":`...), m.value...)
	}
	return "{" + string(text[1:]) + "}"
}

// feed is a seeded stream of orders into one topic. The seed picks its rates,
// spreads and the size of its flushes.
type feed struct {
	testing.TB
	*Topic
	terms  incident.TopicRules
	random *rand.Rand
	now    time.Time
	sent   int

	version, producer           string
	flush                       int
	median, sigma, nulls, notes float64
	delay                       time.Duration
	// amount and placed are those of the last order.
	amount float64
	placed time.Time
}

const ordersContract = `topic: orders
version: 1
owner: payments
fields:
  id: int32
  ref: uuid
  status: string
  amount_net: number
  placed_at: timestamp
  paid_ts: integer
  coupon: {type: string, nullable: true}
  note: {type: string, nullable: true}
consumers:
  - {name: ledger, owner: finance, fields: [amount_net]}
  - {name: mailer, owner: crm, fields: [status]}
freshness: {every: 1h, time_field: placed_at}
`

// newFeed returns a feed with the contract in text, or without a contract if text is empty.
func newFeed(t testing.TB, seed uint64, text string) *feed {
	r := rand.New(rand.NewPCG(seed, 6))
	f := &feed{
		TB: t, Topic: &Topic{Name: "orders"}, random: r, now: time.Date(2026, 3, 2, 9, 0, 0, 0, time.UTC), version: "1", producer: "checkout",
		flush: []int{15, 40, 120, 300}[seed%4], median: 5 + 500*r.Float64(), sigma: 0.2 + 1.6*r.Float64(),
		nulls: 0.3 + 0.6*r.Float64(), notes: 0.3 + 0.4*r.Float64(), delay: time.Duration(1+r.IntN(60)) * time.Second,
	}
	f.setContract(text)
	return f
}

func (f *feed) setContract(text string) {
	var c *contract.Contract
	f.terms.Contracts = nil
	if text != "" {
		c = parse(f.TB, text)
		f.terms.Contracts = []*contract.Contract{c}
	}
	f.terms.Policy = config.Rules{}.Resolve("orders", c, f.now)
}

func parse(t testing.TB, text string) *contract.Contract {
	t.Helper()
	c, _, err := contract.Parse("orders.yaml", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func (f *feed) order() record {
	f.sent++
	f.amount = f.median * math.Exp(f.sigma*f.random.NormFloat64())
	f.placed = f.now.Add(-time.Duration(f.random.ExpFloat64() * float64(f.delay)))
	status := []string{"placed", "paid", "shipped", "returned", "lost"}[min(int(f.random.ExpFloat64()/1.5), 4)]
	r := make(record, 0, 9).set("id", "%d", f.sent).set("ref", `"%08x-0000-4000-8000-000000000000"`, f.random.Uint32()).set("status", "%q", status).
		set("amount_net", "%.2f", f.amount).set("placed_at", "%q", f.placed.Format(time.RFC3339)).set("paid_ts", "%d", f.placed.Unix()).set("coupon", "null")
	if f.random.Float64() > f.nulls {
		r.set("coupon", `"SAVE%d"`, f.random.IntN(1e6))
	}
	if f.random.Float64() < f.notes {
		r = r.set("note", `"leave at door %d"`, f.random.IntN(99))
	}
	return r
}

// edit changes the nth order of a call to send.
type edit func(f *feed, r record, n int) record

// send flushes orders that come a second apart.
func (f *feed) send(count int, change edit) {
	for n := 0; n < count; {
		p := &profile.Profile{}
		for size := 1 + f.random.IntN(2*f.flush); size > 0 && n < count; size, n = size-1, n+1 {
			f.now = f.now.Add(time.Second)
			r := f.order()
			if change != nil {
				r = change(f, r, n)
			}
			p.Add(profile.Record{Value: []byte(r.text()), Arrival: f.now, Timestamp: f.now})
		}
		f.add(p)
	}
}

// newProfile returns a profile that tells event types apart as the contract does.
func (f *feed) newProfile() *profile.Profile {
	c := contractOf(f.terms, f.version)
	if hasEvents(c) {
		return profile.SplitOn(c.EventType)
	}
	return &profile.Profile{}
}

// sendTexts flushes records together.
func (f *feed) sendTexts(texts ...string) {
	p := &profile.Profile{}
	for _, text := range texts {
		p.Add(profile.Record{Value: []byte(text), Arrival: f.now})
	}
	f.add(p)
}

func (f *feed) add(p *profile.Profile) {
	f.Add(f.terms, profile.Window{Key: profile.Key{Topic: "orders", Version: f.version, Producer: f.producer}, Profile: p}, f.now)
}

// settled settles the baseline early. A baseline learned from few records is the harder case.
func (f *feed) settled() *feed {
	f.send(1000, nil)
	f.SetBaseline(f.version, "test", f.now)
	return f.stored()
}

var settledFeeds = map[string]*feed{}

// settledFeed returns a feed with a settled baseline, which is cached between tests.
func settledFeed(t testing.TB, seed uint64, text string) *feed {
	key := fmt.Sprint(seed, text)
	if settledFeeds[key] == nil {
		settledFeeds[key] = newFeed(t, seed, text).settled()
	}
	f := *settledFeeds[key]
	f.TB, f.random = t, rand.New(rand.NewPCG(seed, 7))
	return f.stored()
}

// stored passes the state through JSON, as the store does.
func (f *feed) stored() *feed {
	text, err := json.Marshal(Topic{Name: f.Topic.Name, States: f.States, Events: f.Events})
	f.Topic = new(Topic)
	if err != nil || json.Unmarshal(text, f.Topic) != nil {
		f.Fatalf("cannot store the topic: %v", err)
	}
	return f
}

// events lists the kind, field and state of each event.
func (f *feed) events() string {
	var all []string
	for _, c := range f.Events {
		all = append(all, strings.Join(strings.Fields(fmt.Sprint(c.Kind, " ", c.Field, " ", c.To, " ", c.State)), " "))
	}
	return strings.Join(all, "; ")
}

func (f *feed) want(events string) {
	f.Helper()
	if got := f.events(); got != events {
		f.Fatalf("events %q, want %q", got, events)
	}
}

// from starts a change in the middle of a flush.
func from(start int, change edit) edit {
	return func(f *feed, r record, n int) record {
		if n < start {
			return r
		}
		return change(f, r, n)
	}
}

func renameAmount(_ *feed, r record, _ int) record { return r.rename("amount_net", "amount_total") }
func dropStatus(_ *feed, r record, _ int) record   { return r.without("status") }
func inCents(f *feed, r record, _ int) record      { return r.set("amount_net", "%.0f", 100*f.amount) }

func draftOf(t *testing.T, texts []string) string {
	p := &profile.Profile{}
	for _, text := range texts {
		p.Add(profile.Record{Value: []byte(text)})
	}
	drafts, err := draft.FromWindows([]profile.Window{{Key: profile.Key{Topic: "orders"}, Profile: p}}, draft.Options{Owner: "geo"})
	if err != nil {
		t.Fatal(err)
	}
	return drafts[0].YAML
}
