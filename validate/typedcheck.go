package validate

import (
	"encoding/json"
	"math"
	"strconv"

	"contractgateway/contract"
	"contractgateway/internal/format/jsonscan"
	recordrule "contractgateway/internal/format/rule"
	"contractgateway/internal/format/schema"
)

// scalarCheck is what a contract's node asks of the values of one scalar type of a writer schema.
// It holds what is known to pass, so that most values need one comparison or none.
type scalarCheck struct {
	// free says that every value passes, and that none is the time field.
	free bool
	// onlyTime says that every timestamp passes, and is the time field.
	onlyTime bool
	// shape is what a value adds to Result.Shape.
	shape uint64
	// The integers from lowest to highest pass.
	lowest, highest int64
	// The floats strictly between above and below pass. bits is 32 or 64.
	above, below float64
	bits         int
	// passes says which of an enum's symbols are known to pass. It is nil if the check is free.
	passes []bool
	node   *node
	writer *schema.Type
	// after is set if a value goes to the record rules' place as it is. It then has the checks that follow.
	after *scalarCheck
	place *recordrule.Place
}

// newScalarCheck compiles the check of t's values at n, which may be anyValue. t is
// a scalar, or a message that stands for a decimal, a date or a timestamp.
func newScalarCheck(n *node, t *schema.Type) scalarCheck {
	if n.watch != nil {
		return newWatchedCheck(n, t)
	}
	c := scalarCheck{node: n, writer: t, lowest: math.MinInt64, highest: math.MaxInt64}
	c.shape = n.pathHash * (shapeTyped + uint64(t.Kind)<<8 + uint64(t.Logical)<<16)
	anyText, anyNumber := n.unchecked&kindString != 0, n.unchecked&kindNumber != 0
	switch {
	case n == anyValue:
		c.free = true
	case t.Logical == schema.Decimal || t.Logical == schema.BigDecimal:
		c.free = anyNumber || t.Logical == schema.Decimal && n.types&contract.TypeDecimal != 0 &&
			n.onlyType() && !n.isTime && n.field.Scale != nil && t.Scale <= *n.field.Scale
	case t.Logical == schema.Date:
		c.free = anyText || n.types&contract.TypeDate != 0 && n.onlyType()
	case t.Logical == schema.UUID && t.Kind == schema.Fixed:
		c.free = anyText || n.types&contract.TypeUUID != 0 && n.onlyType()
	case t.Logical == schema.Timestamp:
		passes := n.types&contract.TypeTimestamp != 0 && n.onlyType() && n.format != contract.TimeLocal && n.offset == 0
		c.free, c.onlyTime = anyText || passes && !n.isTime, passes && n.isTime
	case t.Logical == schema.LocalTimestamp:
		c.free = anyText || n.types&contract.TypeTimestamp != 0 && n.onlyType() && !n.isTime &&
			(n.format == contract.TimeLocal || n.format == contract.TimeISO8601)
	case t.Kind == schema.Null:
		c.free = n.unchecked&kindNull != 0
	case t.Kind == schema.Boolean:
		c.free = n.unchecked&kindBoolean != 0
	case t.Kind == schema.String:
		c.free = anyText
	case t.Kind == schema.Bytes || t.Kind == schema.Fixed:
		c.free = n.field.Types&(contract.TypeBytes|contract.TypeAny) != 0 && n.onlyType()
	case t.Kind == schema.Enum:
		c.judgeSymbols()
	case t.Kind == schema.Float || t.Kind == schema.Double:
		c.boundFloats()
	case anyNumber:
		c.free = true
	default:
		c.boundIntegers()
	}
	return c
}

// onlyType reports whether the rule asks nothing of a value but its type, and a decimal's scale.
func (r *rule) onlyType() bool {
	return r.enum == nil && r.min == nil && r.max == nil && !r.boundsLength() && r.pattern == nil && r.inStringFormat == nil
}

func (c *scalarCheck) judgeSymbols() {
	c.free = c.node.unchecked&kindString != 0
	if c.free {
		return
	}
	c.passes = make([]bool, len(c.writer.Symbols))
	if c.node.pattern != nil && c.node.pattern.Backtracks() {
		return // Such a pattern spends a record's steps, so each record must match its own symbols.
	}
	var trial Result
	for i, symbol := range c.writer.Symbols {
		trial.Violations = trial.Violations[:0]
		trial.checkString(c.node, []byte(symbol.Name))
		c.passes[i] = len(trial.Violations) == 0 && !c.node.isTime
	}
}

// boundFloats relies on rounding keeping order: if a float is beyond a rounded bound, its shortest text is beyond the exact one.
func (c *scalarCheck) boundFloats() {
	n := c.node
	c.bits = 64
	if c.writer.Kind == schema.Float {
		c.bits = 32
	}
	c.free = n.field.Types&contract.TypeAny != 0 && n.unchecked&(kindString|kindNumber) == kindString|kindNumber
	if n.types&(contract.TypeNumber|contract.TypeDecimal) == 0 || n.enum != nil || n.field.Scale != nil || n.isTime {
		return
	}
	rounded := func(bound json.Number, none int) float64 {
		if bound == "" {
			return math.Inf(none)
		}
		f, _ := strconv.ParseFloat(string(bound), c.bits) // A bound that is out of range gives an infinity.
		return f
	}
	c.above, c.below = rounded(n.field.Min, -1), rounded(n.field.Max, 1)
}

func (c *scalarCheck) boundIntegers() {
	n := c.node
	switch {
	case n.enum != nil || n.isTime:
		c.lowest, c.highest = 1, 0
	case n.types&(contract.TypeNumber|contract.TypeDecimal|contract.TypeInteger|contract.TypeInt64) != 0:
	case n.types&contract.TypeInt32 != 0:
		c.lowest, c.highest = math.MinInt32, math.MaxInt32
	default:
		c.lowest, c.highest = 1, 0
	}
	c.narrow(n.min, n.field.ExclusiveMin, 1)
	c.narrow(n.max, n.field.ExclusiveMax, -1)
	switch c.writer.Kind {
	case schema.Int32:
		c.free = c.lowest <= math.MinInt32 && c.highest >= math.MaxInt32
	case schema.Uint32:
		c.free = c.lowest <= 0 && c.highest >= math.MaxUint32
	case schema.Int64:
		c.free = c.lowest == math.MinInt64 && c.highest == math.MaxInt64
	}
}

// narrow applies a lower bound if inward is 1, and an upper bound if it is -1. The range may end up narrower than it could be.
func (c *scalarCheck) narrow(bound *jsonscan.Decimal, exclusive bool, inward int64) {
	if bound == nil {
		return
	}
	whole, _, ok := bound.Split(0)
	if exclusive || !bound.IsInteger() {
		ok = ok && whole != math.MaxInt64 && whole != math.MinInt64
		whole += inward
	}
	switch {
	case !ok:
		c.lowest, c.highest = 1, 0
	case inward > 0:
		c.lowest = max(c.lowest, whole)
	default:
		c.highest = min(c.highest, whole)
	}
}
