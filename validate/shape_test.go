package validate_test

import (
	"testing"

	"contractgateway/validate"
)

func TestShapesFollowPathsAndTypesAlone(t *testing.T) {
	v := compileDocument(t, "topic: t\nversion: 1\nowner: o\nfields: {a: {type: any, nullable: true}, b: {type: array, nullable: true, items: any}}", "")
	var r validate.Result
	groups := [][]string{
		{`{}`}, {`{"a":null}`}, {`{"a":1}`, `{ "a": -25 }`}, {`{"a":1.5}`}, {`{"a":12345678901}`}, {`{"a":"x"}`, `{"\u0061":""}`},
		{`{"a":{"x":1,"y":true}}`, `{"a":{"y":false,"x":2}}`}, {`{"a":{"x":true,"y":1}}`}, {`{"a":{},"x":1,"y":true}`},
		{`{"b":[]}`}, {`{"b":[1]}`, `{"b":[1,2,3]}`}, {`{"b":[[1]]}`}, {`{"b":[1,[]]}`},
	}
	groupOf := map[uint64]int{}
	for i, group := range groups {
		for _, record := range group {
			v.Validate([]byte(record), &r)
			if known, seen := groupOf[r.Shape()]; r.Shape() == 0 || seen && known != i {
				t.Errorf("%s has no shape, or that of %s", record, groups[known][0])
			}
			groupOf[r.Shape()] = i
		}
	}
	v.Validate([]byte(`{"b":1}`), &r)
	if len(groupOf) != len(groups) || r.Shape() != 0 {
		t.Errorf("%d shapes for %d groups, and %d for a bad record", len(groupOf), len(groups), r.Shape())
	}
}
