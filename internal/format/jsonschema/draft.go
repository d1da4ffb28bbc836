package jsonschema

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

// draft is a version of JSON Schema. A later draft has a greater value.
type draft int

const (
	draft4    draft = 4
	draft6    draft = 6
	draft7    draft = 7
	draft2019 draft = 2019
	draft2020 draft = 2020
)

// drafts maps the URL of each known metaschema, without its scheme, to its draft.
var drafts = map[string]draft{
	"json-schema.org/draft-04/schema":      draft4,
	"json-schema.org/draft-06/schema":      draft6,
	"json-schema.org/draft-07/schema":      draft7,
	"json-schema.org/draft/2019-09/schema": draft2019,
	"json-schema.org/draft/2020-12/schema": draft2020,
	"json-schema.org/schema":               draft2020,
	// Snowplow's metaschema is draft-04 with the annotation "self".
	"iglucentral.com/schemas/com.snowplowanalytics.self-desc/schema/jsonschema/1-0-0": draft4,
}

// draftNamed returns the draft that a $schema names, or zero.
func draftNamed(url string) draft {
	_, name, _ := strings.Cut(strings.TrimSuffix(url, "#"), "://")
	return drafts[name]
}

// draftOf returns the draft that a root schema names. The default is 2020-12.
func draftOf(root *Value) draft { return cmp.Or(draftNamed(root.Get("$schema").Text()), draft2020) }

// nameDraft adds $schema to a root that names no draft but writes a tuple as an array under "items", as TypeBox does.
// The last draft that allows this is 2019-09.
func nameDraft(root *Value) {
	if root.Get("$schema") == nil && hasItemsTuple(root) {
		root.add("$schema", &Value{Kind: String, Scalar: draft2019.url()})
	}
}

func hasItemsTuple(schema *Value) bool {
	for word, value := range schema.Members {
		if word == "items" && value.Is(Array) || slices.ContainsFunc(keywords[word].schemasIn(value), hasItemsTuple) {
			return true
		}
	}
	return false
}

func (d draft) String() string {
	switch d {
	case draft2019:
		return "draft 2019-09"
	case draft2020:
		return "draft 2020-12"
	}
	return "draft-0" + strconv.Itoa(int(d))
}

// url returns the URL of the draft's own metaschema.
func (d draft) url() string {
	if d < draft2019 {
		return "http://json-schema.org/" + d.String() + "/schema#"
	}
	return "https://json-schema.org/" + strings.Replace(d.String(), " ", "/", 1) + "/schema"
}

func (d draft) idKeyword() string {
	if d == draft4 {
		return "id"
	}
	return "$id"
}
