package sample

import (
	"cmp"
	"encoding/json"
	"math/big"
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

// beside returns the numbers that are less than, equal to or greater than a number, as outcomes says.
func beside(number *big.Rat, outcomes [3]bool) (wanted interval) {
	if !outcomes[0] {
		wanted.low = bound{number, !outcomes[1]}
	}
	if !outcomes[2] {
		wanted.high = bound{number, !outcomes[1]}
	}
	return wanted
}

// adjust changes one value in a numeric expression so that the result lies within wanted, and reports whether it could.
func (s *solver) adjust(e ast.Expr, wanted interval) bool {
	n := s.evaluate(e)
	switch {
	case !n.isNumber():
		return false
	case n.inDraft():
		return s.set(n, wanted)
	case e.Kind() != ast.CallKind:
		return false
	}
	function, args := e.AsCall().FunctionName(), operands(e)
	switch function {
	case operators.Negate:
		return s.adjust(args[0], wanted.scaled(whole(-1), whole(0)))
	case "abs":
		return s.adjust(args[0], wanted.and(interval{low: bound{value: whole(0)}}))
	case "round", "int", "date":
		return s.adjust(args[0], wanted)
	case "size":
		sized := s.evaluate(args[0])
		if sized.inDraft() {
			s.fillSized(sized, &wanted)
			s.changed = true
		}
		return sized.inDraft()
	case "sum":
		return s.adjustSum(args[0], wanted, n.number)
	}
	return len(args) == 2 && s.adjustOperand(function, args, wanted)
}

func (s *solver) adjustOperand(function string, args []ast.Expr, wanted interval) bool {
	x, y := s.evaluate(args[0]), s.evaluate(args[1])
	if !x.isNumber() || !y.isNumber() {
		return false
	}
	zero, one, minusOne := whole(0), whole(1), whole(-1)
	// ranges holds what each operand must be if the other stays as it is, or nil if that is not known.
	var ranges [2]*interval
	switch function {
	case operators.Add:
		ranges = [2]*interval{new(wanted.scaled(one, product(y.number, minusOne))), new(wanted.scaled(one, product(x.number, minusOne)))}
	case operators.Subtract:
		ranges = [2]*interval{new(wanted.scaled(one, y.number)), new(wanted.scaled(minusOne, x.number))}
	case operators.Multiply:
		for i, other := range []*big.Rat{y.number, x.number} {
			if other.Sign() != 0 {
				ranges[i] = new(wanted.scaled(quotient(one, other), zero))
			}
		}
	case operators.Divide:
		ranges[0] = new(wanted.scaled(y.number, zero))
	case operators.Modulo:
		remainders := wanted.and(interval{bound{value: zero}, bound{y.number, true}})
		ranges[0] = new(remainders.scaled(one, product(truncated(quotient(x.number, y.number)), y.number)))
	}
	return slices.ContainsFunc(s.rand.Perm(2), func(i int) bool { return ranges[i] != nil && s.adjust(args[i], *ranges[i]) })
}

// adjustSum changes the terms of a sum one after another, until it lies within wanted.
func (s *solver) adjustSum(terms ast.Expr, wanted interval, total *big.Rat) (done bool) {
	list := s.evaluate(terms)
	if list == nil {
		return false
	}
	step := func(term func() *node, set func(interval) bool) {
		before := term()
		if done || !before.isNumber() {
			return
		}
		others := difference(total, before.number)
		done = set(wanted.scaled(whole(1), new(big.Rat).Neg(others)))
		// If one term cannot make up the difference, it takes about its share, and leaves the rest to the next.
		share := quotient(cmp.Or(wanted.high.value, wanted.low.value), whole(int64(len(list.children))))
		if !done && set(closed(quotient(share, whole(2)), share)) && term().isNumber() {
			total = sum(others, term().number)
		}
	}
	if terms.Kind() == ast.CallKind && terms.AsCall().FunctionName() == "map" && len(operands(terms)) == 3 {
		args := operands(terms)
		s.each(args, func(*node) {
			step(func() *node { return s.evaluate(args[2]) }, func(wanted interval) bool { return s.adjust(args[2], wanted) })
		})
		return done
	}
	for _, item := range list.children {
		step(func() *node { return item }, func(wanted interval) bool { return item.inDraft() && s.set(item, wanted) })
	}
	return done
}
