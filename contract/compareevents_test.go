package contract

import (
	"fmt"
	"strings"
	"testing"
)

// checkBodies compares pairs of contracts. A change is written as by brief, with @event, with ? if it has a
// condition, and with ! if it weakens the policy.
func checkBodies(t *testing.T, wrap string, cases [][3]string) {
	t.Helper()
	for _, c := range cases {
		var got []string
		for _, change := range Compare(mustParse(t, contractHead+fmt.Sprintf(wrap, c[0])), mustParse(t, contractHead+fmt.Sprintf(wrap, c[1]))) {
			line := strings.TrimSuffix(brief([]Change{change})+"@"+change.Event, "@")
			if change.Unless != "" {
				line += "?"
			}
			if change.Weakens {
				line += "!"
			}
			got = append(got, line)
		}
		if strings.Join(got, ", ") != c[2] {
			t.Errorf("%s\nto %s:\n got %s\nwant %s", c[0], c[1], strings.Join(got, ", "), c[2])
		}
	}
}

func TestCompareEvents(t *testing.T) {
	const (
		common = "fields: {k: string}\n"
		ab     = "events: {a: {fields: {x: int32}}, b: {}}"
	)
	checkBodies(t, "event_type: {field: k}\n%s", [][3]string{
		{common + ab, common + "events: {b: {}, a: {fields: {x: int32}}}", ""},
		{common + ab, common + "events: {a: {fields: {x: int64}}, b: {}}", "widened x:C@a"},
		{common + ab, "fields: {k: string, id: uuid}\n" + ab, "added id:P"},
		{common + ab, "fields: {x: int32, k: string}\nevents: {a: {}, b: {}}", "added x:P@b"},
		{"fields: {x: int32, k: string}\nevents: {a: {}, b: {}}", common + "events: {a: {fields: {x: int32}}, b: {fields: {x: int32}}}", ""},
		{common + ab, common + "events: {a: {fields: {x: int32}}, c: {}}", "removed :P@b, added :@c"},
		{"fields: {k: {type: string, enum: [a]}}\nevents: {a: {}}", "fields: {k: {type: string, enum: [a, b]}}\nevents: {a: {}, b: {}}", "added :@b"},
		{common + "events: {a: {}}", "fields: {k: string, id: uuid}\nevents: {a: {fields: {x: date}}}", "added id:P, added x:P@a"},
		{common + "events: {a: {}, b: {}}", common + "events: {a: {description: d, freshness: {every: 1h}}, b: {}}", "description_changed :@a, sla_changed :@a"},
		{common + "events: {a: {}, b: {}}\npolicy: {on_stale: enforce}", common + "events: {a: {freshness: {max_age: 1h}}, b: {}}\npolicy: {on_stale: enforce}", "sla_changed :@a?"},
		{common + "rules: {r: value.k != ''}\nevents: {a: {}, b: {}}", common + "events: {a: {rules: {r: value.k != ''}}, b: {}}", "widened (rules).r:C@b"},
	})
	const byField, byHeader = "\nevent_type: {field: k}\nevents: {a: {}, b: {}}", "\nevent_type: {header: h}\nevents: {a: {}, b: {}}"
	const avro = "format: avro\nevent_type: schema_name\nevents: {A: {schema: {type: record, name: %s, fields: []}}}"
	checkBodies(t, "%s", [][3]string{
		{common, common + byField, "narrowed :P"},
		{common + byField, common, "widened :C"},
		{"fields: {k: {type: string, enum: [a]}}", common + byField, "metadata_changed :, added :@b"},
		{"fields: {k: {type: string, enum: [a, b, c]}}", common + byField, "metadata_changed :, removed :P@c"},
		{common + byField, "fields: {k: {type: string, enum: [a]}}", "metadata_changed :, removed :P@b"},
		{common + byField, common + byHeader, "type_changed :PC, widened k:C"},
		{"format: opaque" + byHeader, "format: opaque\nevent_type: {header: h}\nevents: {a: {}}", "removed :P@b"},
		{"headers: {h: {type: string, enum: [a]}}\nevent_type: {header: h}\nevents: {a: {}}", "headers: {h: {type: string, enum: [a, b]}}" + byHeader, "added :@b"},
		{fmt.Sprintf(avro, "x.A"), fmt.Sprintf(avro, "y.A"), "type_changed :C@A, narrowed :P@A"},
		{fmt.Sprintf(avro, "x.B"), "format: avro\nevent_type: schema_name\nevents: {A: {}}", "metadata_changed :@A, narrowed :P@A"},
	})
}

func TestCompareTheBranchesOfASchema(t *testing.T) {
	const (
		placed    = "{type: object, required: [type, total], properties: {type: {const: placed}, total: {type: number, multipleOf: 2}}}"
		cancelled = "{type: object, required: [type], properties: {type: {const: cancelled}}}"
		shipped   = "{type: object, required: [type], properties: {type: {const: shipped}}}"
		twoA      = "{type: object, required: [x, z], properties: {x: {const: 1}, z: {const: a}}}"
		twoB      = "{type: object, required: [x, z], properties: {z: {const: b}, x: {const: 2}}}"
	)
	oneOf := func(branches ...string) string { return "oneOf: [" + strings.Join(branches, ", ") + "]" }
	edit := func(old, edited string) string { return strings.Replace(placed, old, edited, 1) }
	untyped := strings.Replace(cancelled, "required: [type], ", "", 1)
	checkBodies(t, "schema: {%s}", [][3]string{
		{oneOf(placed, cancelled), oneOf(cancelled, placed), ""},
		{oneOf(twoA, twoB), oneOf(twoB, twoA), ""},
		{oneOf(placed, cancelled), oneOf(edit("total], properties: {", "total, currency], properties: {currency: {type: string}, "), cancelled), "added currency:P@placed"},
		{oneOf(placed, cancelled), oneOf(cancelled, edit("multipleOf: 2", "multipleOf: 4")), "type_changed total:PC@placed"},
		{oneOf(placed, cancelled), oneOf(shipped, placed, cancelled), "added :@shipped"},
		{oneOf(placed, cancelled), oneOf(edit("const: placed", "enum: [placed, paid]"), cancelled), "added :@paid"},
		{strings.Trim(cancelled, "{}") + "}}", oneOf(placed, cancelled), "metadata_changed :, added :@placed"},
		{oneOf(placed, untyped), oneOf(placed, cancelled), "now_required type:P@cancelled"},
		{oneOf(placed, untyped), oneOf(placed, untyped, shipped), "added :@shipped?"},
		{"any" + oneOf(placed, untyped)[3:], oneOf(placed, untyped), "narrowed :?"},
		{"any" + oneOf(placed, cancelled)[3:], oneOf(placed, cancelled), ""},
	})
}

func TestCompareWhatLiesAroundTheValue(t *testing.T) {
	checkBodies(t, "fields: {a: int32, b: int32}\n%s", [][3]string{
		{"", "envelope: connect", "type_changed :PC"},
		{"envelope: debezium", "", "type_changed :PC!"},
		{"envelope: debezium", "policy: {on_violation: reject}", "type_changed :PC, policy_changed :"},
		{"", "key: uuid", "added (key):P"},
		{"key: uuid", "", "removed (key):C"},
		{"key: uuid", "key: string", "widened (key):C"},
		{"key: bytes", "key: string", "type_changed (key):PC"},
		{"key: {fields: {id: int32}}", "key: {fields: {id: int32, at: date}}", "added (key).at:P"},
		{"headers: {x: string, y: uuid}", "headers: {y: uuid, x: string}", ""},
		{"headers: {x: string}", "headers: {y: uuid, z: {type: string, nullable: true}}", "removed (headers).x:C, added (headers).y:P, added (headers).z:?"},
		{"headers: {x: {type: string, nullable: true}}", "headers: {x: string}", "now_required (headers).x:P"},
		{"", "sunset: 2099-01-01", "metadata_changed :?"},
		{"sunset: 2099-01-01", "sunset: 2099-02-01", "metadata_changed :"},
	})
	const hard, soft = "r: value.a < value.b", "r: {require: value.a < value.b, max_failing: 1%}"
	checkBodies(t, "fields: {a: int32, b: int32}\nrules: {%s}", [][3]string{
		{"", hard, "narrowed (rules).r:P"},
		{hard, "", "widened (rules).r:C"},
		{"", soft, "sla_changed (rules).r:"},
		{soft, "", "sla_changed (rules).r:"},
		{hard, soft, "widened (rules).r:C"},
		{soft, hard, "narrowed (rules).r:P"},
		{soft, strings.Replace(soft, "1%", "2%", 1), "sla_changed (rules).r:"},
		{hard, "r: value.a<value.b", ""},
		{hard, "r: value.a <= value.b", "narrowed (rules).r:PC"},
		{hard, "s: value.a < value.b", "metadata_changed (rules).r>(rules).s:"},
		{`r: "string(value.a) != '1 2'"`, `r: "string(value.a) != '12'"`, "narrowed (rules).r:PC"},
	})
}

func TestCompareNullValuesAndFormats(t *testing.T) {
	checkBodies(t, "fields: {a: {type: string, %s}}", [][3]string{
		{"nullable: true", "nullable: true, null_values: ['']", "sla_changed a:"},
		{"nullable: true, null_values: ['', x]", "nullable: true, null_values: [x, '']", ""},
		{"nullable: true", "nullable: true, null_values: [-1]", "widened a:C"},
		{"nullable: true, format: email, null_values: ['']", "nullable: true, format: email", "narrowed a:P"},
		{"nullable: false", "null_values: ['']", "narrowed a:P"},
		{"null_values: ['']", "nullable: false", "widened a:C"},
		{"nullable: false", "format: email", "narrowed a:P"},
		{"format: uri", "format: email", "narrowed a:PC"},
	})
	const required = "schema: {type: object, required: [a], properties: {a: {type: string}}}\nnull_values: {a: ['']}\n"
	const ruled = "rules: {r: has(value.a)}\nfields: {a: {type: string, nullable: true"
	checkBodies(t, "%s", [][3]string{
		{required + "max_null: {a: 1%}", required, "sla_changed a:, narrowed a:P"},
		{ruled + "}}", ruled + ", null_values: ['']}}", "sla_changed a:?"},
	})
}
