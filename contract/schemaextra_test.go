package contract

import (
	"strings"
	"testing"
)

func TestMistakesBesideASchema(t *testing.T) {
	const schema = "schema: {type: object, properties: {a: {type: string}, b: {type: array, items: {type: string}}, " +
		"c: {type: object, additionalProperties: false}}}\n"
	for text, want := range map[string]string{
		schema + "aliases: {x: [y]}":                        "`x` is not a declared field",
		schema + "aliases: {a: [b]}":                        "already names a field",
		schema + "aliases: {a: [y], b: [y]}":                "already names a field",
		schema + "aliases: {'b[]': [y]}":                    "only a named field",
		schema + "discovered: {a: string}":                  "declared already",
		schema + "discovered: {a.x: string}":                "leaves open",
		schema + "discovered: {c.x: string}":                "leaves open",
		schema + "discovered: {'[\"x': string}":             "leaves open",
		"fields: {a: string}\naliases: {a: [b]}":            "set `aliases` on each field",
		"format: opaque\ndiscovered: {a: string}":           "opaque payload",
		"schema: 3\ndiscovered: {a: any}\naliases: {a: []}": "`schema` is",
	} {
		if _, _, err := Parse("c.yaml", []byte("topic: t\nversion: 1\nowner: o\n"+text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}
