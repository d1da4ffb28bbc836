package sample

import (
	"cmp"
	"math/big"
	"slices"

	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
)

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
