package rule

import (
	"errors"
	"slices"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/overloads"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
)

// For cel-go, a checked rule is translated into an expression in which reading the record, arithmetic and comparing are
// calls of the form @apply(operation, @record, x, y). Each operation takes its cost from the record's budget before
// it does the work, which cel-go's own cost limit does only afterwards.
const applyFunction, recordVariable = "@apply", "@record"

// operation takes one or two values. If it takes one, y is null.
type operation func(r *Record, x, y ref.Val) ref.Val

// operationValue carries an operation through cel-go.
type operationValue struct {
	opaque
	run operation
	// takesErrors says that the operation runs even if an argument is an error.
	takesErrors bool
}

func apply(args ...ref.Val) ref.Val {
	op, x, y := args[0].(*operationValue), args[2], args[3]
	switch {
	case op.takesErrors:
	case types.IsError(x):
		return x
	case types.IsError(y):
		return y
	}
	return op.run(args[1].(activation).record, x, y)
}

// activation gives cel-go the one variable of a translated rule, and is also that variable's value.
type activation struct {
	opaque
	record *Record
}

func (a activation) ResolveName(name string) (any, bool) { return a, name == recordVariable }
func (activation) Parent() cel.Activation                { return nil }

func (p *Program) evaluateGeneral(r *Record) Outcome {
	if r.steps < 0 {
		return TooCostly
	}
	program, err := p.general()
	if err != nil {
		return Faulted
	}
	result, _, err := program.Eval(activation{record: r})
	switch {
	case r.steps < 0:
		return TooCostly
	case errors.Is(err, errAbsent), errors.Is(err, errUnknown):
		return Skipped
	case result == types.True:
		return Passed
	case result == types.False:
		return Failed
	}
	return Faulted
}

func compileGeneral(c *checked, e ast.Expr) (cel.Program, error) {
	env, err := baseEnv()
	if err != nil {
		return nil, err
	}
	return env.PlanProgram(ast.NewAST((&translator{checked: c}).translate(e), ast.NewSourceInfo(nil)))
}

type translator struct {
	*checked
	lastID int64
	// accumulators holds the variables in which the loops around the expression gather their results.
	accumulators []string
}

func (t *translator) id() int64 {
	t.lastID++
	return t.lastID
}

func (t *translator) literal(v ref.Val) ast.Expr { return factory.NewLiteral(t.id(), v) }

func (t *translator) apply(op *operationValue, args ...ast.Expr) ast.Expr {
	if len(args) == 1 {
		args = append(args, t.literal(types.NullValue))
	}
	return factory.NewCall(t.id(), applyFunction, t.literal(op), factory.NewIdent(t.id(), recordVariable), args[0], args[1])
}

func (t *translator) run(op operation, args ...ast.Expr) ast.Expr {
	return t.apply(&operationValue{run: op}, args...)
}

func (t *translator) translate(e ast.Expr) ast.Expr {
	place := t.places[e.ID()]
	switch {
	case t.constant(e) != nil:
		return t.literal(t.constant(e))
	case place != nil:
		return t.run(place.read, t.owner(e))
	}
	switch e.Kind() {
	case ast.IdentKind:
		return factory.NewIdent(t.id(), e.AsIdent())
	case ast.SelectKind:
		return t.run(lookUp, t.translate(e.AsSelect().Operand()), t.literal(types.String(e.AsSelect().FieldName())))
	case ast.ListKind:
		return factory.NewList(t.id(), t.translateAll(e.AsList().Elements()), nil)
	case ast.MapKind:
		var pairs []ast.EntryExpr
		for _, entry := range e.AsMap().Entries() {
			pairs = append(pairs, factory.NewMapEntry(t.id(), t.translate(entry.AsMapEntry().Key()), t.translate(entry.AsMapEntry().Value()), false))
		}
		return factory.NewMap(t.id(), pairs)
	case ast.ComprehensionKind:
		return t.loop(e.AsComprehension())
	default:
		return t.call(e, e.AsCall().FunctionName(), operands(e.AsCall()))
	}
}

func (t *translator) translateAll(all []ast.Expr) (translated []ast.Expr) {
	for _, e := range all {
		translated = append(translated, t.translate(e))
	}
	return translated
}

// owner returns an expression for the object whose frame holds the place that e reads.
func (t *translator) owner(e ast.Expr) ast.Expr {
	switch {
	case t.places[e.ID()] == nil:
		return t.translate(e)
	case e.Kind() == ast.IdentKind:
		return t.literal(objectValue{})
	}
	return t.owner(e.AsSelect().Operand())
}

func (t *translator) loop(loop ast.ComprehensionExpr) ast.Expr {
	steps := size(loop.LoopStep())
	proceed := func(r *Record, condition, _ ref.Val) ref.Val {
		return types.Bool(r.spend(steps) && condition != types.False)
	}
	items := t.run(inOrder, t.translate(loop.IterRange()))
	t.accumulators = append(t.accumulators, loop.AccuVar())
	condition, step := t.run(proceed, t.translate(loop.LoopCondition())), t.translate(loop.LoopStep())
	t.accumulators = t.accumulators[:len(t.accumulators)-1]
	return factory.NewComprehension(t.id(), items, loop.IterVar(), loop.AccuVar(), t.translate(loop.AccuInit()), condition, step, t.translate(loop.Result()))
}

// zoneSteps is added for each argument of a call that names a time zone, because cel-go loads the zone every time.
const zoneSteps = 250

func (t *translator) call(e ast.Expr, function string, args []ast.Expr) ast.Expr {
	in := t.translateAll(args)
	switch {
	case function == operators.LogicalAnd, function == operators.LogicalOr, function == operators.LogicalNot,
		function == operators.Conditional, function == operators.NotStrictlyFalse, slices.Contains(t.accumulators, args[0].AsIdent()):
		return factory.NewCall(t.id(), function, in...)
	case function == hasFunction:
		return t.apply(&operationValue{run: isPresent, takesErrors: true}, in...)
	case function == overloads.Matches:
		return t.run(t.patterns[e.ID()].match, in[0])
	case orders[function] != 0:
		return t.run(orders[function].compare, in...)
	case calculations[function].short != nil:
		return t.run(calculations[function].calculate, in...)
	case operations[function] != nil:
		return t.run(operations[function], in...)
	}
	steps := types.IntZero
	if takesZone(function, args) {
		steps = zoneSteps
	}
	for i := range in {
		in[i] = t.run(charge, in[i], t.literal(steps))
	}
	if e.AsCall().IsMemberFunction() {
		return factory.NewMemberCall(t.id(), function, in[0], in[1:]...)
	}
	return factory.NewCall(t.id(), function, in...)
}
