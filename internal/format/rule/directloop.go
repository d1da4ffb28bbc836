package rule

import (
	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
)

// maxDirectLoops is how deeply loops may nest in a rule that is evaluated directly.
const maxDirectLoops = 4

// directLoop is a loop over a list of the record, whose variable stands for the list's element.
type directLoop struct {
	variable string
	element  *Place
}

// location is where a value is during direct evaluation.
type location struct {
	place *Place
	// loop is the depth of the loop whose element holds the value, or outsideLoops.
	loop int
}

const outsideLoops = -1

func (at location) read(r *Record) value {
	if at.loop == outsideLoops {
		return r.slots[at.place.offset]
	}
	return r.slots[r.loops[at.loop]+at.place.offset]
}

func (at location) reader(wanted form) evaluator {
	return func(r *Record) value {
		v := at.read(r)
		if v.form != wanted && v.form != absent {
			return value{form: undecided}
		}
		return v
	}
}

// locate finds a variable, or a chain of fields that starts at one.
func (c *directCompiler) locate(e ast.Expr) (at location, found bool) {
	place := c.places[e.ID()]
	switch {
	case place != nil && e.Kind() == ast.SelectKind:
		at, found = c.locate(e.AsSelect().Operand())
		return location{place, at.loop}, found
	case place != nil:
		return location{place, outsideLoops}, true
	}
	for depth, loop := range c.loops {
		if loop.variable == e.AsIdent() {
			at, found = location{loop.element, depth}, true
		}
	}
	return at, found
}

// iteration evaluates a body for the items of a list.
type iteration struct {
	items, body evaluator
	depth       int
	steps       int64
}

// iterate compiles a loop over a list of the record. A nil body stands for the item itself.
func (c *directCompiler) iterate(items ast.Expr, variable string, body ast.Expr) (it iteration, ok bool) {
	at, found := c.locate(items)
	depth := len(c.loops)
	if !found || at.place.Kind != List || depth == maxDirectLoops {
		return it, false
	}
	it = iteration{items: at.reader(list), depth: depth, steps: 1}
	if body == nil {
		it.body = location{at.place.element, depth}.reader(shortNumber)
		return it, true
	}
	c.loops = append(c.loops, directLoop{variable, at.place.element})
	it.body, it.steps = c.compile(body), size(body)
	c.loops = c.loops[:depth]
	return it, it.body != nil
}

// at evaluates the body for the item whose frame starts at a slot.
func (it *iteration) at(r *Record, start int32) value {
	if !r.spend(it.steps) {
		return value{form: undecided}
	}
	r.loops[it.depth] = start
	return it.body(r)
}

// quantifier compiles the macros all and exists, whose steps are `result && body` and `result || body`.
func (c *directCompiler) quantifier(loop ast.ComprehensionExpr) evaluator {
	step := loop.LoopStep().AsCall()
	if step.FunctionName() != operators.LogicalAnd && step.FunctionName() != operators.LogicalOr {
		return nil
	}
	it, ok := c.iterate(loop.IterRange(), loop.IterVar(), step.Args()[1])
	if !ok {
		return nil
	}
	isAll := step.FunctionName() == operators.LogicalAnd
	return unary(it.items, list, func(r *Record, items value) value {
		result := truth(isAll)
		r.frames(items, func(start int32) bool {
			v := it.at(r, start)
			if v != truth(isAll) {
				result = v
			}
			return v == truth(isAll) || v.form == absent
		})
		return result
	})
}

// sum compiles the sum of a list of the record, or of the macro map over one, whose step is `result + [body]`.
func (c *directCompiler) sum(terms ast.Expr) evaluator {
	var it iteration
	var ok bool
	switch loop := terms.AsComprehension(); {
	case terms.Kind() != ast.ComprehensionKind:
		it, ok = c.iterate(terms, "", nil)
	case loop.LoopStep().AsCall().FunctionName() == operators.Add:
		it, ok = c.iterate(loop.IterRange(), loop.IterVar(), loop.LoopStep().AsCall().Args()[1].AsList().Elements()[0])
	}
	if !ok {
		return nil
	}
	return unary(it.items, list, func(r *Record, items value) value {
		result := short{}.value()
		r.frames(items, func(start int32) bool {
			term := it.at(r, start)
			if term.form != shortNumber {
				result = term
				return false
			}
			total, isShort := result.short().add(term.short())
			result = total.value()
			if !isShort {
				result = value{form: undecided}
			}
			return isShort
		})
		return result
	})
}
