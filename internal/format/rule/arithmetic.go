package rule

import (
	"math/big"

	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"

	"contractgateway/internal/format/jsonscan"
	"contractgateway/internal/format/jsonschema"
)

// arithmetic is an operator on short numbers, on fractions, and on values that are not numbers.
type arithmetic struct {
	short func(x, y short) (short, bool)
	long  func(result, x, y *big.Rat) *big.Rat
	// other is nil if the operator takes only numbers.
	other   operation
	divides bool
}

var (
	addition    = arithmetic{short: short.add, long: (*big.Rat).Add, other: addOther}
	subtraction = arithmetic{short: short.subtract, long: (*big.Rat).Sub, other: subtractOther}

	calculations = map[string]arithmetic{
		operators.Add:      addition,
		operators.Subtract: subtraction,
		operators.Multiply: {short: short.multiply, long: (*big.Rat).Mul},
		operators.Divide:   {short: short.divide, long: (*big.Rat).Quo, divides: true},
		operators.Modulo:   {short: short.remainder, long: longRemainder, divides: true},
	}
)

func longRemainder(result, x, y *big.Rat) *big.Rat {
	return result.Sub(x, result.Mul(truncated(result.Quo(x, y)), y))
}

// fractionSteps is the least cost of arithmetic on fractions.
const fractionSteps = 10

// steps is the cost of arithmetic on d, beyond that on a short number. It grows with the square of d's length.
func (d decimal) steps() int64 {
	words := int64(d.bitLength()+63) / 64
	return words * (fractionSteps + words/8)
}

func (a arithmetic) calculate(r *Record, left, right ref.Val) ref.Val {
	x, leftIsNumber := numberOf(left)
	y, rightIsNumber := numberOf(right)
	switch {
	case !leftIsNumber && a.other != nil:
		return a.other(r, left, right)
	case !leftIsNumber || !rightIsNumber:
		return undefined()
	case x.fraction == nil && y.fraction == nil:
		result, isShort := a.short(x.short, y.short)
		if isShort {
			return decimal{short: result}.val()
		}
	}
	if a.divides && right == types.IntZero || !r.spend(fractionSteps+x.steps()+y.steps()) {
		return undefined()
	}
	return fromFraction(a.long(new(big.Rat), x.asFraction(), y.asFraction())).val()
}

// addOther joins strings, bytes or lists, or adds a duration. Each byte that it copies costs a step, which bounds memory.
func addOther(r *Record, x, y ref.Val) ref.Val {
	adder, ok := x.(traits.Adder)
	if !ok || !r.spend(length(x)+length(y)) {
		return undefined()
	}
	return adder.Add(y)
}

func subtractOther(_ *Record, x, y ref.Val) ref.Val {
	subtractor, ok := x.(traits.Subtractor)
	if !ok {
		return undefined()
	}
	return subtractor.Subtract(y)
}

func negate(r *Record, x, _ ref.Val) ref.Val { return subtraction.calculate(r, types.IntZero, x) }

func absolute(r *Record, x, _ ref.Val) ref.Val {
	d, isNumber := numberOf(x)
	if isNumber && d.units >= 0 && (d.fraction == nil || d.fraction.Sign() >= 0) {
		return x
	}
	return negate(r, x, nil)
}

func sum(r *Record, terms, _ ref.Val) ref.Val {
	items, isList := terms.(traits.Lister)
	if !isList {
		return undefined()
	}
	var total ref.Val = types.IntZero
	for it := items.Iterator(); it.HasNext() == types.True && !types.IsError(total) && r.spend(1); {
		term := it.Next()
		if types.IsError(term) {
			return term
		}
		total = addition.calculate(r, total, term)
	}
	return total
}

// round keeps some digits after the point, and rounds a half away from zero.
func round(r *Record, x, digits ref.Val) ref.Val {
	d, isNumber := numberOf(x)
	places, isWhole := digits.(types.Int)
	switch {
	case !isNumber || !isWhole || places < 0 || places > jsonschema.MaxNumber:
		return undefined()
	case d.fraction == nil && d.scale <= int32(places):
		return x
	case d.fraction == nil:
		unit := powersOfTen[d.scale-int32(places)]
		return decimal{short: short{d.units/unit + d.units%unit/(unit/2), int32(places)}}.val()
	case !r.spend(d.steps() + int64(places)):
		return undefined()
	}
	rounded, _ := new(big.Rat).SetString(d.fraction.FloatString(int(places)))
	return fromFraction(rounded).val()
}

func toNumber(r *Record, x, _ ref.Val) ref.Val {
	switch x := x.(type) {
	case types.Int, decimalValue:
		return x
	case types.String:
		if r.spend(weight(x)) && jsonscan.IsNumber([]byte(x)) {
			return r.parseNumber([]byte(x))
		}
	}
	return undefined()
}

func toInt(r *Record, x, _ ref.Val) ref.Val {
	d, isDecimal := x.(decimalValue)
	switch {
	case !r.spend(weight(x)):
		return undefined()
	case isDecimal:
		return fromFraction(truncated(d.asFraction())).val()
	}
	return x.ConvertToType(types.IntType)
}

// toString writes a number without an exponent or trailing zeros. A fraction whose digits never end has no string.
func toString(r *Record, x, _ ref.Val) ref.Val {
	d, isDecimal := x.(decimalValue)
	switch {
	case !r.spend(weight(x)):
		return undefined()
	case !isDecimal:
		return x.ConvertToType(types.StringType)
	}
	digits, ends := d.asFraction().FloatPrec()
	if !ends {
		return undefined()
	}
	return types.String(d.asFraction().FloatString(digits))
}
