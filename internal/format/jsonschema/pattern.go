package jsonschema

import (
	"cmp"
	"encoding/hex"
	"maps"
	"net/url"
	"slices"

	"github.com/santhosh-tekuri/jsonschema/v5"

	"contractgateway/internal/format/pattern"
)

// The library knows only RE2. So its copy of the schema has an RE2 stand-in for each pattern that backtracks, and after
// compilation those patterns move into an extension, patternRules.

func (b *bundler) checkPattern(value *Value) (err error) {
	_, value.standIn, err = b.compilePattern(value, value.Text())
	return err
}

func (b *bundler) checkKeyPatterns(schemas *Value) (err error) {
	for source, schema := range schemas.Members {
		schema.keyPattern, schema.keyStandIn, err = b.compilePattern(schema, source)
		if err != nil {
			return err
		}
		if schema.keyStandIn != "" {
			schemas.index[schema.keyStandIn] = schema // The library's errors locate the schema by its stand-in.
		}
	}
	return nil
}

// compilePattern returns a pattern and its stand-in, which is empty if the library can run the pattern itself.
func (b *bundler) compilePattern(place *Value, source string) (compiled *pattern.Pattern, standIn string, err error) {
	compiled, err = pattern.Compile(source)
	if err != nil {
		return nil, "", place.refuse("write it in ECMA-262 or RE2 syntax", "the pattern does not compile: %v", err)
	}
	if compiled.Backtracks() {
		standIn = "ecma-" + hex.EncodeToString([]byte(source))
		b.backtracking[standIn] = compiled
	}
	return compiled, standIn, nil
}

// patternRules enforces the keywords of one schema that depend on a pattern that backtracks.
type patternRules struct {
	// text is the schema's "pattern", or nil.
	text *pattern.Pattern
	// keys is nil unless the rules cover "patternProperties". They then cover "additionalProperties" too, which applies
	// to the keys that no pattern matches.
	keys       []keyRule
	properties map[string]*jsonschema.Schema
	// additional is nil, a bool or a schema, as in the library.
	additional any
}

// keyRule is one entry of "patternProperties". The token is its key in the library's copy of the schema.
type keyRule struct {
	token   string
	pattern *pattern.Pattern
	schema  *jsonschema.Schema
}

const patternExtension = "patterns"

func patternRulesOf(s *jsonschema.Schema) *patternRules {
	rules, _ := s.Extensions[patternExtension].(*patternRules)
	return rules
}

// takeOverPatterns replaces the stand-ins in s, and in every schema that s reaches, with patternRules.
func takeOverPatterns(s *jsonschema.Schema, backtracking map[string]*pattern.Pattern, seen map[*jsonschema.Schema]bool) {
	if s == nil || seen[s] {
		return
	}
	seen[s] = true
	for _, inner := range subschemas(s) {
		takeOverPatterns(inner, backtracking, seen)
	}
	rules := &patternRules{properties: s.Properties}
	if s.Pattern != nil && backtracking[s.Pattern.String()] != nil {
		rules.text, s.Pattern = backtracking[s.Pattern.String()], nil
	}
	var keys []keyRule
	for expression, inner := range s.PatternProperties {
		keys = append(keys, keyRule{expression.String(), backtracking[expression.String()], inner})
	}
	if slices.ContainsFunc(keys, func(rule keyRule) bool { return rule.pattern != nil }) {
		for i, rule := range keys {
			if rule.pattern == nil {
				keys[i].pattern, _ = pattern.Compile(rule.token) // The library has compiled it, so it is RE2.
			}
		}
		rules.keys, rules.additional = keys, s.AdditionalProperties
		s.PatternProperties, s.AdditionalProperties = nil, nil
	}
	if rules.text != nil || rules.keys != nil {
		s.Extensions = map[string]jsonschema.ExtSchema{patternExtension: rules}
	}
}

// subschemas lists the schemas that s applies. Some entries are nil.
func subschemas(s *jsonschema.Schema) []*jsonschema.Schema {
	tuple, _ := s.Items.([]*jsonschema.Schema)
	all := slices.Concat(s.AllOf, s.AnyOf, s.OneOf, s.PrefixItems, tuple, []*jsonschema.Schema{
		s.Ref, s.Not, s.If, s.Then, s.Else, s.PropertyNames, asSchema(s.AdditionalProperties), s.UnevaluatedProperties,
		asSchema(s.Items), asSchema(s.AdditionalItems), s.Items2020, s.Contains, s.UnevaluatedItems,
	})
	all = slices.AppendSeq(all, maps.Values(s.Properties))
	all = slices.AppendSeq(all, maps.Values(s.PatternProperties))
	all = slices.AppendSeq(all, maps.Values(s.DependentSchemas))
	for _, dependency := range s.Dependencies {
		all = append(all, asSchema(dependency))
	}
	return all
}

// matchAgain repeats a match that the estimate of the record's cost has already run within the budget.
func matchAgain(p *pattern.Pattern, text string) bool {
	steps := pattern.Unlimited
	return p.MatchString(text, &steps)
}

// Validate implements the library's ExtSchema.
func (r *patternRules) Validate(ctx jsonschema.ValidationContext, value any) error {
	switch value := value.(type) {
	case string:
		if r.text != nil && !matchAgain(r.text, value) {
			return ctx.Error("pattern", "no match")
		}
	case map[string]any:
		if r.keys != nil {
			return r.validateKeys(ctx, value)
		}
	}
	return nil
}

// emptyKey stands for the key "" in the location of an error, because the library takes an empty token to mean the
// object itself. No escaped key contains it.
const emptyKey = "~2"

func (r *patternRules) validateKeys(ctx jsonschema.ValidationContext, object map[string]any) error {
	escape := func(key string) string { return cmp.Or(url.PathEscape(escapeToken.Replace(key)), emptyKey) }
	var failures []error
	forbidden := false
	for key, value := range object {
		declared := r.properties[key] != nil
		for _, rule := range r.keys {
			if matchAgain(rule.pattern, key) {
				declared = true
				failures = append(failures, ctx.Validate(rule.schema, "patternProperties/"+escape(rule.token), value, escape(key)))
			}
		}
		if !declared && asSchema(r.additional) != nil {
			failures = append(failures, ctx.Validate(asSchema(r.additional), "additionalProperties", value, escape(key)))
		}
		forbidden = forbidden || !declared && r.additional == false
		if declared || r.additional != nil {
			ctx.EvaluatedProp(key)
		}
	}
	if forbidden {
		failures = append(failures, ctx.Error("additionalProperties", "undeclared keys"))
	}
	failures = slices.DeleteFunc(failures, func(err error) bool { return err == nil })
	if len(failures) == 0 {
		return nil
	}
	return jsonschema.ValidationError{}.Group(ctx.Error("", ""), failures...)
}
