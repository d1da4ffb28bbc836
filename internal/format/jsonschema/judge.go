package jsonschema

import (
	"bytes"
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
	Path string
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

func (r *report) add(keyword string, rule *Value, path string, found Kind) {
	r.keep(Failure{Keyword: keyword, Rule: rule, Path: path, Found: found})
}

func (r *report) forbid(path, key string, value any) {
	r.keep(Failure{Keyword: "additionalProperties", Path: path, Key: key, Found: kindOf(value)})
}

// keep holds one failure for each place and rule, whatever order they come in.
func (r *report) keep(failure Failure) {
	id := failure.Path + " " + failure.Keyword + " " + failure.Key
	if failure.Rule != nil {
		id += failure.Rule.pointer
	}
	if other, seen := r.failures[id]; !seen || failure.Found < other.Found {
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
	path, value := r.place(tokens)
	object, _ := value.(map[string]any)
	rule := schema.follow(words)
	switch {
	case underPropertyNames(err.KeywordLocation):
		r.add("propertyNames", nil, path, String)
	case err.Message == "not allowed" && keyword == "unevaluatedProperties" && len(tokens) > 0:
		parent, _ := r.place(tokens[:len(tokens)-1])
		r.forbid(parent, tokens[len(tokens)-1], value)
	case err.Message == "not allowed":
		r.add("false", nil, path, kindOf(value))
	case keyword == "required":
		for _, name := range rule.List() {
			if _, present := object[name.Text()]; !present {
				r.add("required", nil, fieldpath.Key(path, name.Text()), "")
			}
		}
	case keyword == "dependencies", keyword == "dependentRequired":
		r.add("required", nil, fieldpath.Key(path, rule.Text()), "")
	case keyword == "additionalProperties":
		for _, key := range undeclared(schema, object) {
			r.forbid(path, key, object[key])
		}
	default:
		r.add(keyword, rule, path, kindOf(value))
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

// place returns the path and the value at a pointer into the record. A key that
// the schema never names may be data, such as a user's id, so it reads {}.
func (r *report) place(tokens []string) (path string, value any) {
	value = r.record
	for _, token := range tokens {
		switch parent := value.(type) {
		case []any:
			path, value = fieldpath.Items(path), nil
			if i, err := strconv.Atoi(token); err == nil && i >= 0 && i < len(parent) {
				value = parent[i]
			}
		case map[string]any:
			value = parent[token]
			if r.document.declared[token] {
				path = fieldpath.Key(path, token)
			} else {
				path = fieldpath.Values(path)
			}
		}
	}
	return path, value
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
