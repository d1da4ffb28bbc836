package sample

import (
	"encoding/json"
	"slices"

	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"

	"contractgateway/contract"
	"contractgateway/internal/base/text"
)

// opposites maps each comparison to the one that is true whenever it is false.
var opposites = map[string]string{
	operators.Less: operators.GreaterEquals, operators.GreaterEquals: operators.Less,
	operators.Greater: operators.LessEquals, operators.LessEquals: operators.Greater,
	operators.Equals: operators.NotEquals, operators.NotEquals: operators.Equals,
}

// solve adjusts the draft so that a condition is likely to be want. Where there are several ways, it takes one at random.
func (s *solver) solve(e ast.Expr, want bool) {
	result := s.evaluate(e)
	if result.is(want) || s.steps > maxSolverSteps {
		return
	}
	if result.inDraft() && result.kind == boolean && e.Kind() != ast.CallKind {
		s.assign(result, truthOf(want))
	}
	if e.Kind() != ast.CallKind {
		return
	}
	function, args := e.AsCall().FunctionName(), operands(e)
	switch {
	case function == operators.LogicalNot:
		s.solve(args[0], !want)
	case function == operators.LogicalAnd && want, function == operators.LogicalOr && !want:
		s.solve(args[0], want)
		s.solve(args[1], want)
	case function == operators.LogicalAnd, function == operators.LogicalOr:
		// The last operand is usually what a rule asks for, and the others say when.
		if s.chance(0.8) {
			args = args[1:]
		}
		s.solve(args[0], want)
	case function == operators.Conditional:
		s.solveConditional(args, want)
	case function == "has":
		s.solvePresence(args[0], want)
	case opposites[function] != "" && want:
		s.solveComparison(function, args[0], args[1])
	case opposites[function] != "":
		s.solveComparison(opposites[function], args[0], args[1])
	case function == operators.In:
		s.solveMembership(args[0], args[1], want)
	case len(args) == 3 && slices.Contains(loops, function):
		s.solveLoop(args, (function == "all") == want, want)
	case len(args) == 2:
		s.solveText(function, s.evaluate(args[0]), s.evaluate(args[1]), want)
	}
}

func (s *solver) solveConditional(args []ast.Expr, want bool) {
	holds := s.evaluate(args[0]).is(true)
	if s.varied && s.chance(0.3) {
		holds = !holds
		s.solve(args[0], holds)
	}
	if holds {
		s.solve(args[1], want)
	} else {
		s.solve(args[2], want)
	}
}

func (s *solver) solvePresence(e ast.Expr, present bool) {
	// A missing parent stands in for its fields, so each round fills one more level.
	for range maxDepth {
		n := s.evaluate(e)
		if !n.inDraft() || n.isMissing() != present {
			return
		}
		s.changed = true
		if !present {
			n.clear()
			return
		}
		s.fill(n)
	}
}

// solveLoop solves a loop's condition for every element, or else for one of them.
func (s *solver) solveLoop(args []ast.Expr, every, want bool) {
	list := s.evaluate(args[0])
	if !every && list.inDraft() && list.kind == array && len(list.children) == 0 {
		s.fillSized(list, &interval{low: bound{value: whole(1)}})
	}
	if list == nil || len(list.children) == 0 {
		return
	}
	chosen := pick(s.drawer, list.children)
	s.each(args, func(element *node) {
		if every || element == chosen {
			s.solve(args[2], want)
		}
	})
}

func (s *solver) solveMembership(sought, among ast.Expr, want bool) {
	x, container := s.evaluate(sought), s.evaluate(among)
	switch {
	case container == nil || x == nil:
	case container.kind == object:
		entry := s.lookUp(container, x)
		if entry != nil && want {
			s.fill(entry)
		} else if entry != nil {
			entry.clear()
		}
		s.changed = true
	case !want:
		s.drawAgain(x)
	case len(container.children) > 0:
		item := pick(s.drawer, container.children)
		if !s.assign(x, item) {
			s.assign(item, x)
		}
	}
}

func (s *solver) solveText(function string, x, y *node, want bool) {
	switch {
	case !x.isText() || !y.isText():
	case !want:
		s.drawAgain(x)
	case function == "startsWith":
		s.assign(x, textOf(y.text+x.text))
	case function == "endsWith", function == "contains":
		s.assign(x, textOf(x.text+y.text))
	case function == "matches" && x.inDraft():
		f := *x.rules
		f.Pattern = y.text
		s.assign(x, textOf(s.text(x.name, &f)))
	}
}

func (s *solver) drawAgain(n *node) bool {
	if !n.inDraft() || n.isMissing() || len(n.rules.Enum) == 1 {
		return false
	}
	s.fill(n)
	s.changed = true
	return true
}

// assign gives one of the draft's values the value of another node, unless its type or its enum is in the way.
func (s *solver) assign(n, value *node) bool {
	if !n.inDraft() || value == nil || value.isMissing() {
		return false
	}
	if n.isMissing() {
		// A rule does not apply to a missing field, but it is only useful with the key and the headers that it reads.
		if n.field != optionalText {
			return false
		}
		s.fill(n)
	}
	listed := func(choice json.RawMessage) bool { return string(choice) == string(text.JSON(value.text)) }
	switch {
	case n.isNumber() && value.isNumber():
		return s.set(n, closed(value.number, value.number))
	case n.kind == boolean && value.kind == boolean && len(n.rules.Enum) != 1:
		n.truth = value.truth
	case n.isText() && value.isText() && (n.rules.Enum == nil || slices.ContainsFunc(n.rules.Enum, listed)) && fitsType(n.rules, value):
		n.text = value.text
	default:
		return false
	}
	s.changed = true
	return true
}

// fitsType reports false if f needs a UUID, a format or a pattern that another of the draft's values was not drawn for.
func fitsType(f *contract.Field, value *node) bool {
	if !value.inDraft() {
		return true
	}
	isFree := func(f *contract.Field) bool {
		return f.Types != contract.TypeUUID && f.Pattern == "" && f.StringFormat == ""
	}
	return isFree(f) || !isFree(value.rules) || value.rules.Enum != nil
}

func (s *solver) set(n *node, wanted interval) bool {
	isSet := s.setNumber(n, wanted)
	s.changed = s.changed || isSet
	return isSet
}

func (s *solver) solveComparison(function string, left, right ast.Expr) {
	x, y := s.evaluate(left), s.evaluate(right)
	outcomes := orders[function]
	// The side that names one value is the easier to adjust.
	if x.inDraft() == y.inDraft() && s.chance(0.5) || x.inDraft() != y.inDraft() && y.inDraft() != (s.varied && s.chance(0.2)) {
		left, right, x, y = right, left, y, x
		slices.Reverse(outcomes[:])
	}
	switch {
	case isNullLiteral(y):
		s.solvePresence(left, function == operators.NotEquals)
	case isNullLiteral(x):
		s.solvePresence(right, function == operators.NotEquals)
	case x == nil || y == nil:
	case x.isNumber() && y.isNumber():
		if function == operators.NotEquals {
			outcomes[2*s.rand.IntN(2)] = false
		}
		if !s.adjust(left, beside(y.number, outcomes)) {
			slices.Reverse(outcomes[:])
			s.adjust(right, beside(x.number, outcomes))
		}
	case function != operators.Equals:
		if !x.isMissing() && !y.isMissing() && !s.drawAgain(x) {
			s.drawAgain(y)
		}
	case s.assign(x, y) || s.assign(y, x):
	case x.kind == boolean && y.kind == boolean:
		s.solve(left, y.truth)
	}
}
