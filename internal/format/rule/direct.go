package rule

import (
	"bytes"
	"cmp"
	"unicode/utf8"

	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/overloads"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
)

// evaluator computes one part of a rule from a Record's slots, without allocating. It must agree with cel-go. For
// anything unusual, such as an error or a number that is not short, it gives up with undecided.
type evaluator func(*Record) value

// directCompiler builds evaluators. Its methods return nil for an expression that needs cel-go.
type directCompiler struct {
	*checked
	// loops holds the loops around the expression, from the outermost.
	loops []directLoop
}

func compileDirect(c *checked) evaluator { return (&directCompiler{checked: c}).compile(c.tree.Expr()) }

// directForms holds the form of each kind of value that is evaluated directly.
var directForms = map[Kind]form{Boolean: boolean, Number: shortNumber, String: characters, Bytes: octets, Timestamp: instant, List: list}

func (c *directCompiler) compile(e ast.Expr) evaluator {
	if c.constant(e) != nil {
		return c.literal(c.constant(e))
	}
	switch e.Kind() {
	case ast.IdentKind, ast.SelectKind:
		at, found := c.locate(e)
		if found && directForms[at.place.Kind] != absent {
			return at.reader(directForms[at.place.Kind])
		}
	case ast.CallKind:
		return c.call(e, e.AsCall().FunctionName(), operands(e.AsCall()))
	case ast.ComprehensionKind:
		return c.quantifier(e.AsComprehension())
	default:
	}
	return nil
}

func (c *directCompiler) literal(constant ref.Val) evaluator {
	var v value
	switch constant := constant.(type) {
	case types.Bool:
		v = truth(bool(constant))
	case types.String:
		v = value{characters, int32(len(constant)), ^int64(len(c.set.literals))}
		c.set.literals = append(c.set.literals, constant...)
	case types.Timestamp:
		v = value{instant, int32(constant.Nanosecond()), constant.Unix()}
	default:
		n, isNumber := numberOf(constant)
		if !isNumber || n.fraction != nil {
			return nil
		}
		v = n.value()
	}
	return func(*Record) value { return v }
}

func (c *directCompiler) call(e ast.Expr, function string, args []ast.Expr) evaluator {
	switch function {
	case hasFunction:
		return c.presence(args[0])
	case "sum":
		return c.sum(args[0])
	case operators.In:
		return c.membership(args[0], args[1])
	}
	var in [3]evaluator
	for i, arg := range args {
		in[i] = c.compile(arg)
		if in[i] == nil {
			return nil
		}
	}
	switch function {
	case operators.LogicalAnd:
		return logical(in[0], in[1], truth(false))
	case operators.LogicalOr:
		return logical(in[0], in[1], truth(true))
	case operators.LogicalNot:
		return unary(in[0], boolean, func(_ *Record, v value) value { return truth(v.whole == 0) })
	case operators.Conditional:
		return conditional(in[0], in[1], in[2])
	case operators.Negate:
		return calculation(c.literal(types.IntZero), in[0], short.subtract)
	case overloads.Size:
		return sizeOf(in[0])
	case overloads.Matches:
		p := c.patterns[e.ID()]
		return unary(in[0], characters, func(r *Record, v value) value { return truth(r.matches(p, r.textOf(v))) })
	}
	kind := c.typeOf(args[0]).Kind()
	switch {
	case orders[function] != 0 && kind != types.ListKind:
		return comparison(in[0], in[1], orders[function])
	case calculations[function].short != nil && kind == numberType.Kind():
		return calculation(in[0], in[1], calculations[function].short)
	case textTests[function] != nil:
		return textTest(in[0], in[1], textTests[function])
	}
	return nil
}

func (c *directCompiler) presence(e ast.Expr) evaluator {
	at, found := c.locate(e)
	if !found {
		return nil
	}
	return func(r *Record) value {
		v := at.read(r)
		if v.form == unknown {
			return value{form: undecided}
		}
		return truth(v.form != absent)
	}
}

// membership compiles a search in a list of constants.
func (c *directCompiler) membership(sought, among ast.Expr) evaluator {
	operand := c.compile(sought)
	if operand == nil || among.Kind() != ast.ListKind {
		return nil
	}
	var choices []value
	for _, item := range among.AsList().Elements() {
		choice := c.compile(item)
		if choice == nil || c.constant(item) == nil {
			return nil
		}
		choices = append(choices, choice(nil))
	}
	return func(r *Record) value {
		v := operand(r)
		if v.form <= undecided {
			return v
		}
		for _, choice := range choices {
			order, ok := r.compare(v, choice)
			if !ok {
				return value{form: undecided}
			}
			if order == 0 {
				return truth(true)
			}
		}
		return truth(false)
	}
}

// logical evaluates && or ||. As in CEL, an operand that is decisive settles the result, even if the other is absent.
func logical(left, right evaluator, decisive value) evaluator {
	return func(r *Record) value {
		x := left(r)
		if x == decisive || x.form == undecided {
			return x
		}
		y := right(r)
		if y == decisive || y.form != boolean {
			return y
		}
		return x
	}
}

func conditional(condition, then, otherwise evaluator) evaluator {
	return func(r *Record) value {
		switch v := condition(r); {
		case v.form != boolean:
			return v
		case v.whole != 0:
			return then(r)
		}
		return otherwise(r)
	}
}

func unary(operand evaluator, wanted form, compute func(*Record, value) value) evaluator {
	return func(r *Record) value {
		v := operand(r)
		if v.form != wanted {
			return v
		}
		return compute(r, v)
	}
}

func sizeOf(operand evaluator) evaluator {
	return func(r *Record) value {
		v := operand(r)
		switch {
		case v.form <= undecided:
			return v
		case v.form == characters && r.spend(int64(v.small/bytesPerStep)):
			return short{units: int64(utf8.RuneCount(r.textOf(v)))}.value()
		}
		return short{units: int64(v.small)}.value()
	}
}

// order is a set of the three results of a comparison.
type order uint8

const (
	less order = 1 << iota
	equal
	greater
)

func (o order) includes(sign int) bool { return o>>uint(sign+1)&1 != 0 }

// ignoresDirection reports whether o stands for == or !=.
func (o order) ignoresDirection() bool { return o == equal || o == less|greater }

var orders = map[string]order{
	operators.Less: less, operators.LessEquals: less | equal, operators.Equals: equal,
	operators.NotEquals: less | greater, operators.GreaterEquals: greater | equal, operators.Greater: greater,
}

func comparison(left, right evaluator, wanted order) evaluator {
	return func(r *Record) value {
		x := left(r)
		if x.form <= undecided {
			return x
		}
		y := right(r)
		if y.form <= undecided {
			return y
		}
		if x.form == characters && y.form == characters && x.small != y.small && wanted.ignoresDirection() {
			return truth(wanted != equal)
		}
		sign, ok := r.compare(x, y)
		if !ok {
			return value{form: undecided}
		}
		return truth(wanted.includes(sign))
	}
}

func (r *Record) compare(x, y value) (sign int, ok bool) {
	switch {
	case x.form != y.form || x.form == list:
		return 0, false
	case x.form == shortNumber:
		return x.short().compare(y.short())
	case x.form == characters || x.form == octets:
		if !r.spend(int64(min(x.small, y.small) / bytesPerStep)) {
			return 0, false
		}
		return bytes.Compare(r.textOf(x), r.textOf(y)), true
	case x.whole != y.whole:
		return cmp.Compare(x.whole, y.whole), true
	}
	return cmp.Compare(x.small, y.small), true
}

func calculation(left, right evaluator, compute func(x, y short) (short, bool)) evaluator {
	return func(r *Record) value {
		x := left(r)
		if x.form != shortNumber {
			return x
		}
		y := right(r)
		if y.form != shortNumber {
			return y
		}
		result, ok := compute(x.short(), y.short())
		if !ok {
			return value{form: undecided}
		}
		return result.value()
	}
}

var textTests = map[string]func(text, part []byte) bool{
	overloads.StartsWith: bytes.HasPrefix, overloads.EndsWith: bytes.HasSuffix, overloads.Contains: bytes.Contains,
}

func textTest(left, right evaluator, test func(text, part []byte) bool) evaluator {
	return func(r *Record) value {
		x := left(r)
		if x.form != characters {
			return x
		}
		y := right(r)
		if y.form != characters {
			return y
		}
		return truth(r.spend(int64(x.small/bytesPerStep)) && test(r.textOf(x), r.textOf(y)))
	}
}

// matches reports false without trying if the budget does not cover the worst case.
func (r *Record) matches(p *pattern, text []byte) bool {
	return r.spend(int64(len(text)+1)*int64(p.instructions)/bytesPerStep) && p.Match(text)
}
