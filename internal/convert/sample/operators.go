package sample

import (
	"math/big"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"cel.dev/cel-go/common/operators"
)

// unary applies an operator or a function to a known value. It returns nil if the solver cannot tell the result.
func unary(function string, x *node) *node {
	switch {
	case function == operators.LogicalNot && x.kind == boolean:
		return truthOf(!x.truth)
	case function == "size" && (x.kind == array || x.kind == object):
		return numberOf(whole(int64(len(x.children))))
	case function == "sum" && x.kind == array && !slices.ContainsFunc(x.children, func(term *node) bool { return !term.isNumber() }):
		total := whole(0)
		for _, term := range x.children {
			total = sum(total, term.number)
		}
		return numberOf(total)
	case x.isText():
		return ofText(function, x.text)
	case !x.isNumber():
	case function == operators.Negate:
		return numberOf(new(big.Rat).Neg(x.number))
	case function == "abs":
		return numberOf(new(big.Rat).Abs(x.number))
	case function == "number" || function == "timestamp":
		return x
	case function == "int":
		return numberOf(truncated(x.number))
	case function == "date":
		return numberOf(product(new(big.Rat).SetInt(floor(quotient(x.number, whole(secondsPerDay)))), whole(secondsPerDay)))
	case function == "string" && x.kind == numeric:
		return textOf(decimalText(x.number))
	}
	return nil
}

func truncated(x *big.Rat) *big.Rat { return new(big.Rat).SetInt(new(big.Int).Quo(x.Num(), x.Denom())) }

func ofText(function, text string) *node {
	layout := time.RFC3339
	if function == "date" {
		layout = time.DateOnly
	}
	length, durationErr := time.ParseDuration(text)
	moment, timeErr := time.Parse(layout, text)
	switch {
	case function == "size":
		return numberOf(whole(int64(utf8.RuneCountInString(text))))
	case function == "string":
		return textOf(text)
	case function == "lowerAscii":
		return textOf(strings.ToLower(text))
	case function == "upperAscii":
		return textOf(strings.ToUpper(text))
	case function == "trim":
		return textOf(strings.TrimSpace(text))
	case function == "duration" && durationErr == nil:
		return numberOf(big.NewRat(int64(length), int64(time.Second)))
	case (function == "timestamp" || function == "date") && timeErr == nil:
		return numberOf(secondsOf(moment))
	}
	return nil
}

// orders holds, for each comparison, whether it is true if the left side is less, equal or greater.
var orders = map[string][3]bool{
	operators.Less: {true, false, false}, operators.LessEquals: {true, true, false}, operators.Equals: {false, true, false},
	operators.NotEquals: {true, false, true}, operators.GreaterEquals: {false, true, true}, operators.Greater: {false, false, true},
}

// compare returns -1, 0 or 1. The literal null equals any missing value.
func compare(x, y *node) (order int, known bool) {
	switch {
	case x == nil || y == nil:
		return 0, false
	case x.isNumber() && y.isNumber():
		return x.number.Cmp(y.number), true
	case x.isText() && y.isText():
		return strings.Compare(x.text, y.text), true
	case x.kind == boolean && y.kind == boolean && x.truth == y.truth, x.isMissing() && y.isMissing() && (!x.inDraft() || !y.inDraft()):
		return 0, true
	}
	return 1, x.kind == boolean && y.kind == boolean || isNullLiteral(x) || isNullLiteral(y)
}

func isNullLiteral(n *node) bool { return n != nil && n.kind == null && !n.inDraft() }

var (
	textTests  = map[string]func(text, part string) bool{"startsWith": strings.HasPrefix, "endsWith": strings.HasSuffix, "contains": strings.Contains}
	arithmetic = map[string]func(x, y *big.Rat) *big.Rat{operators.Add: sum, operators.Subtract: difference, operators.Multiply: product}
)

func (s *solver) binary(function string, x, y *node) *node {
	outcomes, isComparison := orders[function]
	order, isOrdered := compare(x, y)
	texts, numbers := x.isText() && y.isText(), x.isNumber() && y.isNumber()
	switch {
	case isComparison && isOrdered:
		return truthOf(outcomes[order+1])
	case function == operators.In && y.kind == object:
		entry := s.lookUp(y, x)
		return truthOf(entry != nil && !entry.isMissing())
	case function == operators.In && y.kind == array && !x.isMissing():
		return truthOf(slices.ContainsFunc(y.children, func(item *node) bool {
			order, known := compare(x, item)
			return known && order == 0
		}))
	case texts && textTests[function] != nil:
		return truthOf(textTests[function](x.text, y.text))
	case texts && function == "matches":
		return truthOf(s.pattern(y.text).matches(x.text))
	case texts && function == operators.Add:
		return textOf(x.text + y.text)
	case !numbers:
	case arithmetic[function] != nil:
		return numberOf(arithmetic[function](x.number, y.number))
	case function == "round" && y.number.IsInt() && closed(whole(0), whole(400)).holds(y.number):
		return numberOf(exact(x.number.FloatString(int(y.number.Num().Int64()))))
	case y.number.Sign() == 0:
	case function == operators.Divide:
		return numberOf(quotient(x.number, y.number))
	case function == operators.Modulo:
		return numberOf(difference(x.number, product(truncated(quotient(x.number, y.number)), y.number)))
	}
	return nil
}
