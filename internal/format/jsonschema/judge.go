package jsonschema

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v5"

	"contractgateway/internal/base/fieldpath"
)

// Failure is one rule that a record breaks. It holds none of the record's values.
type Failure struct {
	// Keyword names the rule. A missing key is "required" and a forbidden one
	// "additionalProperties", whichever keyword said so; "false" allows nothing.
	Keyword string
	// Rule is the keyword's value in the schema, or nil.
	Rule *Value
	// Path is the field path of the failing value, such as items[].sku. Location
	// is Path with its array indexes, such as items[2].sku. If several elements
	// break the same rule, there is one Failure, and Location names one of them.
	Path, Location string
	// Key is the forbidden key of the object at Path, for "additionalProperties".
	Key string
	// Found is empty for a missing key.
	Found Kind
}

// The reasons why a record gets no verdict.
var (
	errNumber = fmt.Errorf("a number has more than %d characters, or an exponent beyond that", MaxNumber)
	errCost   = errors.New("the schema's branches would take too long on this record")
)

// Judge returns up to limit of the rules that a record breaks, in a fixed order.
// The caller has already checked its syntax, depth, encoding and keys. An error
// means that the record is beyond a limit, and got no verdict.
func (d *Document) Judge(record []byte, limit int) (failures []Failure, err error) {
	defer recoverAs(&err)
	decoder := json.NewDecoder(bytes.NewReader(record))
	decoder.UseNumber()
	var decoded any
	if decoder.Decode(&decoded) != nil {
		return nil, errors.New("the record cannot be decoded")
	}
	if !numbersFit(decoded) {
		return nil, errNumber
	}
	steps := budget(baseSteps + stepsPerByte*len(record))
	steps.spend(d.compiled, decoded, 0)
	if steps < 0 {
		return nil, errCost
	}
	if err = d.compiled.Validate(decoded); err == nil {
		return nil, nil
	}
	invalid, ok := errors.AsType[*jsonschema.ValidationError](err)
	if !ok {
		return nil, errPanic
	}
	report := report{document: d, record: decoded, failures: map[string]Failure{}}
	report.addAll(invalid.Causes)
	for _, key := range slices.Sorted(maps.Keys(report.failures)) {
		failures = append(failures, report.failures[key])
	}
	if len(failures) == 0 { // a verdict must not depend on its explanation
		failures = []Failure{{Found: kindOf(decoded)}}
	}
	return failures[:min(len(failures), max(limit, 1))], nil
}

func numbersFit(decoded any) bool {
	switch decoded := decoded.(type) {
	case json.Number:
		return NumberFits(decoded)
	case []any:
		return !slices.ContainsFunc(decoded, func(item any) bool { return !numbersFit(item) })
	case map[string]any:
		for _, value := range decoded {
			if !numbersFit(value) {
				return false
			}
		}
	}
	return true
}

// report turns the library's errors, whose messages quote the record, into
// failures. It reads only their locations.
type report struct {
	document *Document
	record   any
	failures map[string]Failure
}

// add records a failure of the value at a position. It keeps one failure for each
// path and rule, and picks the same one in whatever order the library lists them.
func (r *report) add(at fieldpath.Position, failure Failure) {
	failure.Path, failure.Location = at.Path, at.Location
	id := failure.Path + " " + failure.Keyword + " " + failure.Key
	if failure.Rule != nil {
		id += failure.Rule.pointer
	}
	other, seen := r.failures[id]
	order := cmp.Or(
		cmp.Compare(failure.Found, other.Found),
		cmp.Compare(len(failure.Location), len(other.Location)), // Index 9 comes before index 10.
		cmp.Compare(failure.Location, other.Location),
	)
	if !seen || order < 0 {
		r.failures[id] = failure
	}
}

func (r *report) addAll(errs []*jsonschema.ValidationError) {
	for _, err := range errs {
		r.addError(err)
	}
}

func (r *report) addError(err *jsonschema.ValidationError) {
	schema, words := r.rule(err)
	keyword := words[0]
	if len(err.Causes) > 0 && (err.Message == "" || slices.Contains([]string{"$ref", "allOf", "then", "else"}, keyword)) {
		r.addAll(err.Causes)
		return
	}
	if branch := r.onlyBranch(keyword, err); branch != nil {
		r.addError(branch)
		return
	}
	tokens := pointerTokens(err.InstanceLocation)
	at, value := r.locate(tokens)
	object, _ := value.(map[string]any)
	rule := schema.follow(words)
	switch {
	case underPropertyNames(err.KeywordLocation):
		r.add(at, Failure{Keyword: "propertyNames", Found: String})
	case err.Message == "not allowed" && keyword == "unevaluatedProperties" && len(tokens) > 0:
		parent, _ := r.locate(tokens[:len(tokens)-1])
		r.add(parent, Failure{Keyword: "additionalProperties", Key: tokens[len(tokens)-1], Found: kindOf(value)})
	case err.Message == "not allowed":
		r.add(at, Failure{Keyword: "false", Found: kindOf(value)})
	case keyword == "required":
		for _, name := range rule.List() {
			_, present := object[name.Text()]
			if !present {
				r.add(at.Key(name.Text()), Failure{Keyword: "required"})
			}
		}
	case keyword == "dependencies", keyword == "dependentRequired":
		r.add(at.Key(rule.Text()), Failure{Keyword: "required"})
	case keyword == "additionalProperties":
		for _, key := range undeclared(schema, object) {
			r.add(at, Failure{Keyword: keyword, Key: key, Found: kindOf(object[key])})
		}
	default:
		r.add(at, Failure{Keyword: keyword, Rule: rule, Found: kindOf(value)})
	}
}

// rule returns the schema that an error came from, and the pointer from there
// to the keyword. The pointer is never empty.
func (r *report) rule(err *jsonschema.ValidationError) (schema *Value, words []string) {
	_, fragment, _ := strings.Cut(err.AbsoluteKeywordLocation, "#")
	tokens := pointerTokens(fragment)
	schema, words = r.document.Root, []string{""}
	at := schema
	for i, token := range tokens {
		if at != nil && at.isSchema && !at.Is(Array) {
			schema, words = at, tokens[i:]
		}
		at = at.child(token)
	}
	return schema, words
}

// onlyBranch returns the one failed branch of a union whose type fits the value.
// Its failure says more than that no branch matched.
func (r *report) onlyBranch(keyword string, err *jsonschema.ValidationError) *jsonschema.ValidationError {
	if keyword != "anyOf" && keyword != "oneOf" {
		return nil
	}
	fitting := slices.DeleteFunc(slices.Clone(err.Causes), func(branch *jsonschema.ValidationError) bool {
		for len(branch.Causes) == 1 {
			branch = branch.Causes[0]
		}
		_, words := r.rule(branch)
		return words[0] == "type" && branch.InstanceLocation == err.InstanceLocation
	})
	if len(fitting) != 1 {
		return nil
	}
	return fitting[0]
}

func underPropertyNames(location string) bool {
	tokens := pointerTokens(location)
	for i := 0; i < len(tokens); i++ {
		if tokens[i] == "propertyNames" {
			return true
		}
		if keywords[tokens[i]].holds == holdsNamedSchemas {
			i++ // a name, not a keyword
		}
	}
	return false
}

// locate follows a JSON pointer into the record. A key that the schema never names
// may be data, such as a user's id, so the position has {} in place of that key.
func (r *report) locate(tokens []string) (at fieldpath.Position, value any) {
	value = r.record
	for _, token := range tokens {
		switch parent := value.(type) {
		case []any:
			i, err := strconv.Atoi(token)
			at, value = at.Item(i), nil
			if err == nil && i >= 0 && i < len(parent) {
				value = parent[i]
			}
		case map[string]any:
			value = parent[token]
			if r.document.declared[token] {
				at = at.Key(token)
			} else {
				at = at.MapValue()
			}
		}
	}
	return at, value
}

// undeclared returns the keys of object that fall to additionalProperties.
func undeclared(schema *Value, object map[string]any) []string {
	keys := slices.DeleteFunc(slices.Collect(maps.Keys(object)), func(key string) bool {
		return schema.Get("properties").Get(key) != nil
	})
	for _, rule := range schema.Get("patternProperties").List() {
		keys = slices.DeleteFunc(keys, rule.keyPattern.MatchString)
	}
	return keys
}
