package contract

import (
	"slices"

	"go.yaml.in/yaml/v3"

	"contractgateway/internal/base/text"
	"contractgateway/internal/base/yamlfile"
	out "contractgateway/internal/base/yamlfile/yamlwrite"
	"contractgateway/internal/format/jsonschema"
)

// schemaFormats is the key `schema_formats`. It lets a contract keep a generated JSON Schema as it is, although the
// generator's own output breaks a format. For example, pydantic calls a datetime without an offset a "date-time".
type schemaFormats struct {
	jsonschema.Formats
	entries []*yamlfile.Node
}

func readSchemaFormats(n *yamlfile.Node) schemaFormats {
	n.Only("relax", "ignore")
	sorted := func(list *yamlfile.Node) []string { return slices.Compact(slices.Sorted(slices.Values(list.Texts()))) }
	relax, ignore := n.Get("relax"), n.Get("ignore")
	formats := jsonschema.Formats{Relaxed: sorted(relax), Ignored: sorted(ignore)}
	for _, entry := range relax.List() {
		switch {
		case !slices.Contains(jsonschema.Relaxable, entry.Name()):
			entry.Fail(entry.Shown()+" has no relaxed form", "list it under `ignore`, or "+text.Suggest(entry.Name(), jsonschema.Relaxable))
		case slices.Contains(formats.Ignored, entry.Name()):
			entry.Fail(entry.Shown()+" is both relaxed and ignored", "keep it in one list")
		}
	}
	return schemaFormats{formats, slices.Concat(relax.List(), ignore.List())}
}

// refuseUnused records an error for each listed format that the schema does not use.
func (f schemaFormats) refuseUnused(used []string) {
	for _, entry := range f.entries {
		if !slices.Contains(used, entry.Name()) {
			entry.Fail("the schema does not use the format "+entry.Shown(), text.Suggest(entry.Name(), used))
		}
	}
}

// refuseStrayFormats records an error if the contract n has `schema_formats` but no `schema`.
func refuseStrayFormats(n *yamlfile.Node) {
	if n.Get("schema") == nil {
		n.Get("schema_formats").Key().Fail("`schema_formats` goes with `schema`", "remove it")
	}
}

func printSchemaFormats(s *Schema) *yaml.Node {
	var m out.Map
	m.Set("relax", out.Texts(s.RelaxedFormats))
	m.Set("ignore", out.Texts(s.IgnoredFormats))
	return m.Node()
}

func (s *Schema) bundle() jsonschema.Bundle {
	return jsonschema.Bundle{Text: s.Document, Formats: jsonschema.Formats{Relaxed: s.RelaxedFormats, Ignored: s.IgnoredFormats}}
}

// stringFormat compares the formats of two fields. A relaxed format accepts all that its strict form accepts.
func (d *differ) stringFormat(path string, a, b *Field) {
	was, now := a.StringFormat, b.StringFormat
	// The strict form of date-time is the type timestamp, so the change of type has been recorded already.
	covered := func(strict *Field, relaxed string) bool {
		return strict.Types&textTypes == TypeTimestamp && relaxed == jsonschema.Relaxed("date-time") &&
			(strict.TimeFormat == "" || strict.TimeFormat == TimeRFC3339 || strict.TimeFormat == TimeLocal)
	}
	switch {
	case covered(a, now), covered(b, was):
	case now == jsonschema.Relaxed(was):
		d.add(ChangeWidened, path, consumers, edit("format", was, now))
	case was == jsonschema.Relaxed(now):
		d.add(ChangeNarrowed, path, producers, edit("format", was, now))
	default:
		d.rule(path, "format", was, now)
	}
}
