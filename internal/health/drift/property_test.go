package drift

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"
)

func randomJSON(r *rand.Rand, depth int) string {
	leaves := []string{"null", "true", "0", "-7", "1.5", "1e400", "1e-320", "1772442000", "1772442000000", `"a"`, `"2026-03-02T09:00:00Z"`, `"2026-03-02T09:00:00"`}
	switch kind := r.IntN(depth + 3); {
	case kind > 2:
		return leaves[r.IntN(len(leaves))]
	case kind == 2:
		return "[" + randomJSON(r, depth+1) + "]"
	}
	var members []string
	for _, key := range []string{"id", "amount", "amount_net", "total", "a.b", "", "17", "status"} {
		if r.IntN(3) == 0 {
			members = append(members, fmt.Sprintf("%q:%s", key, randomJSON(r, 2*depth+3)))
		}
	}
	return "{" + strings.Join(members, ",") + "}"
}

// No topic's records may cause a failure that stops drift detection for all topics.
func TestAnyTrafficCanBeJudgedStoredAndAccepted(t *testing.T) {
	aliased := strings.Replace(ordersContract, "amount_net: number", "amount_net: {type: object, aliases: [total], fields: {id: integer}}", 1)
	for seed := range uint64(30) {
		text := []string{"", aliased}[seed%2]
		f := newFeed(t, seed, text)
		for round := range 12 {
			one, other := randomJSON(f.random, 0), randomJSON(f.random, 0)
			f.producer, f.now = fmt.Sprint("p", f.random.IntN(2)), f.now.Add(time.Hour)
			f.sendTexts(append(repeat(35, same(one)), repeat(f.random.IntN(5), same(other))...)...)
			if round == 0 {
				f.SetBaseline("1", "test", f.now)
			}
			for _, c := range f.stored().Events {
				if c.State == Open && f.random.IntN(2) == 0 {
					f.Accept(c, "test", f.now)
				}
				if c.Detail == "" {
					t.Fatalf("seed %d: %s has no detail after %s", seed, c.Change, one)
				}
			}
		}
		f.Check(f.terms)
		if text != "" {
			f.Amend(parse(t, text))
		}
	}
}
