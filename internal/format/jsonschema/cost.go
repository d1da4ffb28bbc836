package jsonschema

import (
	"encoding/json"
	"slices"

	"github.com/santhosh-tekuri/jsonschema/v5"

	"contractgateway/internal/format/pattern"
)

// The library tries every branch of anyOf, oneOf and allOf without caching, so a few nested arrays under
// a recursive anyOf can take hours. It cannot be interrupted, so its work is estimated first, and a
// record that exceeds the budget is not checked. One step is roughly one schema applied to one value.
const (
	baseSteps    = 100_000
	stepsPerByte = 4
)

// budget is the number of steps that remain, for schemas and for patterns that backtrack.
type budget struct {
	steps    int
	patterns pattern.Budget
}

func (b *budget) exceeded() bool { return b.steps < 0 || b.patterns.Exceeded() }

// spend subtracts the cost of applying s to value, where scope is the number of enclosing schemas.
// It follows every subschema that the library might, and stops when the budget is exceeded.
func (b *budget) spend(s *jsonschema.Schema, value any, scope int) {
	if s == nil || b.exceeded() {
		return
	}
	// For each failure, the library builds the path of all enclosing schemas, in quadratic time.
	b.steps -= 1 + len(s.Enum)/8 + scope/8 + scope*scope/512 + size(value)
	kind := string(kindOf(value))
	if len(s.Types) > 0 && !slices.Contains(s.Types, kind) && (kind != string(Number) || !slices.Contains(s.Types, "integer")) {
		return
	}
	scope++
	for _, group := range [][]*jsonschema.Schema{{s.Ref, s.Not, s.If, s.Then, s.Else}, s.AllOf, s.AnyOf, s.OneOf} {
		for _, inner := range group {
			b.spend(inner, value, scope)
		}
	}
	switch value := value.(type) {
	case string:
		own := patternRulesOf(s)
		if own != nil && own.text != nil {
			own.text.MatchString(value, &b.patterns)
		}
	case map[string]any:
		for key := range value {
			b.spendOnKey(s, value, key, scope)
		}
	case []any:
		for i, item := range value {
			b.spendOnItem(s, i, item, scope)
		}
	}
}

// size estimates the steps that the library spends on a value itself, without its children.
func size(value any) int {
	switch value := value.(type) {
	case map[string]any:
		return len(value) / 8
	case []any:
		return len(value) / 8
	case string:
		return len(value) / 256
	case json.Number:
		return len(value) / 32
	}
	return 0
}

func (b *budget) spendOnKey(s *jsonschema.Schema, object map[string]any, key string, scope int) {
	value := object[key]
	declared := s.Properties[key]
	b.spend(declared, value, scope)
	for keys, inner := range s.PatternProperties {
		if !b.exceeded() && keys.MatchString(key) {
			declared = inner
			b.spend(inner, value, scope)
		}
	}
	additional := s.AdditionalProperties
	own := patternRulesOf(s)
	if own != nil && own.keys != nil {
		additional = own.additional
		for _, rule := range own.keys {
			if !b.exceeded() && rule.pattern.MatchString(key, &b.patterns) {
				declared = rule.schema
				b.spend(rule.schema, value, scope)
			}
		}
	}
	if declared == nil {
		b.spend(asSchema(additional), value, scope)
		b.spend(s.UnevaluatedProperties, value, scope)
	}
	if s.PropertyNames != nil {
		b.spend(s.PropertyNames, key, scope)
	}
	b.spend(s.DependentSchemas[key], object, scope)
	b.spend(asSchema(s.Dependencies[key]), object, scope)
}

func (b *budget) spendOnItem(s *jsonschema.Schema, i int, item any, scope int) {
	tuple, isTuple := s.Items.([]*jsonschema.Schema)
	if !isTuple {
		tuple = s.PrefixItems
	}
	b.spend(s.Contains, item, scope)
	if i < len(tuple) {
		b.spend(tuple[i], item, scope)
		return
	}
	for _, inner := range []*jsonschema.Schema{asSchema(s.Items), asSchema(s.AdditionalItems), s.Items2020, s.UnevaluatedItems} {
		b.spend(inner, item, scope)
	}
}

func asSchema(keyword any) *jsonschema.Schema {
	s, _ := keyword.(*jsonschema.Schema)
	return s
}
