package contract

import (
	"reflect"
	"slices"

	"contractgateway/internal/base/fieldpath"
	"contractgateway/internal/format/jsonschema"
)

// restrictions are the keywords whose addition can only make a schema stricter.
var restrictions = []string{"uniqueItems", "multipleOf", "minProperties", "maxProperties", "propertyNames", "dependentRequired", "not"}

// schemaRules compares the JSON Schema rules that fields cannot express.
func (d *differ) schemaRules() {
	loose := func(c *Contract) bool { return c.Schema != nil && !c.Schema.Lowered }
	switch {
	case !loose(d.before) && !loose(d.after):
	case !loose(d.before):
		d.nameRules(d.after, ChangeNarrowed, producers, "is new")
	case !loose(d.after):
		d.nameRules(d.before, ChangeWidened, consumers, "is gone")
	default:
		shown := slices.Clone(d.changes)
		for _, rule := range d.schemaDifferences(d.before.Schema, d.after.Schema) {
			if !d.namesEvents(rule) && !d.explained(rule, shown) {
				d.classify(rule)
			}
		}
	}
}

// schemaDifferences compares two JSON Schemas. A nil before stands for the empty schema.
func (d *differ) schemaDifferences(before, after *Schema) []jsonschema.Difference {
	pair := [2]*Schema{before, after}
	found, known := d.differences[pair]
	if known {
		return found
	}
	var old jsonschema.Bundle
	if before != nil {
		old = before.bundle()
	}
	if !reflect.DeepEqual(old, after.bundle()) {
		found = jsonschema.Differences(old, after.bundle())
	}
	d.differences[pair] = found
	return found
}

// namesEvents reports whether a rule only lists the values of the discriminator, which are compared as event types.
func (d *differ) namesEvents(rule jsonschema.Difference) bool {
	return d.eventField != "" && rule.Field == d.eventField && (rule.Rule == "enum" || rule.Rule == "const") && exactlyLowered(rule, nil)
}

// nameRules records a change for each rule of c's schema that fields cannot express. It is used when the other contract
// has no such rules.
func (d *differ) nameRules(c *Contract, kind ChangeKind, breaks affected, what string) {
	rules := d.schemaDifferences(nil, c.Schema)
	// A keyword that fields can usually express is named only if no other keyword explains why the fields are inexact.
	for _, suspect := range []func(jsonschema.Difference) bool{
		func(r jsonschema.Difference) bool { return !slices.Contains(loweredKeywords, r.Rule) },
		func(r jsonschema.Difference) bool { return !exactlyLowered(r, c.Root.Lookup(r.Field)) },
	} {
		named := len(d.changes)
		for _, rule := range rules {
			if suspect(rule) {
				d.addRule(kind, rule, breaks, what)
			}
		}
		if len(d.changes) > named {
			return
		}
	}
	d.add(kind, "", breaks, "a rule of the schema that fields cannot express "+what)
}

func (d *differ) addRule(kind ChangeKind, rule jsonschema.Difference, breaks affected, what string) {
	d.add(kind, rule.Field, breaks, "the schema's rule `"+rule.Rule+"` "+what).Key = rule.Rule
}

// classify records a changed rule. Unless the rule is known to be stricter or looser, it breaks both producers and
// consumers.
func (d *differ) classify(rule jsonschema.Difference) {
	restricts := slices.Contains(restrictions, rule.Rule)
	switch {
	case restricts && rule.Before == nil:
		d.addRule(ChangeNarrowed, rule, producers, "is new")
	case restricts && rule.After == nil:
		d.addRule(ChangeWidened, rule, consumers, "is gone")
	default:
		d.addRule(ChangeType, rule, everyone, "changed, in a way that cannot be classified")
	}
}

// explained reports whether the field changes in shown already describe a difference between the two schemas.
func (d *differ) explained(rule jsonschema.Difference, shown []Change) bool {
	exact := exactlyLowered(rule, d.before.Root.Lookup(rule.Field)) && exactlyLowered(rule, d.after.Root.Lookup(rule.Field))
	return slices.ContainsFunc(shown, func(c Change) bool {
		switch {
		case c.Kind == ChangeAdded, c.Kind == ChangeRemoved, c.Kind == ChangeRenamed:
			// Adding, removing or renaming a field accounts for all of that field's rules.
			if fieldpath.Within(rule.Field, c.Field) || c.To != "" && fieldpath.Within(rule.Field, c.To) {
				return true
			}
		case !c.NeedsNewVersion():
			return false
		}
		lowered, below := slices.Contains(loweredKeywords, rule.Rule), fieldpath.Within(c.Field, rule.Field)
		if rule.Rule == "type" && rule.Field == fieldpath.Values(c.Field) {
			return true // The object was opened or closed.
		}
		return below && (exact && (c.Field == rule.Field || rule.Rule == "required") || lowered && c.BreaksProducers && c.NeedsNewVersion())
	})
}

// exactlyLowered reports whether the field f expresses a schema keyword exactly. The field may be nil.
func exactlyLowered(rule jsonschema.Difference, f *Field) bool {
	composite := func(v *jsonschema.Value) bool { return v.Is(jsonschema.Array) || v.Is(jsonschema.Object) }
	switch rule.Rule {
	case "type", "required", "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "pattern", "format":
		return true
	case "const":
		return !composite(rule.Before) && !composite(rule.After)
	case "enum":
		return !slices.ContainsFunc(slices.Concat(rule.Before.List(), rule.After.List()), composite)
	case "minLength", "maxLength", "minItems", "maxItems":
		return f != nil && (f.Types&TypeArray == 0 || f.Types&textTypes == 0) && f.Types&TypeAny == 0
	}
	return false
}
