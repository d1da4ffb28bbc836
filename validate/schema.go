package validate

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"contractgateway/internal/base/fieldpath"
	"contractgateway/internal/format/jsonschema"
)

// checkSchema runs a JSON Schema through the schema library, and returns up to limit violations. It is needed when the
// schema has rules that contract.Field cannot express. The record must be valid JSON.
func checkSchema(schema *jsonschema.Document, record []byte, limit int) []Violation {
	failures, err := schema.Judge(record, limit)
	if err != nil {
		return []Violation{{
			Code:     CodeLimit,
			Expected: "a record within the limits of JSON Schema checks",
			Found:    "a record beyond them",
			Message:  err.Error(),
		}}
	}
	var violations []Violation
	for _, failure := range failures {
		violations = append(violations, schemaViolation(failure))
	}
	return violations
}

func schemaViolation(failure jsonschema.Failure) Violation {
	v := Violation{Code: CodeConstraint, Field: failure.Path, Location: failure.Location, Found: string(failure.Found)}
	place := subject(v.Field)
	switch failure.Keyword {
	case "required":
		v.Code, v.Expected, v.Found = CodeRequired, "a value", "absent"
		v.Message = place + " is required, but is absent"
	case "additionalProperties":
		v.Field = fieldpath.Undeclared(failure.Path, failure.Key)
		v.Location = fieldpath.Undeclared(failure.Location, failure.Key)
		v.Code, v.Expected = CodeUnknownField, "absent"
		v.Message = v.Field + " " + notDeclared(failure.Key)
	case "type":
		v.Code, v.Expected = CodeWrongType, schemaTypes(failure.Rule)
		v.Message = fmt.Sprintf("%s must be %s, found %s", place, v.Expected, v.Found)
	default:
		v.Expected = schemaExpectation(failure)
		v.Message = place + " must be " + v.Expected
	}
	v.Location = ifIndexed(v.Location, v.Field)
	return v
}

// relaxHint returns the end of a message about a string that breaks a JSON Schema format which can be relaxed.
func (r *Result) relaxHint(n *node, format string) string {
	if r.validator == nil || !r.validator.fromSchema || n.field.Discovered || !slices.Contains(jsonschema.Relaxable, format) {
		return ""
	}
	return "; to accept looser forms, set `schema_formats: {relax: [" + format + "]}` in the contract"
}

func schemaTypes(rule *jsonschema.Value) string {
	var names []string
	for _, name := range rule.List() {
		names = append(names, name.Text())
	}
	return cmp.Or(rule.Text(), strings.Join(names, " or "))
}

// schemaRules gives Violation.Expected for each keyword. %s stands for the keyword's value.
var schemaRules = map[string]string{
	"false":            "absent",
	"const":            "%s",
	"enum":             "one of %s",
	"format":           "in the format %s",
	"pattern":          "a match for %s",
	"minimum":          "at least %s",
	"maximum":          "at most %s",
	"exclusiveMinimum": "above its exclusiveMinimum",
	"exclusiveMaximum": "below its exclusiveMaximum",
	"multipleOf":       "a multiple of %s",
	"minLength":        "at least %s characters long",
	"maxLength":        "at most %s characters long",
	"minItems":         "an array of at least %s items",
	"maxItems":         "an array of at most %s items",
	"additionalItems":  "an array no longer than its tuple",
	"uniqueItems":      "an array without repeated items",
	"minContains":      `an array with enough items that match "contains"`,
	"maxContains":      `an array with at most %s items that match "contains"`,
	"minProperties":    "an object of at least %s keys",
	"maxProperties":    "an object of at most %s keys",
	"propertyNames":    `under a key that matches "propertyNames"`,
	"anyOf":            `a match for a branch of "anyOf"`,
	"oneOf":            `a match for exactly one branch of "oneOf"`,
	"not":              `no match for the schema under "not"`,
}

// maxQuotedRule limits the bytes quoted from a schema, so that a long enum does not bloat every dead letter.
const maxQuotedRule = 200

func schemaExpectation(failure jsonschema.Failure) string {
	wording := cmp.Or(schemaRules[failure.Keyword], "a match for the schema")
	if !strings.Contains(wording, "%s") {
		return wording
	}
	rule := string(failure.Rule.JSON())
	if len(rule) > maxQuotedRule {
		rule = strings.ToValidUTF8(rule[:maxQuotedRule], "") + "..."
	}
	return fmt.Sprintf(wording, rule)
}
