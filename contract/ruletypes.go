package contract

import (
	"encoding/json"

	"contractgateway/internal/format/rule"
)

// RuleScope returns the types that the contract's rules see. The contract must have no event types, as the result of
// ForEvent has none. It is for the gateway's own packages, and is not part of the stable API.
func (c *Contract) RuleScope() rule.Scope {
	known := ruleTypes{}
	scope := rule.Scope{Headers: map[string]*rule.Type{}}
	if c.Root != nil {
		scope.Value = known.of(c.Root)
	}
	if c.Key != nil {
		scope.Key = known.of(c.Key)
	}
	for _, header := range c.Headers {
		scope.Headers[header.Name] = known.of(header)
	}
	return scope
}

// RulePaths returns the sorted paths that a rule reads or tests for, such as total, lines[].price, (key) and
// (headers).source. The contract must have no event types. The error says why the rule does not fit it.
func (c *Contract) RulePaths(r Rule) ([]string, error) {
	set, err := rule.NewSet(c.RuleScope())
	if err != nil {
		return nil, err
	}
	program, err := set.Add(r.Require)
	if err != nil {
		return nil, err
	}
	return program.Reads, nil
}

// ruleTypes holds the type of each field, so that a definition with many uses is converted once.
type ruleTypes map[*Field]*rule.Type

func (known ruleTypes) of(f *Field) *rule.Type {
	if f == nil {
		return &rule.Type{Kind: rule.Any, Optional: true}
	}
	if known[f] != nil {
		return known[f]
	}
	t := &rule.Type{Kind: f.ruleKind(), Optional: f.MayBeNull(), NullValues: stringsAmong(f.NullValues)}
	switch t.Kind {
	case rule.Object:
		t.Fields = map[string]*rule.Type{}
		for _, child := range f.Fields {
			t.Fields[child.Name] = known.of(child)
		}
	case rule.List:
		t.Element = known.of(f.Items)
	case rule.Map:
		t.Element = known.of(f.Values)
	case rule.String:
		t.Enum = stringsAmong(f.Enum)
	default:
	}
	known[f] = t
	return t
}

func stringsAmong(values []json.RawMessage) (texts []string) {
	for _, value := range values {
		var text string
		if json.Unmarshal(value, &text) == nil {
			texts = append(texts, text)
		}
	}
	return texts
}

// ruleKind returns the kind of f's values. If f has several types, the one whose contents it describes comes first.
func (f *Field) ruleKind() rule.Kind {
	only := func(types Types) bool { return f.Types != 0 && f.Types&^types == 0 }
	switch {
	case len(f.Fields) > 0, f.Closed && only(TypeObject|TypeMap):
		return rule.Object
	case f.Items != nil, only(TypeArray):
		return rule.List
	case f.Values != nil && !f.Closed, only(TypeObject | TypeMap):
		return rule.Map
	case only(numericTypes):
		return rule.Number
	case only(TypeString | TypeUUID):
		return rule.String
	case only(TypeTimestamp | TypeDate):
		return rule.Timestamp
	case only(TypeBoolean):
		return rule.Boolean
	case only(TypeBytes):
		return rule.Bytes
	}
	return rule.Any
}
