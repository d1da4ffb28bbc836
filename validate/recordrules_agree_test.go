package validate_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"contractgateway/internal/server/demo/orders"
	"contractgateway/validate"
)

func TestRulesGiveTheSameVerdictsInEveryFormat(t *testing.T) {
	const stopFields = "fields: {city: {type: string, nullable: true, null_values: ['']}, wait: {type: integer, nullable: true}}"
	conditions := []string{
		"value.id > 0", "value.fare * value.id >= 0.1", "value.fare == 0.1 || value.fare > 1e20", `value.at < date("2001-01-01")`,
		`value.status != "done" || has(value.end)`, "value.paid == (value.email == null)", `value.end.city.endsWith("a")`, "has(value.end.wait)",
		"value.stops.all(s, s.wait >= 0)", "sum(value.stops.map(s, s.wait)) == 7", `value.stops.exists_one(s, s.city == value.end.city)`,
		"size(value.stops) == 1", "value.fees.all(k, value.fees[k] > 0)", `"tip" in value.fees`, "value.fees.toll <= value.stops[1].wait",
	}
	encode, avroWriter, protoWriter := tripEncoder(t), parseAvro(t, tripAvro), parseProto(t, tripProto)
	failed, passed := map[string]int{}, map[string]int{}
	for seed := range uint64(100) {
		random := rand.New(rand.NewPCG(seed, 1))
		chosen := []string{oneOf(random, conditions...), oneOf(random, conditions...)}
		body := fmt.Sprintf(`fields: {id: %s, at: timestamp, status: %s, fare: %s, paid: boolean, email: {type: string, nullable: true, null_values: ['']},
  end: {type: object, nullable: true, %s}, stops: {type: array, items: {type: object, %[4]s}}, fees: %s}
rules: {hard: %q, r: {require: %q, max_failing: 1%%}}`,
			oneOf(random, "int64", "{type: int64, nullable: true, null_values: [0]}", "{type: decimal, min: 0}"),
			oneOf(random, "string", "{type: string, enum: [open, done]}", "{type: string, nullable: true, null_values: [open]}"),
			oneOf(random, "number", "{type: decimal, max: 100}", "{type: number, nullable: true, null_values: [-2.5]}"),
			stopFields, oneOf(random, "map", "{type: map, values: {type: integer, nullable: true, null_values: [0]}}"), chosen[0], chosen[1])
		v := compileDocument(t, header+body, "")
		protoPlan := v.Plan(protoWriter, true)
		checks := []func([]byte, *validate.Result) bool{v.Validate, v.Plan(avroWriter, true).Validate, protoPlan.Validate, protoPlan.Validate}
		var r validate.Result
		for range 25 {
			encoded := encode(randomTrip(random))
			// Earlier occurrences of paid change nothing, but leave the record to the general Protobuf walk.
			payloads := append(encoded[:], slices.Concat([]byte{5 << 3, 1, 5 << 3, 0}, encoded[2]))
			var verdicts []string
			for i, check := range checks {
				check(payloads[i], &r)
				nulls := make([]validate.NullCount, len(v.NullFields()))
				r.AddNulls(nulls)
				verdicts = append(verdicts, fmt.Sprint(sortedViolations(&r), nulls))
			}
			if len(slices.Compact(verdicts)) > 1 {
				t.Fatalf("seed %d, %s\n%s\n%s", seed, payloads[0], body, strings.Join(verdicts, "\n"))
			}
			switch ruleOutcome(v, &r) {
			case "fail":
				failed[chosen[1]]++
			case "pass":
				passed[chosen[1]]++
			}
		}
	}
	if len(failed) < len(conditions)-2 || len(passed) < len(conditions)-2 {
		t.Errorf("the records cover too little: failed %v, passed %v", failed, passed)
	}
}

// orderRules are rules that every good order passes.
var orderRules = []struct{ name, rules string }{
	{"none", ""},
	{"two", `rules: {a: value.version <= value.total, b: 'value.status != "cancelled" || has(value.note) || value.version == 1'}`},
	{"sum", `rules: {a: 'value.total == sum(value.items.map(i, i.price * i.qty))'}`},
	{"cel-go", `rules: {a: 'value.currency.lowerAscii() != "xxx"'}`},
}

// eachOrderFormat calls run with the orders in each format, and with their check under some rules.
func eachOrderFormat(tb testing.TB, count int, run func(format, rules string, records [][]byte, check func([]byte) bool)) {
	_, avroWriter, inAvro := avroOrders(tb, count)
	_, _, inProtobuf := protoOrders(tb, count)
	records := [][][]byte{packed(goodOrders(count)), packed(inAvro), packed(inProtobuf)}
	for i, format := range []string{"json", "avro", "protobuf"} {
		for _, c := range orderRules {
			v := compileDocument(tb, orders.Contract+c.rules, "")
			check := []func([]byte, *validate.Result) bool{
				v.Validate, v.Plan(avroWriter, true).Validate, v.Plan(parseProto(tb, ordersProto), true).Validate,
			}[i]
			var r validate.Result
			nulls := make([]validate.NullCount, len(v.NullFields()))
			run(format, c.name, records[i], func(record []byte) bool {
				valid := check(record, &r)
				r.AddNulls(nulls)
				return valid
			})
		}
	}
}

func TestCommonRulesDoNotAllocate(t *testing.T) {
	eachOrderFormat(t, 50, func(format, rules string, records [][]byte, check func([]byte) bool) {
		allocations := testing.AllocsPerRun(1, func() {
			if slices.ContainsFunc(records, func(record []byte) bool { return !check(record) }) {
				t.Errorf("%s, %s: a good order failed", format, rules)
			}
		})
		if allocations > 0 && rules != "cel-go" && !raceDetector {
			t.Errorf("%s, %s: %v allocations", format, rules, allocations)
		}
	})
}
