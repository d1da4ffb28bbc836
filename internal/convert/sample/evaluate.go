package sample

import (
	"errors"
	"math/big"
	"slices"
	"strconv"

	"cel.dev/cel-go/common"
	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/parser"
)

// The solver evaluates the usual parts of CEL on a draft, to see what must change. It need not know all of the language,
// because the validator decides. A result is a node, which is the draft's own if the expression names one, or nil if it is not known.

// parseRule parses a condition without macros, so that `all` and `map` stay plain calls.
func parseRule(condition string) (ast.Expr, error) {
	p, err := parser.NewParser()
	if err != nil {
		return nil, err
	}
	tree, problems := p.Parse(common.NewTextSource(condition))
	if len(problems.GetErrors()) > 0 {
		return nil, errors.New(problems.GetErrors()[0].Message)
	}
	return tree.Expr(), nil
}

// maxSolverSteps bounds one pass over the rules, in which loops may nest.
const maxSolverSteps = 100_000

type solver struct {
	*draft
	variables map[string]*node
	steps     int
	// read holds the draft's values that have been evaluated, and changed says that one has been adjusted.
	read    []*node
	changed bool
}

func (d *draft) newSolver() *solver {
	return &solver{draft: d, variables: map[string]*node{"value": d.row, "key": d.key, "headers": d.headers}}
}

func truthOf(truth bool) *node       { return &node{kind: boolean, truth: truth} }
func numberOf(number *big.Rat) *node { return &node{kind: numeric, number: number} }
func textOf(text string) *node       { return &node{kind: characters, text: text} }

// is reports whether n is known to be the boolean truth.
func (n *node) is(truth bool) bool { return n != nil && n.kind == boolean && n.truth == truth }

// inDraft reports whether n is a value of the record, and not a literal or a result.
func (n *node) inDraft() bool { return n != nil && n.field != nil }

// operands returns a call's arguments, after its target if it has one.
func operands(e ast.Expr) []ast.Expr {
	call := e.AsCall()
	if call.IsMemberFunction() {
		return append([]ast.Expr{call.Target()}, call.Args()...)
	}
	return call.Args()
}

func (s *solver) evaluate(e ast.Expr) (result *node) {
	s.steps++
	s.work++
	switch {
	case s.steps > maxSolverSteps:
	case e.Kind() == ast.LiteralKind:
		result = literal(e)
	case e.Kind() == ast.IdentKind:
		result = s.variables[e.AsIdent()]
	case e.Kind() == ast.SelectKind:
		result = s.lookUp(s.evaluate(e.AsSelect().Operand()), textOf(e.AsSelect().FieldName()))
	case e.Kind() == ast.ListKind:
		result = &node{kind: array}
		for _, item := range e.AsList().Elements() {
			result.children = append(result.children, s.evaluate(item))
		}
	case e.Kind() == ast.CallKind:
		result = s.call(e.AsCall().FunctionName(), operands(e))
	}
	if result.inDraft() && !slices.Contains(s.read[max(0, len(s.read)-100):], result) {
		s.read = append(s.read, result)
	}
	return result
}

func literal(e ast.Expr) *node {
	switch value := e.AsLiteral().(type) {
	case types.Bool:
		return truthOf(bool(value))
	case types.String:
		return textOf(string(value))
	case types.Int:
		return numberOf(whole(int64(value)))
	case types.Double:
		return numberOf(exact(strconv.FormatFloat(float64(value), 'g', -1, 64)))
	case types.Null:
		return &node{kind: null}
	}
	return nil
}

// lookUp returns an item or a member. A key that a map or the headers lack is added as an absent value, which can then be set.
func (s *solver) lookUp(container, key *node) *node {
	switch {
	case container == nil || container.isMissing():
		return container
	case container.kind == array && key.isNumber() && closed(whole(0), whole(int64(len(container.children)-1))).holds(key.number):
		return container.children[floor(key.number).Int64()]
	case container.kind != object || !key.isText():
		return nil
	case container.member(key.text) != nil:
		return container.member(key.text)
	case container == s.headers:
		return container.addMember(key.text, shape{field: optionalText})
	case container.rules.Values == nil:
		return nil
	}
	entry := container.addEntry(key.text, shape{field: container.rules.Values})
	if container.branch != nil {
		entry.typ = container.branch.Elem
		s.fill(entry) // An Avro or Protobuf map has no absent entries.
	}
	return entry
}

// each calls visit for the elements of a loop such as list.all(x, ...), with the loop's variable set.
func (s *solver) each(args []ast.Expr, visit func(element *node)) (known bool) {
	list, name := s.evaluate(args[0]), args[1].AsIdent()
	if list == nil || list.kind != array {
		return false
	}
	defer func(outer *node) { s.variables[name] = outer }(s.variables[name])
	for _, element := range list.children {
		s.variables[name] = element
		visit(element)
	}
	return true
}

func (s *solver) loop(function string, args []ast.Expr) *node {
	kept, elements, known := &node{kind: array}, 0, true
	isList := s.each(args, func(element *node) {
		elements++
		if function != "map" || len(args) == 4 {
			test := s.evaluate(args[2])
			known = known && test != nil
			if !test.is(true) {
				return
			}
		}
		if function == "map" {
			element = s.evaluate(args[len(args)-1])
		}
		kept.children = append(kept.children, element)
	})
	switch {
	case !isList || !known:
		return nil
	case function == "all":
		return truthOf(len(kept.children) == elements)
	case function == "exists":
		return truthOf(len(kept.children) > 0)
	case function == "exists_one":
		return truthOf(len(kept.children) == 1)
	}
	return kept
}

var loops = []string{"all", "exists", "exists_one", "map", "filter"}

func (s *solver) call(function string, args []ast.Expr) *node {
	if len(args) >= 3 && slices.Contains(loops, function) {
		return s.loop(function, args)
	}
	var in [3]*node
	for i, arg := range args[:min(len(args), len(in))] {
		in[i] = s.evaluate(arg)
	}
	x, y := in[0], in[1]
	switch function {
	case operators.LogicalAnd, operators.LogicalOr:
		decisive := function == operators.LogicalOr
		if x.is(decisive) || y.is(!decisive) {
			return x
		}
		if y.is(decisive) {
			return y
		}
		return nil
	case operators.Conditional:
		if x.is(true) {
			return y
		}
		if x.is(false) {
			return in[2]
		}
		return nil
	case operators.Index:
		return s.lookUp(x, y)
	}
	switch {
	case x == nil || len(args) > 1 && y == nil:
		return nil
	case function == "has":
		return truthOf(!x.isMissing())
	case len(args) == 1:
		return unary(function, x)
	}
	return s.binary(function, x, y)
}
