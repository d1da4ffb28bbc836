package editorschema

import (
	"bytes"
	"encoding/json"
	"errors"
	"flag"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v5"

	"contractgateway/contract"
	"contractgateway/internal/base/yamlfile"
	"contractgateway/internal/config"
)

var update = flag.Bool("update", false, "rewrite the published schemas")

func published(name string) string { return "../../../docs/" + name + ".schema.json" }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

var enumKeyword = regexp.MustCompile(`"enum":\[[^]]*\]`)

func TestPublishedFilesAreCurrent(t *testing.T) {
	source := must(yamlfile.Parse("schemas.yaml", must(os.ReadFile("schemas.yaml"))))
	for _, name := range []string{"contract", "gateway"} {
		text := source.Root.Get(name).JSON()
		if name == "gateway" { // There a variable may stand for any word.
			text = enumKeyword.ReplaceAll(text, []byte(`"anyOf":[{$0},{"type":"string","pattern":"\\$$\\{"}]`))
		}
		var want bytes.Buffer
		if err := errors.Join(source.Err(), json.Indent(&want, append(text, '\n'), "", "  ")); err != nil {
			t.Fatal(err)
		}
		if *update {
			if err := os.WriteFile(published(name), want.Bytes(), 0o644); err != nil {
				t.Fatal(err)
			}
		}
		if !bytes.Equal(must(os.ReadFile(published(name))), want.Bytes()) {
			t.Errorf("%s is out of date; run `make schemas`", published(name))
		}
	}
}

// schema is the part of JSON Schema that the published files use.
type schema struct {
	Ref                     string `json:"$ref"`
	Description             string
	Enum, Required          []string
	Properties, Definitions map[string]*schema
	AdditionalProperties    json.RawMessage
	Items                   *schema
	AnyOf, AllOf            []*schema
}

// probe is a word that no loader knows.
const probe = "zzzzzz"

// prober finds what a loader accepts at each position of a schema, by giving the loader a
// key or a word that it must reject.
type prober struct {
	*testing.T
	root *schema
	load func(text string) error
}

func mistakes(err error) (all []*yamlfile.Error) {
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		for _, part := range joined.Unwrap() {
			all = append(all, mistakes(part)...)
		}
	} else if mistake, ok := errors.AsType[*yamlfile.Error](err); ok {
		all = append(all, mistake)
	}
	return all
}

// ask loads a document, which has HERE where the value goes.
func (p prober) ask(document, value string) (known, required []string) {
	text := strings.Replace(document, "HERE", "\n"+value+"\n", 1)
	for _, mistake := range mistakes(p.load(text)) {
		if !strings.HasPrefix(document, "HERE") && mistake.Line != 2 {
			continue
		}
		known = append(known, mistake.Known...)
		if _, key, found := strings.Cut(mistake.Cause, " has no `"); found {
			required = append(required, strings.TrimSuffix(key, "`"))
		}
	}
	return slices.Sorted(slices.Values(known)), required
}

// companions are the keys without which a loader would not look at another.
const (
	fieldCompanion  = `"type": "timestamp", `
	routeCompanion  = `"slack": "https://example.com", `
	schemaCompanion = `"schema": {"properties": {"k": {}}}, `
)

// inEvent is the position of an event type.
const inEvent = `{"events": {"k": HERE}}`

func (p prober) walk(s *schema, document string, inField bool) {
	var keys, words, required []string
	var visit func(s *schema)
	isField := false
	visit = func(s *schema) {
		if s.Ref != "" {
			isField = true
			if inField {
				return
			}
			s = p.root.Definitions["field"]
		}
		keys, words, required = append(keys, slices.Collect(maps.Keys(s.Properties))...), append(words, s.Enum...), append(required, s.Required...)
		for _, part := range slices.Concat(s.AnyOf, s.AllOf) {
			visit(part)
		}
		if s.Properties != nil && string(s.AdditionalProperties) != "false" {
			p.Errorf("%s: the schema allows unknown keys", document)
		}
		for key, child := range s.Properties {
			if child.Description == "" {
				p.Errorf("%s: %s has no description", document, key)
			}
			companion := ""
			switch {
			case isField && key != "type":
				companion = fieldCompanion
			case (document == "HERE" || document == inEvent) && slices.Contains([]string{"max_null", "null_values", "aliases", "discovered", "schema_formats"}, key):
				companion = schemaCompanion
			case key == "min_severity":
				companion = routeCompanion
			}
			p.walk(child, strings.Replace(document, "HERE", "{"+companion+`"`+key+`": HERE}`, 1), inField || isField)
		}
		if s.Items != nil && !isField {
			p.walk(s.Items, strings.Replace(document, "HERE", "[HERE]", 1), inField)
		}
		if values := new(schema); json.Unmarshal(s.AdditionalProperties, values) == nil {
			p.walk(values, strings.Replace(document, "HERE", `{"k": HERE}`, 1), inField)
		}
	}
	visit(s)
	if isField && inField {
		return
	}

	unknownKey := `{"` + probe + `": 1}`
	if isField {
		unknownKey = `{"description": "", "` + probe + `": 1}`
	}
	known, demanded := p.ask(document, unknownKey)
	if known == nil && keys != nil { // Beside a secret, a loader discusses only a misspelling.
		known, _ = p.ask(document, `{"`+keys[0]+`z": 1}`)
	}
	// A loader reads a single value as a list with one entry, and that entry has been probed already.
	keys = slices.Compact(slices.Sorted(slices.Values(keys)))
	if !slices.Equal(known, keys) && (s.Items == nil || s.Items.Properties == nil) {
		p.Errorf("%s: the loader takes the keys %q, the schema %q", document, known, keys)
	}
	for _, key := range required {
		if !slices.Contains(demanded, key) {
			p.Errorf("%s: only the schema requires %s", document, key)
		}
	}
	if slices.Contains(words, "uuid") && (isField || inField) {
		p.checkTypes(words)
		return
	}
	known, _ = p.ask(document, `"`+probe+`"`)
	ofString := strings.Replace(document, fieldCompanion+`"format"`, `"type": "string", "format"`, 1)
	if ofString != document {
		formats, _ := p.ask(ofString, `"`+probe+`"`)
		known = slices.Sorted(slices.Values(append(known, formats...)))
	}
	if !slices.Equal(known, slices.Sorted(slices.Values(words))) {
		p.Errorf("%s: the loader takes the words %q, the schema %q", document, known, words)
	}
}

func (p prober) checkTypes(names []string) {
	if all := strings.Split((^contract.Types(0)).String(), " or "); !slices.Equal(names, all) {
		p.Errorf("the types are %q, the schema has %q", all, names)
	}
}

func loaders(t *testing.T) map[string]func(string) error {
	path := filepath.Join(t.TempDir(), "gateway.yaml")
	return map[string]func(string) error{
		"contract": func(text string) error {
			_, _, err := contract.Parse("contract.yaml", []byte(text))
			return err
		},
		"gateway": func(text string) error {
			written := os.WriteFile(path, []byte(text), 0o600)
			_, _, err := config.Load(path)
			return errors.Join(written, err)
		},
	}
}

func TestSchemasHaveTheLoadersKeysAndWords(t *testing.T) {
	for name, load := range loaders(t) {
		var root schema
		if err := json.Unmarshal(must(os.ReadFile(published(name))), &root); err != nil {
			t.Fatal(err)
		}
		prober{t, &root, load}.walk(&root, "HERE", false)
	}
}

var (
	yamlBlock = regexp.MustCompile("(?s)```yaml\n(.*?)```")
	variable  = regexp.MustCompile(`\$\{\w+\}`)
)

// TestSchemasAcceptWhatLoads tries the manual's examples and the repository's files.
func TestSchemasAcceptWhatLoads(t *testing.T) {
	texts := []string{"defaults: {mode: '${MODE:-observe}', null_window: 1 hour}\nlimits: {max_connections: '${MOST:-5}'}"}
	for _, page := range must(filepath.Glob("../../../docs/*/*.md")) {
		for _, block := range yamlBlock.FindAllSubmatch(must(os.ReadFile(page)), -1) {
			texts = append(texts, variable.ReplaceAllString(string(block[1]), "https://example.com/0123456789"))
		}
	}
	for _, path := range slices.Concat(must(filepath.Glob("../../convert/testdata/*.yaml")), must(filepath.Glob("../../server/demo/*/*.yaml")), must(filepath.Glob("../../testing/e2e/testdata/*.yaml")), must(filepath.Glob("../../../../shared/examples/*.yaml"))) {
		texts = append(texts, variable.ReplaceAllString(string(must(os.ReadFile(path))), "https://example.com/0123456789"))
	}
	for name, load := range loaders(t) {
		compiled, loaded := jsonschema.MustCompile(published(name)), 0
		for _, text := range texts {
			if load(text) != nil {
				continue
			}
			var document any
			err := json.Unmarshal(must(yamlfile.Parse(name, []byte(text))).Root.JSON(), &document)
			if err := errors.Join(err, compiled.Validate(document)); err != nil {
				t.Errorf("%v\n%s", err, text)
			}
			loaded++
		}
		if loaded < 3 {
			t.Errorf("only %d examples of %s load", loaded, name)
		}
	}
}
