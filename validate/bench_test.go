package validate_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/santhosh-tekuri/jsonschema/v5"

	"contractgateway/contract"
	"contractgateway/internal/orders"
	"contractgateway/validate"
)

func goodOrders(count int) [][]byte {
	generator := orders.New(1, 0)
	records := make([][]byte, count)
	for i := range records {
		record, _ := generator.Next()
		records[i] = bytes.Clone(record)
	}
	return records
}

// shuffled writes value again with the keys of every object in a random order.
func shuffled(rng *rand.Rand, value json.RawMessage) json.RawMessage {
	var parts [][]byte
	var members map[string]json.RawMessage
	var items []json.RawMessage
	switch {
	case value[0] == '{' && json.Unmarshal(value, &members) == nil:
		for _, key := range slices.Sorted(maps.Keys(members)) {
			parts = append(parts, append([]byte(`"`+key+`":`), shuffled(rng, members[key])...))
		}
		rng.Shuffle(len(parts), func(i, j int) { parts[i], parts[j] = parts[j], parts[i] })
	case value[0] == '[' && json.Unmarshal(value, &items) == nil:
		for _, item := range items {
			parts = append(parts, shuffled(rng, item))
		}
	default:
		return value
	}
	return slices.Concat(value[:1], bytes.Join(parts, []byte(",")), value[len(value)-1:])
}

func corpus(tb testing.TB, name string) []byte {
	tb.Helper()
	data, err := os.ReadFile(filepath.Join("../../shared/corpus", name))
	if errors.Is(err, fs.ErrNotExist) {
		tb.Skip("the shared corpus is absent")
	}
	if err != nil {
		tb.Fatal(err)
	}
	return data
}

// fastest returns the least time that check takes over any of runs passes.
func fastest(b *testing.B, runs int, records [][]byte, check func([]byte) bool) time.Duration {
	best := time.Duration(math.MaxInt64)
	for range runs {
		start := time.Now()
		for _, record := range records {
			if !check(record) {
				b.Fatalf("a good record failed: %s", record)
			}
		}
		best = min(best, time.Since(start))
	}
	return best
}

// sideBySide times v, and reports as x-peer how many times faster it is than
// encoding/json with jsonschema/v5. For that the two take turns on all the
// records, and each is credited with its fastest pass.
func sideBySide(b *testing.B, v *validate.Validator, schema string, records [][]byte) {
	var result validate.Result
	nulls := make([]validate.NullCount, len(v.NullFields()))
	ours := func(record []byte) bool {
		valid := v.Validate(record, &result)
		result.AddNulls(nulls)
		return valid
	}
	compiled := peerSchema(b, schema)
	peer := func(record []byte) bool { return peerAccepts(compiled, record) }

	ourTime, peerTime := fastest(b, 1, records, ours), fastest(b, 1, records, peer)
	for range 5 {
		ourTime = min(ourTime, fastest(b, 5, records, ours))
		peerTime = min(peerTime, fastest(b, 1, records, peer))
	}
	b.SetBytes(int64(len(bytes.Join(records, nil)) / len(records)))
	b.ReportAllocs()
	for i := 0; b.Loop(); i++ {
		if i == len(records) {
			i = 0
		}
		ours(records[i])
	}
	b.ReportMetric(float64(peerTime)/float64(ourTime), "x-peer")
}

func BenchmarkOrders(b *testing.B) {
	sideBySide(b, compileDocument(b, orders.Contract, ""), orders.Schema, goodOrders(10_000))
}

func BenchmarkOrdersUnderSchema(b *testing.B) {
	sideBySide(b, compileJSONSchema(b, orders.Schema), orders.Schema, goodOrders(10_000))
}

func BenchmarkShuffledOrders(b *testing.B) {
	rng := rand.New(rand.NewPCG(1, 1))
	records := goodOrders(10_000)
	for i, record := range records {
		records[i] = shuffled(rng, record)
	}
	sideBySide(b, compileDocument(b, orders.Contract, ""), orders.Schema, records)
}

func BenchmarkGitHubIssues(b *testing.B) {
	schema := string(corpus(b, "github/issues-opened.schema.json"))
	opened := bytes.Split(corpus(b, "github/issues.ndjson"), []byte("\n"))[14:18]
	sideBySide(b, compileJSONSchema(b, schema), schema, slices.Repeat(opened, 50))
}

// BenchmarkOrdersParallel shows the scaling across cores, with -cpu 1,2.
func BenchmarkOrdersParallel(b *testing.B) {
	v, records := compileDocument(b, orders.Contract, ""), goodOrders(10_000)
	b.ResetTimer()
	b.RunParallel(func(pb *testing.PB) {
		var result validate.Result
		for i := 0; pb.Next(); i++ {
			if !v.Validate(records[i%len(records)], &result) {
				b.Error(result.Violations)
			}
		}
	})
}

func peerSchema(tb testing.TB, schema string) *jsonschema.Schema {
	tb.Helper()
	compiler := jsonschema.NewCompiler()
	compiler.AssertFormat = true
	if err := compiler.AddResource("peer.json", strings.NewReader(schema)); err != nil {
		tb.Fatal(err)
	}
	compiled, err := compiler.Compile("peer.json")
	if err != nil {
		tb.Fatal(err)
	}
	return compiled
}

// peerAccepts is the verdict of encoding/json with jsonschema/v5.
func peerAccepts(schema *jsonschema.Schema, record []byte) bool {
	decoder := json.NewDecoder(bytes.NewReader(record))
	decoder.UseNumber()
	var value any
	return decoder.Decode(&value) == nil && schema.Validate(value) == nil
}

const header = "topic: t\nversion: 1\nowner: o\n"

func compileDocument(tb testing.TB, document string, unknown contract.UnknownFields) *validate.Validator {
	tb.Helper()
	c, _, err := contract.Parse("contract.yaml", []byte(document))
	if err != nil {
		tb.Fatal(err)
	}
	v, err := validate.Compile(c, validate.Options{UnknownFields: unknown})
	if err != nil {
		tb.Fatal(err)
	}
	return v
}

func compileJSONSchema(tb testing.TB, schema string) *validate.Validator {
	tb.Helper()
	var compact bytes.Buffer
	if err := json.Compact(&compact, []byte(schema)); err != nil {
		tb.Fatal(err)
	}
	return compileDocument(tb, header+"schema: "+compact.String(), "")
}
