package schemas

import (
	"fmt"
	"hash/maphash"
	"net/http"
	"strings"
	"testing"
	"time"

	"contractgateway/internal/format"
	"contractgateway/internal/format/schema"
	"contractgateway/internal/state/store"
	"contractgateway/internal/state/store/storetest"
)

func TestBackgroundLookupsShareASmallAllowance(t *testing.T) {
	a, now := admission{fullAt: map[lane]time.Time{}, seed: maphash.MakeSeed()}, time.Now()
	const seconds = 60
	admitted := 0
	for range seconds {
		now = now.Add(time.Second)
		for topic := range 12 {
			for _, id := range []int{0, 107_000} { // The starts of small numbers and of timestamps.
				k := key{fmt.Sprint("longs", topic), number(id)}
				if a.admit(k, false, now) != nil {
					admitted++
					a.noteUnknown(k)
				}
			}
		}
	}
	if admitted > 2*(seconds+sharedBurst) {
		t.Errorf("%d look-ups were admitted", admitted)
	}
	if a.admit(key{"observed", number(7)}, false, now) == nil || a.admit(key{"enforced", number(9000)}, true, now) == nil {
		t.Error("a real id was turned away")
	}
}

func TestErrorsHoldNoID(t *testing.T) {
	for _, down := range []bool{true, false} {
		r, options := fake(t)
		r.Intercept(func(w http.ResponseWriter, _ *http.Request) bool { fmt.Fprint(w, "no JSON"); return true })
		if down {
			r.Close()
		}
		_, err := open(t, options).Resolve(t.Context(), "orders", number(123456789))
		if err == nil || strings.Contains(err.Error(), "123456789") {
			t.Errorf("the error is %v", err)
		}
	}
}

func TestAStaleChoiceYieldsToTheVersionWithThatSchema(t *testing.T) {
	const text = `{"type":"record","name":"Order","fields":[{"name":"n","type":"long"},{"name":"tip","type":"long"}]}`
	_, options := fake(t)
	options.Store = storetest.Open(t)
	for version, rest := range map[string]string{"1": "fields: {n: integer}", "2": "schema: " + text} {
		source := "{topic: orders, owner: o, format: avro, version: " + version + ", " + rest + "}"
		check(t, options.Store.AddRevision(t.Context(), store.ContractRevision{Topic: "orders", Version: version, Number: 1, Format: 1, Source: source}))
	}
	file, err := format.Parse(schema.Source{Format: schema.Avro, Text: text})
	check(t, err)
	c := open(t, options)
	c.Chose("orders", file.Schemas[0].Fingerprint(), "1")
	check(t, c.writeChoices(t.Context(), nil))
	choices, err := options.Store.SchemaVersions(t.Context())
	if err != nil || len(choices) != 1 || choices[0].Version != "2" {
		t.Errorf("stored %v, %v", choices, err)
	}
}
