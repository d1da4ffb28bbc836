package rule

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/operators"

	"contractgateway/internal/base/text"
)

const variablesRemedy = "start each path with `value`, `key` or `headers`, and put strings in quotes"

// functionNames lists the functions to suggest in place of an unknown one.
var functionNames = []string{
	"has", "size", "sum", "abs", "round", "all", "exists", "exists_one", "map", "filter", "contains", "startsWith", "endsWith", "matches",
	"lowerAscii", "upperAscii", "trim", "substring", "number", "int", "string", "timestamp", "date", "duration",
}

var constantRemedies = map[string]string{
	"timestamp": "write the time as in `timestamp(\"2026-03-01T10:00:00Z\")`",
	"date":      "write the day as in `date(\"2026-03-01\")`",
	"duration":  "write it in hours, minutes and seconds, as in `duration(\"36h30m\")`",
}

// loneEquals finds an = that is no part of another operator, and wordOperator finds the operators of SQL and Python.
var (
	loneEquals   = regexp.MustCompile(`[^=!<>]=[^=]`)
	wordOperator = regexp.MustCompile(`(?i)(?:^|\s)(?:and|or|not)\s`)
)

func syntaxError(condition string, issue *cel.Error) *Error {
	if utf8.RuneCountInString(condition) > maxLength {
		return &Error{fmt.Sprintf("it has more than %d characters", maxLength), "split it into several rules"}
	}
	cause, remedy := "it is not valid CEL", "correct its syntax, as in `value.end >= value.start`"
	lines, line := strings.Split(condition, "\n"), issue.Location.Line()
	if line >= 1 && line <= len(lines) {
		rest := []rune(lines[line-1])
		rest = rest[min(max(issue.Location.Column(), 0), len(rest)):]
		if len(rest) == 0 {
			cause += ", because it ends early"
		} else {
			cause += " at " + text.Quote(string(rest))
		}
	}
	switch {
	case strings.Contains(issue.Message, "reserved identifier"):
		remedy = "that word is reserved, so choose another name, or write a field as `value[\"name\"]`"
	case loneEquals.MatchString(condition):
		remedy = "compare with `==`"
	case wordOperator.MatchString(condition):
		remedy = "write `&&`, `||` and `!` for and, or and not"
	}
	return &Error{cause, remedy}
}

var (
	undeclaredName = regexp.MustCompile(`^undeclared reference to '([^']*)'`)
	noOverload     = regexp.MustCompile(`^found no matching overload for '([^']*)' applied to '(.*)'$`)
	// hyphenatedName matches a name that CEL reads as a subtraction.
	hyphenatedName = regexp.MustCompile(`\b(headers|value|key)((?:\.\w+)*)\.(\w+(?:-[A-Za-z]\w*)+)(?:$|[^.\w])`)
)

// firstCause returns the first message of the checker that is not the consequence of another.
func firstCause(issues []*cel.Error) string {
	first := slices.IndexFunc(issues, func(issue *cel.Error) bool { return !strings.Contains(issue.Message, "!error!") })
	return issues[max(first, 0)].Message
}

// typeError puts the checker's message into the words of contracts.
func (s *Set) typeError(condition, message string) *Error {
	name, call := undeclaredName.FindStringSubmatch(message), noOverload.FindStringSubmatch(message)
	hyphenated := hyphenatedName.FindStringSubmatch(condition)
	switch {
	case hyphenated != nil && (name != nil || s.types.unknown != nil):
		return &Error{"the hyphen in " + text.Quote(hyphenated[3]) + " is read as a minus sign",
			"write " + text.Quote(hyphenated[1]+hyphenated[2]+`["`+hyphenated[3]+`"]`)}
	case name != nil:
		return s.undeclared(name[1], strings.Contains(condition, name[1]+"("))
	case s.types.unknown != nil:
		return s.types.unknown
	case call == nil:
		return &Error{plainTypes(message), "check the types of the fields that it reads"}
	}
	given := plainTypes(strings.Replace(call[2], ".(", " with (", 1))
	remedy := "give it values of fitting types, or convert one with `string()`, `number()`, `timestamp()` or `date()`"
	switch {
	case strings.Contains(given, "object "):
		remedy = "read an object's fields by name, and test for one with `has()`"
	case !s.keyIsDeclared && keyVariable.MatchString(condition):
		remedy = "the key is a string unless the contract gives it another type, as in `key: integer`"
	}
	return &Error{describeFunction(call[1]) + " does not apply to " + given, remedy}
}

var keyVariable = regexp.MustCompile(`(?:^|[^.\w])key\b`)

func (s *Set) undeclared(name string, isCalled bool) *Error {
	switch {
	case name == "now" || name == "today":
		return &Error{"a rule cannot read the clock", "limit a record's age with `freshness.max_age`"}
	case isCalled:
		return &Error{"there is no function " + text.Quote(name), text.Suggest(name, functionNames)}
	case name == "value":
		return &Error{"it reads `value`, but the payload is opaque", "read only `key` and `headers`, or remove `format: opaque`"}
	case s.Value != nil && s.Value.typ.Fields[name] != nil:
		return &Error{text.Quote(name) + " is not a variable", "write " + text.Quote("value."+name)}
	}
	return &Error{text.Quote(name) + " is not a variable", variablesRemedy}
}

func describeFunction(function string) string {
	symbol, isOperator := operators.FindReverse(function)
	switch {
	case function == operators.Conditional:
		return "`? :`"
	case function == operators.Index:
		return "`[]`"
	case isOperator:
		return text.Quote(symbol)
	}
	return text.Quote(function + "()")
}

var (
	celTypeName = regexp.MustCompile(`(?:^|[ ('])(?:int|dyn|bool|google\.protobuf\.\w+)\b`)
	plainNames  = strings.NewReplacer("int", "number", "dyn", "any", "bool", "boolean",
		"google.protobuf.Timestamp", "timestamp", "google.protobuf.Duration", "duration")
)

// plainTypes replaces CEL's names of types with those of contracts.
func plainTypes(message string) string {
	return strings.ReplaceAll(celTypeName.ReplaceAllStringFunc(message, plainNames.Replace), "'", "`")
}
