package rule

import (
	"fmt"
	"math"
	"math/big"
	"regexp"

	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"

	"contractgateway/internal/base/text"
)

var factory = ast.NewExprFactory()

// normalize rewrites one part of a parsed rule into the form that the checker accepts. The parts below it come first.
func (c *checked) normalize(e ast.Expr) {
	switch e.Kind() {
	case ast.LiteralKind:
		c.normalizeNumber(e)
	case ast.CallKind:
		c.normalizeCall(e, e.AsCall().FunctionName(), e.AsCall().Args())
	case ast.StructKind:
		c.refuse("a rule cannot build an object", "compare the fields one by one")
	default:
	}
}

var decimalLiteral = regexp.MustCompile(`\d*\.?\d+(?:[eE][+-]?(\d+))?`)

// normalizeNumber gives a literal the type of all numbers. The parser has rounded a literal with a fraction, so
// its digits are read again from the rule's text.
func (c *checked) normalizeNumber(e ast.Expr) {
	exact := new(big.Rat)
	switch literal := e.AsLiteral().(type) {
	case types.Uint:
		exact.SetUint64(uint64(literal))
	case types.Double:
		position, _ := c.tree.SourceInfo().GetOffsetRange(e.ID())
		written := decimalLiteral.FindStringSubmatch(string(c.source[position.Start:]))
		if written == nil || len(written[1]) > 3 {
			c.refuse("a number's exponent is too long", "write it with at most three digits")
			return
		}
		exact.SetString(written[0])
		if math.Signbit(float64(literal)) {
			exact.Neg(exact)
		}
	default:
		return
	}
	c.constants[e.ID()] = fromFraction(exact).val()
	if types.IsError(c.constants[e.ID()]) {
		c.refuse("a number has too many digits", "write a shorter one")
	}
	e.SetKindCase(factory.NewLiteral(e.ID(), types.IntZero))
}

func (c *checked) normalizeCall(e ast.Expr, function string, args []ast.Expr) {
	switch function {
	case "double", "uint":
		c.refuse(text.Quote(function+"()")+" is not available, because all numbers have one exact type", "remove it, or use `number()` to read a string")
	case "dyn", "type":
		c.refuse(text.Quote(function+"()")+" is not available, because the contract gives each field its type", "remove it")
	case operators.Index:
		name, isName := stringLiteral(args[1])
		if isName {
			e.SetKindCase(factory.NewSelect(e.ID(), args[0], name))
		}
	case operators.In:
		name, isName := stringLiteral(args[0])
		if isName && args[1].AsIdent() == "headers" {
			e.SetKindCase(factory.NewCall(e.ID(), hasFunction, factory.NewSelect(args[0].ID(), args[1], name)))
		}
	case operators.Equals, operators.NotEquals:
		tested, null := args[0], args[1]
		if isNull(tested) {
			tested, null = null, tested
		}
		switch {
		case !isNull(null):
		case function == operators.NotEquals:
			e.SetKindCase(factory.NewCall(e.ID(), hasFunction, tested))
		default:
			e.SetKindCase(factory.NewCall(e.ID(), operators.LogicalNot, factory.NewCall(null.ID(), hasFunction, tested)))
		}
	}
}

// maxNesting is how deeply a rule may nest the lists and maps that it builds.
const maxNesting = 8

// nesting returns how many levels of lists and maps e can build, and refuses too many. It must run before CEL's
// checker, which can take hours over a deep type, or over one that doubles because a map's key is not a literal.
func (c *checked) nesting(e ast.Expr) (levels int) {
	deepest := func(parts []ast.Expr) (most int) {
		for _, part := range parts {
			most = max(most, c.nesting(part))
		}
		return most
	}
	switch e.Kind() {
	case ast.SelectKind:
		levels = c.nesting(e.AsSelect().Operand())
	case ast.CallKind:
		levels = deepest(operands(e.AsCall()))
	case ast.ListKind:
		levels = 1 + deepest(e.AsList().Elements())
	case ast.MapKind:
		for _, entry := range e.AsMap().Entries() {
			if entry.AsMapEntry().Key().Kind() != ast.LiteralKind {
				c.refuseKey()
			}
			levels = max(levels, c.nesting(entry.AsMapEntry().Value()))
		}
		levels++
	case ast.ComprehensionKind:
		// The loop's variable holds an element, and each step may build around it.
		levels = max(c.nesting(e.AsComprehension().IterRange())-1, 0) + c.nesting(e.AsComprehension().LoopStep())
	default:
	}
	if levels > maxNesting {
		c.refuse(fmt.Sprintf("it builds lists or maps more than %d levels deep", maxNesting), "split it into several rules")
	}
	return levels
}

func isNull(e ast.Expr) bool { return e.Kind() == ast.LiteralKind && e.AsLiteral() == types.NullValue }

func stringLiteral(e ast.Expr) (string, bool) {
	literal, isString := e.AsLiteral().(types.String)
	return string(literal), isString
}

// operands returns a call's arguments, after its target if it has one.
func operands(call ast.CallExpr) []ast.Expr {
	if call.IsMemberFunction() {
		return append([]ast.Expr{call.Target()}, call.Args()...)
	}
	return call.Args()
}

// size counts the parts of an expression.
func size(e ast.Expr) (parts int64) {
	ast.PostOrderVisit(e, ast.NewExprVisitor(func(ast.Expr) { parts++ }))
	return parts
}
