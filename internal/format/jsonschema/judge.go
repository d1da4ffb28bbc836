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
	"contractgateway/internal/format/pattern"
)

// Failure is one rule that a record breaks. It contains none of the record's values.
type Failure struct {
	// Keyword names the rule. It is always "required" for a missing key, and "additionalProperties"
	// for a forbidden key. It is "false" for the schema that allows nothing.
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

// The errors for a record that is too costly to check.
var (
	errNumber = fmt.Errorf("a number has more than %d characters, or an exponent beyond that", MaxNumber)
	errCost   = errors.New("the schema's branches or patterns would take too long on this record")
)

// Judge returns up to limit of the rules that a record breaks, in a deterministic
// order. The caller must have checked the record's syntax, depth, encoding and
// duplicate keys. An error means that the record exceeds a limit, and was not checked.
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
	steps := budget{baseSteps + stepsPerByte*len(record), pattern.NewBudget(len(record))}
	steps.spend(d.compiled, decoded, 0)
	if steps.exceeded() {
		return nil, errCost
	}
	err = d.compiled.Validate(decoded)
	if err == nil {
		return nil, nil
	}
	invalid, ok := errors.AsType[*jsonschema.ValidationError](err)
	if !ok {
		return nil, errPanic
	}
	report := report{document: d, record: decoded, failures: map[string]Failure{}}
	if report.excused(invalid) {
		return nil, nil
	}
	report.addAll(invalid.Causes)
	for _, key := range slices.Sorted(maps.Keys(report.failures)) {
		failures = append(failures, report.failures[key])
	}
	if len(failures) == 0 { // The record is invalid even if no error could be converted.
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

// report converts the library's errors into Failures. It never copies their
// messages, which quote the record's values.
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

// excused reports whether an error is due only to exempt values. It removes such causes from any other error.
func (r *report) excused(err *jsonschema.ValidationError) bool {
	if r.document.Exempt == nil {
		return false
	}
	tokens := pointerTokens(strings.ReplaceAll(err.InstanceLocation, emptyKey, ""))
	_, value := r.locate(tokens)
	_, words := r.rule(err)
	switch {
	case underPropertyNames(err.KeywordLocation):
		return false
	case r.document.Exempt(tokens, value):
		return true
	case len(err.Causes) == 0, words[0] == "minContains":
		return false
	case err.Message != "" && (words[0] == "anyOf" || words[0] == "oneOf"):
		return slices.ContainsFunc(err.Causes, r.excused)
	}
	err.Causes = slices.DeleteFunc(err.Causes, r.excused)
	return len(err.Causes) == 0
}

func (r *report) addError(err *jsonschema.ValidationError) {
	schema, words := r.rule(err)
	keyword := words[0]
	if len(err.Causes) > 0 && (err.Message == "" || slices.Contains([]string{"$ref", "allOf", "then", "else"}, keyword)) {
		r.addAll(err.Causes)
		return
	}
	branch := r.onlyBranch(keyword, err)
	if branch != nil {
		r.addError(branch)
		return
	}
	tokens := pointerTokens(strings.ReplaceAll(err.InstanceLocation, emptyKey, ""))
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

// rule returns the schema that an error came from, and the tokens of the JSON
// pointer from that schema to the keyword. There is always at least one token.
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

// onlyBranch returns the error of an anyOf or oneOf branch, if only that branch
// accepts the value's type. That error is more useful than "no branch matched".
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
			i++ // The next token is a property's name, not a keyword.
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

// undeclared returns the keys of object that additionalProperties applies to.
func undeclared(schema *Value, object map[string]any) []string {
	keys := slices.DeleteFunc(slices.Collect(maps.Keys(object)), func(key string) bool {
		return schema.Get("properties").Get(key) != nil
	})
	for _, rule := range schema.Get("patternProperties").List() {
		keys = slices.DeleteFunc(keys, func(key string) bool { return matchAgain(rule.keyPattern, key) })
	}
	return keys
}
