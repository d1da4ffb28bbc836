// Package orders generates order events of about 420 bytes for the demo, tests
// and benchmarks. The same seed always gives the same records.
package orders

import (
	_ "embed"
	"fmt"
	"math/rand/v2"
	"strconv"
	"time"
)

// Contract is the contract, in YAML, that every good order meets.
//
//go:embed orders.yaml
var Contract string

// Schema holds the rules of [Contract] as a JSON Schema.
//
//go:embed orders.schema.json
var Schema string

// FirstID is the order_id of a generator's first order. Later ones count up.
const FirstID = 10_000_000

const interval = 37 * time.Millisecond

var (
	epoch      = time.Date(2026, time.January, 1, 0, 0, 0, 0, time.UTC)
	statuses   = []string{"created", "paid", "shipped", "cancelled", "refunded"}
	currencies = []string{"USD", "EUR", "GBP", "JPY"}
	channels   = []string{"web", "ios", "android", "pos"}
	notes      = []string{"Leave at the door", `Ring twice, say "parcel"`, "Gift wrap, no invoice"}
	places     = []place{{"US", "Seattle"}, {"NL", "Utrecht"}, {"DE", "München"}, {"JP", "Osaka"}, {"GB", "Leeds"}}
)

type place struct{ country, city string }

// A Generator makes one stream of orders. It is not safe for concurrent use.
type Generator struct {
	rng      *rand.Rand
	badShare float64
	index    int
}

// New returns a generator whose orders are each bad with probability badShare.
func New(seed uint64, badShare float64) *Generator {
	return &Generator{rng: rand.New(rand.NewPCG(seed, 0)), badShare: badShare}
}

// Next returns the next order as one line of JSON, without a line ending, in a
// slice that the caller may keep. A bad order has its total as a string, and
// nothing else wrong.
func (g *Generator) Next() (record []byte, bad bool) {
	bad = g.rng.Float64() < g.badShare
	items, cents := g.items()
	total := money(cents)
	if bad {
		total = strconv.Quote(total)
	}
	coupon, note := "null", "null"
	if g.rng.Float64() < 0.3 {
		coupon = fmt.Sprintf(`"SAVE%d"`, g.between(5, 50))
	}
	if g.rng.Float64() < 0.15 {
		note = strconv.Quote(pick(g, notes))
	}
	placed := epoch.Add(time.Duration(g.index) * interval)
	to := pick(g, places)

	record = fmt.Appendf(nil, `{"event_id":%q,"ts":%q,"status":%q,"order_id":%d,"user_id":%d,"version":1,`+
		`"total":%s,"currency":%q,"channel":%q,"email":"u%d@example.com","coupon":%s,"note":%s,"gift":%t,`+
		`"ship":{"country":%q,"city":%q,"zip":"%d"},"items":[%s]}`,
		g.uuid(), placed.Format("2006-01-02T15:04:05.000Z"), pick(g, statuses), FirstID+g.index, g.between(1, 999_999),
		total, pick(g, currencies), pick(g, channels), g.between(1, 999_999), coupon, note, g.rng.Float64() < 0.1,
		to.country, to.city, g.between(10_000, 99_999), items)
	g.index++
	return record, bad
}

// items returns the elements of an order's items array and their total price.
func (g *Generator) items() (elements []byte, cents int) {
	for i := range g.between(1, 3) {
		if i > 0 {
			elements = append(elements, ',')
		}
		quantity, price := g.between(1, 5), g.between(100, 19_999)
		elements = fmt.Appendf(elements, `{"sku":"SKU-%d","qty":%d,"price":%s}`, g.between(10_000, 14_999), quantity, money(price))
		cents += quantity * price
	}
	return elements, cents
}

// uuid returns a version 4 UUID.
func (g *Generator) uuid() string {
	hi, lo := g.rng.Uint64(), g.rng.Uint64()
	return fmt.Sprintf("%08x-%04x-4%03x-%04x-%012x", hi>>32, hi>>16&0xffff, hi&0xfff, 0x8000|lo>>48&0x3fff, lo&(1<<48-1))
}

func (g *Generator) between(lowest, highest int) int {
	return lowest + g.rng.IntN(highest-lowest+1)
}

func pick[T any](g *Generator, choices []T) T {
	return choices[g.rng.IntN(len(choices))]
}

// money formats an amount in cents with one decimal place, or two if it needs them.
func money(cents int) string {
	if cents%10 == 0 {
		return fmt.Sprintf("%d.%d", cents/100, cents%100/10)
	}
	return fmt.Sprintf("%d.%02d", cents/100, cents%100)
}
