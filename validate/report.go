package validate

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"strconv"

	"contractgateway/contract"
	"contractgateway/internal/base/fieldpath"
	"contractgateway/internal/format/jsonscan"
)

// full reports whether the result has MaxViolations already. Callers check it
// before they build a message, so that a record with a million errors stays cheap.
func (r *Result) full() bool { return len(r.Violations) >= MaxViolations }

// report adds a violation at n. Its message is n's location followed by problem.
// A column whose value a change event does not know is excused from the checks of values.
func (r *Result) report(code Code, n *node, expected, found, problem string) {
	if r.excuses(code, n.path) {
		return
	}
	location := r.location(n)
	r.Violations = append(r.Violations, Violation{
		Code: code, Field: n.path, Location: ifIndexed(location, n.path), Expected: expected, Found: found,
		Message: subject(location) + " " + problem,
	})
}

// ifIndexed returns location, or "" if location has no array index to add to path.
func ifIndexed(location, path string) string {
	if location == path {
		return ""
	}
	return location
}

func subject(path string) string { return cmp.Or(path, "the record") }

// location returns n's path with the current array indexes filled in, such as items[2].sku.
func (r *Result) location(n *node) string {
	switch {
	case n.parent == nil:
		return ""
	case n.parent.items != nil && n.path == n.parent.items.path:
		return r.location(n.parent) + "[" + strconv.Itoa(r.indexes[n.parent.depth]) + "]"
	default:
		return r.location(n.parent) + n.path[len(n.parent.path):]
	}
}

// declared returns n, or the declared field that encloses n if the contract does not describe n.
func (r *Result) declared(n *node) *node {
	if n == anyValue {
		return r.enclosing
	}
	return n
}

// stop discards the violations and counts so far, because the record cannot be read to its end.
func (r *Result) stop() {
	r.Violations, r.Unknown, r.validator = r.Violations[:0], 0, nil
}

func (r *Result) malformed(n *node, b []byte, at int, fault jsonscan.Fault) int {
	r.stop()
	cause := fault.String()
	switch {
	case len(b) == 0:
		cause = "it is empty"
	case at >= len(b):
		cause = jsonscan.Truncated.String()
	case at == 0 && bytes.HasPrefix(b, []byte("\ufeff")):
		cause = "it starts with a byte order mark; send UTF-8 without one"
	}
	n = r.declared(n)
	location := r.location(n)
	message := fmt.Sprintf("the record is not JSON at byte %d", at)
	if n.path != "" {
		message += ", in " + location
	}
	r.Violations = append(r.Violations, Violation{
		Code: CodeMalformed, Field: n.path, Location: ifIndexed(location, n.path),
		Expected: "JSON", Found: "malformed JSON", Message: message + ": " + cause,
	})
	return stopped
}

func (r *Result) tooDeep(n *node, at int) int { return r.deeperThan(maxDepth, n, at) }

func (r *Result) deeperThan(limit int, n *node, at int) int {
	r.stop()
	r.report(CodeLimit, r.declared(n), fmt.Sprintf("at most %d levels of nesting", limit), "deeper nesting",
		fmt.Sprintf("passes the limit of %d levels of nesting at byte %d", limit, at))
	return stopped
}

// expectedType names n's types as the contract writes them, with the format of a timestamp.
func (n *node) expectedType() string {
	if n.field.Types == 0 {
		if n.field.Nullable {
			return "null"
		}
		return "no value"
	}
	text := n.field.Types.String()
	if n.field.Types&contract.TypeTimestamp != 0 && n.format != contract.TimeRFC3339 {
		text += " (" + string(n.format) + ")"
	}
	return text
}

func (r *Result) wrongType(n *node, found string) { r.wrongTypeBecause(n, found, "") }

func (r *Result) wrongTypeBecause(n *node, found, reason string) {
	if !r.full() {
		expected := n.expectedType()
		r.report(CodeWrongType, n, expected, found, "must be "+expected+", found "+found+reason)
	}
}

func numberType(d jsonscan.Decimal) string {
	if d.IsInteger() {
		return "integer"
	}
	return "number"
}

func (r *Result) wrongNumberType(n *node, d jsonscan.Decimal) {
	switch {
	case n.types&contract.TypeTimestamp != 0 && n.isUnix():
		r.wrongTypeBecause(n, numberType(d), " outside the years 0000 to 9999")
	case n.allowed&kindNumber != 0 && d.IsInteger():
		r.wrongTypeBecause(n, "integer", " beyond that range")
	default:
		r.wrongType(n, numberType(d))
	}
}

// wrongStringType reports a string of the wrong type. If n is a timestamp, date or
// UUID, the message shows the expected format.
func (r *Result) wrongStringType(n *node) {
	switch written := n.types&contract.TypeTimestamp != 0 && !n.isUnix(); {
	case written && n.format == contract.TimeRFC3339:
		r.wrongTypeBecause(n, "string", " that is not a time in the form YYYY-MM-DDThh:mm:ssZ or YYYY-MM-DDThh:mm:ss+hh:mm")
	case written && n.format == contract.TimeISO8601:
		r.wrongTypeBecause(n, "string", " that is not a time in the form YYYY-MM-DDThh:mm:ss, with or without an offset")
	case written:
		r.wrongTypeBecause(n, "string", " that is not a time in the form YYYY-MM-DDThh:mm:ss")
	case n.types&contract.TypeDecimal != 0:
		r.wrongTypeBecause(n, "string", " that is not a number as JSON writes it")
	case n.types&contract.TypeBytes != 0:
		r.wrongTypeBecause(n, "string", " that is not standard base64")
	case n.types&contract.TypeDate != 0:
		r.wrongTypeBecause(n, "string", " that is not a day in the form YYYY-MM-DD")
	case n.types&contract.TypeUUID != 0:
		r.wrongTypeBecause(n, "string", " that is not 8-4-4-4-12 hexadecimal digits")
	default:
		r.wrongType(n, "string")
	}
}

func (r *Result) wrongTimeFormat(n *node, zoned bool) {
	if zoned {
		r.wrongTypeBecause(n, "string", " with an offset")
	} else {
		r.wrongTypeBecause(n, "string", " without an offset such as Z or +02:00"+r.relaxHint(n, "date-time"))
	}
}

// null reports a null that n does not allow. The code is "required" only if the
// field must also be present, and "wrong_type" otherwise.
func (r *Result) null(n *node) {
	if n.parent == nil || n.field.Optional {
		r.wrongType(n, "null")
	} else if !r.full() {
		r.report(CodeRequired, n, n.expectedType(), "null", "is required, but is null")
	}
}

func (r *Result) absent(n *node) {
	r.report(CodeRequired, n, n.expectedType(), "absent", "is required, but is absent")
}

func (r *Result) constraint(n *node, expected, found string) {
	r.report(CodeConstraint, n, expected, found, "must be "+expected)
}

func (r *Result) notInEnum(n *node, found string) {
	if !r.full() {
		r.constraint(n, n.enum.expected, found)
	}
}

func (r *Result) noMatch(n *node) {
	if !r.full() {
		r.constraint(n, fmt.Sprintf("a match for %#q", n.field.Pattern), "string")
	}
}

func (r *Result) wrongStringFormat(n *node) {
	if !r.full() {
		expected := fmt.Sprintf("in the format %q", n.field.StringFormat)
		r.report(CodeConstraint, n, expected, "string", "must be "+expected+r.relaxHint(n, n.field.StringFormat))
	}
}

func (r *Result) wrongZone(n *node) {
	if !r.full() {
		r.constraint(n, "in zone "+n.field.Zone, "timestamp")
	}
}

func (r *Result) outOfBounds(n *node, d jsonscan.Decimal, bound json.Number, exclusive bool, inclusiveWords, exclusiveWords string) {
	if r.full() {
		return
	}
	words := inclusiveWords
	if exclusive {
		words = exclusiveWords
	}
	r.constraint(n, words+" "+string(bound), numberType(d))
}

func (r *Result) wrongLength(n *node, length int, found, unit string) {
	if r.full() {
		return
	}
	words, bound := "at least", n.minLength
	if length > n.maxLength {
		words, bound = "at most", n.maxLength
	}
	if bound != 1 {
		unit += "s"
	}
	r.constraint(n, fmt.Sprintf("%s %d %s long", words, bound, unit), found)
}

// undeclaredNode returns a temporary node for reporting an undeclared key of n. If
// the key looks like data, such as an e-mail address, the path leaves the key out.
func undeclaredNode(n *node, name []byte) *node {
	return &node{parent: n, path: fieldpath.Undeclared(n.path, string(name))}
}

// notDeclared returns the text that follows the path in the message about an undeclared key.
func notDeclared(name string) string {
	if fieldpath.IsName(name) {
		return "is not in the contract"
	}
	return "is not in the contract; its key is not shown, since it does not look like a field's name"
}

func (r *Result) unknownField(n *node, name []byte, value []byte) {
	if !r.full() {
		r.report(CodeUnknownField, undeclaredNode(n, name), "absent", typeAt(value), notDeclared(string(name)))
	}
}

// typeAt returns the JSON type of the value at the start of b.
func typeAt(b []byte) string {
	switch jsonscan.At(b, 0) {
	case '"':
		return "string"
	case '{':
		return "object"
	case '[':
		return "array"
	case 't', 'f':
		return "boolean"
	case 'n':
		return "null"
	default:
		return "number"
	}
}

func (r *Result) duplicate(n *node, problem string) {
	if !r.full() {
		r.report(CodeDuplicateKey, n, "unique keys", "duplicate key", problem)
	}
}

// duplicateUndeclared reports a repeated undeclared key. The keys of a map or a
// free-form object are data, so there the message gives a byte offset and not the key.
func (r *Result) duplicateUndeclared(n *node, name []byte, at int) {
	switch {
	case r.full():
	case n.undeclared == acceptKeys:
		r.duplicate(r.declared(n), fmt.Sprintf("repeats a key at byte %d", at))
	default:
		r.duplicate(undeclaredNode(n, name), repeated)
	}
}

const repeated = "appears more than once"
