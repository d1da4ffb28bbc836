package gate_test

import (
	"slices"
	"testing"

	"contractgateway/contract"
	"contractgateway/internal/gate"
	"contractgateway/validate"
)

const sparse = `version: 1
owner: payments
fields:
  id: integer
  email: {type: string, max_null: 7%}
  coupon: {type: string, nullable: true}
  items: {type: array, nullable: true, items: {type: object, fields: {sku: {type: string, max_null: 1%}}}}
`

func inBreach(t *testing.T, paths ...string) *gate.Rules {
	rules := rulesOf(t, contract.Policy{}, sparse)
	rules.Versions[0] = rules.Versions[0].ForbidNullsIn("", paths)
	return rules
}

func TestNullInABreachedFieldIsAViolation(t *testing.T) {
	g, _ := begin(inBreach(t, "email", "items[].sku", "coupon", "gone"))
	for value, want := range map[string]string{
		`{"id":1,"email":"a"}`:                          "payments 1",
		`{"id":1,"email":"a","items":[]}`:               "payments 1",
		`{"id":1,"email":null}`:                         "payments 1 null_sla:email",
		`{"id":1,"items":[{}]}`:                         "payments 1 null_sla:email null_sla:items[].sku",
		`{"id":1,"email":"a","items":[{"sku":"x"},{}]}`: "payments 1 null_sla:items[].sku",
		`{"id":"1"}`:                                    "payments 1 wrong_type:id",
	} {
		if got := summary(g.Judge(new(record("1", value)))); got != want {
			t.Errorf("%s: got %q, want %q", value, got, want)
		}
	}
	const want = "email is null or absent, which is refused while its null rate is over 7%"
	if got := g.Judge(new(record("1", `{"id":1}`))).Violations[0].Message; got != want {
		t.Errorf("the message is %q", got)
	}
}

func TestRefusedNullsStayInTheRate(t *testing.T) {
	g, counts := begin(inBreach(t, "email"))
	for _, value := range []string{`{"id":1,"email":"a"}`, `{"id":1}`, `{"id":1}`, `{"id":"not counted"}`} {
		g.Judge(new(record("1", value)))
	}
	line := counts.PerKey[0]
	email := slices.IndexFunc(line.NullFields, func(f validate.NullField) bool { return f.Path == "email" })
	if line.Good != 1 || line.Bad != 3 || line.Nulls[email] != (validate.NullCount{Nulls: 2, Total: 3}) {
		t.Errorf("counted %+v", line)
	}
}

func TestGoodRecordAllocatesNothingDuringABreach(t *testing.T) {
	g, _ := begin(inBreach(t, "email"))
	good := record("1", `{"id":1,"email":"a"}`)
	if allocations := testing.AllocsPerRun(100, func() { g.Judge(&good) }); allocations != 0 {
		t.Errorf("%v allocations for a good record", allocations)
	}
}
