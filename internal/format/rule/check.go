package rule

import (
	"fmt"
	"maps"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"time"

	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/overloads"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"

	"contractgateway/internal/base/text"
)

// checked is a rule that has been parsed and checked. Its maps are keyed by the ids of the tree's expressions.
type checked struct {
	set    *Set
	source []rune
	tree   *ast.AST
	// constants holds the values of the exact literals, and of the calls whose arguments are all constant.
	constants map[int64]ref.Val
	// places holds what each variable and each field of an object stands for.
	places   map[int64]*Place
	patterns map[int64]*pattern

	// locals holds the variables of the loops around the expression that is being inspected.
	locals     []string
	reads      map[string]bool
	readsParts bool
	warnings   []string
	refusal    *Error
	// patternParts adds up the sizes of the patterns.
	patternParts int
}

// pattern is the compiled argument of matches. The time that a match can take grows with instructions.
type pattern struct {
	*regexp.Regexp
	instructions int
}

func (s *Set) check(condition string) (*checked, error) {
	parsed, issues := s.env.Parse(condition)
	if issues.Err() != nil {
		return nil, syntaxError(condition, issues.Errors()[0])
	}
	c := &checked{
		set: s, source: []rune(condition), tree: parsed.NativeRep(), reads: map[string]bool{},
		constants: map[int64]ref.Val{}, places: map[int64]*Place{}, patterns: map[int64]*pattern{},
	}
	ast.PostOrderVisit(c.tree.Expr(), ast.NewExprVisitor(c.normalize))
	c.nesting(c.tree.Expr())
	if c.refusal != nil {
		return nil, c.refusal
	}
	s.types.unknown = nil
	typed, issues := s.env.Check(parsed)
	if issues.Err() != nil {
		return nil, s.typeError(condition, firstCause(issues.Errors()))
	}
	c.tree = typed.NativeRep()
	c.inspect(c.tree.Expr(), needValue)
	result := c.typeOf(c.tree.Expr())
	if result.Kind() != types.BoolKind {
		c.refuse("its result is "+plainTypes(result.String())+", not true or false", "compare it with something, as in `value.total > 0`")
	}
	if c.refusal != nil {
		return nil, c.refusal
	}
	return c, nil
}

// refuse keeps the first reason why the rule cannot be enforced.
func (c *checked) refuse(cause, remedy string) {
	if c.refusal == nil {
		c.refusal = &Error{cause, remedy}
	}
}

func (c *checked) typeOf(e ast.Expr) *types.Type { return c.tree.GetType(e.ID()) }

func (c *checked) paths() []string { return slices.Sorted(maps.Keys(c.reads)) }

// constant returns the value of e if it is the same for every record, and otherwise nil.
func (c *checked) constant(e ast.Expr) ref.Val {
	if c.constants[e.ID()] == nil && e.Kind() == ast.LiteralKind {
		return e.AsLiteral()
	}
	return c.constants[e.ID()]
}

// inspect notes what e reads, and refuses what CEL allows but a rule cannot do. n is how much must be known of e's value.
func (c *checked) inspect(e ast.Expr, n need) {
	switch e.Kind() {
	case ast.LiteralKind:
		if isNull(e) {
			c.refuse("`null` can only follow `==` or `!=`", "test for a value with `has()`")
		}
	case ast.IdentKind:
		c.inspectVariable(e, n)
	case ast.SelectKind:
		operand := e.AsSelect().Operand()
		object := c.set.types.objects[c.typeOf(operand).TypeName()]
		if object == nil {
			c.inspectContainer(operand)
			return
		}
		c.inspect(operand, needNothing)
		c.read(e, object.Field(e.AsSelect().FieldName()), n)
	case ast.CallKind:
		c.inspectCall(e, e.AsCall().FunctionName(), operands(e.AsCall()))
	case ast.ListKind:
		for _, item := range e.AsList().Elements() {
			c.inspect(item, needValue)
		}
	case ast.MapKind:
		c.inspectMap(e.AsMap())
	default:
		c.inspectLoop(e.AsComprehension())
	}
}

func (c *checked) inspectVariable(e ast.Expr, n need) {
	if slices.Contains(c.locals, e.AsIdent()) {
		return
	}
	name := strings.TrimPrefix(e.AsIdent(), ".")
	variable := map[string]*Place{"value": c.set.Value, "key": c.set.Key, "headers": c.set.Headers}[name]
	switch {
	case variable == nil:
		c.refuse(text.Quote(name)+" is not a variable", variablesRemedy)
	case variable == c.set.Headers && n != needNothing:
		c.refuse("`headers` cannot be read as a whole", "name one header, as in `headers[\"x-id\"]`")
	default:
		c.read(e, variable, n)
	}
}

func (c *checked) read(e ast.Expr, p *Place, n need) {
	c.places[e.ID()] = p
	if n == needNothing {
		return
	}
	p.require(n)
	c.readsParts = c.readsParts || p.variable() != c.set.Value
	c.reads[p.path] = true
	for ; n == needValue && p.element != nil && p.element.Kind != Object; p = p.element {
		c.reads[p.element.path] = true
	}
}

// inspectContainer inspects an expression whose elements a rule reads.
func (c *checked) inspectContainer(e ast.Expr) {
	c.inspect(e, needValue)
	if c.typeOf(e).Kind() == types.DynKind {
		c.refuse("it looks inside "+c.describe(e)+", whose type is not declared", "declare it with `fields`, `items` or `values`")
	}
}

func (c *checked) describe(e ast.Expr) string {
	if c.places[e.ID()] == nil {
		return "a value"
	}
	return text.Quote(c.places[e.ID()].source)
}

func (c *checked) inspectMap(m ast.MapExpr) {
	for _, entry := range m.Entries() {
		switch c.constant(entry.AsMapEntry().Key()).(type) {
		case types.String, types.Int, types.Bool:
		default:
			c.refuseKey()
		}
		c.inspect(entry.AsMapEntry().Value(), needValue)
	}
}

func (c *checked) refuseKey() {
	c.refuse("a key of a map is not a literal", "write a string, a whole number, `true` or `false`")
}

func (c *checked) inspectLoop(loop ast.ComprehensionExpr) {
	c.inspectContainer(loop.IterRange())
	outer := len(c.locals)
	c.locals = append(c.locals, loop.IterVar(), loop.AccuVar())
	c.inspect(loop.LoopStep(), needValue)
	c.locals = c.locals[:outer]
}

func (c *checked) inspectCall(e ast.Expr, function string, args []ast.Expr) {
	if function == hasFunction {
		c.inspectPresence(args[0])
		return
	}
	for i, arg := range args {
		if function == operators.Index && i == 0 || function == operators.In && i == 1 {
			c.inspectContainer(arg)
		} else {
			c.inspect(arg, needValue)
		}
	}
	switch {
	case function == operators.Equals, function == operators.NotEquals, function == operators.In:
		c.inspectEquality(args[0], args[1])
	case function == overloads.Matches:
		c.compilePattern(e, args[1])
	case takesZone(function, args):
		name, _ := stringLiteral(args[1])
		if !isZone(name) {
			c.refuse("the zone of "+text.Quote(function+"()")+" is not a known one", "write it in quotes, as in \"Europe/Berlin\" or \"+02:00\"")
		}
	}
	c.fold(e, function, args)
}

func (c *checked) inspectPresence(e ast.Expr) {
	if e.Kind() != ast.IdentKind && e.Kind() != ast.SelectKind && e.AsCall().FunctionName() != operators.Index {
		c.refuse("only a field, the key or a header can be tested for a value", "write `has(value.reason)` or `has(headers[\"x-id\"])`")
	}
	c.inspect(e, needPresence)
	p := c.places[e.ID()]
	if p != nil && !p.mayBeMissing() {
		c.warnings = append(c.warnings, "tests for "+c.describe(e)+", which a good record always has; make it nullable, "+
			"or in Protobuf make it `optional` or give it `null_values` and `max_null`")
	}
}

func (c *checked) inspectEquality(left, right ast.Expr) {
	isObject := func(t *types.Type) bool { return t.Kind() == types.StructKind }
	if holds(c.typeOf(left), isObject) || holds(c.typeOf(right), isObject) {
		c.refuse("it compares whole objects", "compare their fields")
	}
	if c.places[left.ID()] == nil {
		left, right = right, left
	}
	p := c.places[left.ID()]
	if p == nil {
		return
	}
	for _, e := range append([]ast.Expr{right}, right.AsList().Elements()...) {
		literal, isString := stringLiteral(e)
		switch {
		case !isString:
		case slices.Contains(p.typ.NullValues, literal):
			c.warnings = append(c.warnings, "compares "+c.describe(left)+" with one of its null_values, which a rule never sees; test for a value with `has()`")
		case p.typ.Enum != nil && !slices.Contains(p.typ.Enum, literal):
			c.warnings = append(c.warnings, "compares "+c.describe(left)+" with "+text.Quote(literal)+", which is not in its enum; "+text.Suggest(literal, p.typ.Enum))
		}
	}
}

// holds reports whether t, or a type of its elements, matches.
func holds(t *types.Type, matches func(*types.Type) bool) bool {
	return matches(t) || slices.ContainsFunc(t.Parameters(), func(inner *types.Type) bool { return holds(inner, matches) })
}

func (c *checked) compilePattern(call, argument ast.Expr) {
	source, isLiteral := stringLiteral(argument)
	if !isLiteral {
		c.refuse("the pattern of `matches()` is not a literal", "write it in quotes")
		return
	}
	tree, err := syntax.Parse(source, syntax.Perl)
	if err != nil {
		c.refuse("the pattern "+text.Quote(source)+" is not valid", "write it in RE2 syntax, which has no lookaround or backreferences")
		return
	}
	c.patternParts += partsOf(tree)
	if c.patternParts > maxPatternParts {
		c.refuse(fmt.Sprintf("its patterns have more than %d parts once their repeats are written out", maxPatternParts), "use smaller counts, and bound a length with `size()`")
		return
	}
	// Neither step can fail for a pattern that parses.
	program, _ := syntax.Compile(tree.Simplify())
	c.patterns[call.ID()] = &pattern{regexp.MustCompile(source), len(program.Inst)}
}

// maxPatternParts limits the memory of one rule's compiled patterns, in which each counted repeat is written out.
const maxPatternParts = 5000

func partsOf(tree *syntax.Regexp) int {
	parts := 1
	if tree.Op == syntax.OpLiteral {
		parts = len(tree.Rune)
	}
	for _, sub := range tree.Sub {
		parts += partsOf(sub)
	}
	if tree.Op == syntax.OpRepeat {
		parts *= max(tree.Min, tree.Max, 1)
	}
	return parts
}

// takesZone reports whether a call reads a part of a timestamp in a time zone, as getHours("Europe/Berlin") does.
func takesZone(function string, args []ast.Expr) bool {
	return strings.HasPrefix(function, "get") && len(args) == 2
}

func isZone(name string) bool {
	_, err := time.Parse("-07:00", name)
	if err != nil {
		_, err = time.LoadLocation(name)
	}
	// "Local" and "localtime" would depend on the gateway's host.
	return err == nil && name != "" && name != "Local" && name != "localtime"
}

// fold evaluates a call whose arguments are all constant, so that a mistake in it is found at load.
func (c *checked) fold(e ast.Expr, function string, args []ast.Expr) {
	if c.refusal != nil || slices.ContainsFunc(args, func(arg ast.Expr) bool { return c.constant(arg) == nil }) {
		return
	}
	program, err := compileGeneral(c, e)
	if err == nil {
		c.constants[e.ID()], _, err = program.Eval(activation{record: &Record{steps: baseSteps}})
	}
	if err == nil {
		return
	}
	remedy := constantRemedies[function]
	if remedy == "" {
		remedy = "correct its arguments"
	}
	c.refuse(describeFunction(function)+" fails on every record", remedy)
}
