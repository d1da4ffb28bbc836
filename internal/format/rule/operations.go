package rule

import (
	"cmp"
	"errors"
	"math/bits"
	"slices"
	"time"

	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/overloads"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
)

// operations holds the functions that cel-go lacks, and those whose version in cel-go knows no decimals or no budget.
var operations = map[string]operation{
	operators.Index: lookUp, operators.In: isAmong, operators.Negate: negate, overloads.Size: sizeOfValue,
	"sum": sum, "abs": absolute, "round": round, "number": toNumber, "int": toInt, "string": toString, "date": toDate,
}

// length counts the bytes of a string, or the elements of a list or a map. It is zero for any other value.
func length(v ref.Val) int64 {
	switch v := v.(type) {
	case types.String:
		return int64(len(v))
	case traits.Sizer:
		count, _ := v.Size().(types.Int)
		return int64(count)
	}
	return 0
}

// weight is the cost of reading a value once, without its elements.
func weight(v ref.Val) int64 {
	switch v := v.(type) {
	case types.String, types.Bytes:
		return length(v) / bytesPerStep
	case decimalValue:
		return v.steps()
	}
	return 0
}

// charge passes on an argument of one of cel-go's functions, at its weight and some extra steps.
func charge(r *Record, x, extra ref.Val) ref.Val {
	if !r.spend(weight(x) + int64(extra.(types.Int))) {
		return undefined()
	}
	return x
}

func isPresent(_ *Record, x, _ ref.Val) ref.Val {
	err, isError := x.(*types.Err)
	switch {
	case !isError:
		return types.True
	case errors.Is(err, errAbsent):
		return types.False
	}
	return x
}

func sizeOfValue(r *Record, x, _ ref.Val) ref.Val {
	sizer, ok := x.(traits.Sizer)
	if !ok || !r.spend(weight(x)) {
		return undefined()
	}
	return sizer.Size()
}

// lookUp gives an item of a list or a value of a map. One that is not there counts as absent.
func lookUp(r *Record, container, key ref.Val) ref.Val {
	if !r.spend(weight(key)) {
		return undefined()
	}
	switch container := container.(type) {
	case traits.Lister:
		index, isWhole := key.(types.Int)
		if isWhole && (index < 0 || int64(index) >= length(container)) {
			return missing()
		}
		return container.Get(key)
	case traits.Mapper:
		v, found := container.Find(key)
		if !found {
			return missing()
		}
		return v
	}
	return undefined()
}

func isAmong(r *Record, sought, container ref.Val) ref.Val {
	items, isList := container.(traits.Lister)
	if !isList {
		return isPresent(r, lookUp(r, container, sought), nil)
	}
	for it := items.Iterator(); it.HasNext() == types.True && r.spend(1); {
		item := it.Next()
		if isPresent(r, item, nil) == types.False {
			continue
		}
		same := r.equal(sought, item)
		if same != types.False {
			return same
		}
	}
	return types.False
}

// inOrder gives the items of a list, or the sorted keys of a map. The order decides which error a loop meets
// first, so it must not depend on the record's format or on chance.
func inOrder(r *Record, container, _ ref.Val) ref.Val {
	m, isMap := container.(traits.Mapper)
	if !isMap {
		return container
	}
	var keys []ref.Val
	comparisons := int64(bits.Len64(uint64(length(m))))
	for it := m.Iterator(); it.HasNext() == types.True; {
		keys = append(keys, it.Next())
		if !r.spend(comparisons + weight(keys[len(keys)-1])) {
			return undefined()
		}
	}
	slices.SortFunc(keys, func(a, b ref.Val) int {
		sign, _ := a.(traits.Comparer).Compare(b).(types.Int)
		return cmp.Or(cmp.Compare(a.Type().TypeName(), b.Type().TypeName()), int(sign))
	})
	return types.NewRefValList(types.DefaultTypeAdapter, keys)
}

// equal compares two values with all their elements. Two values whose content was not kept cannot be compared.
func (r *Record) equal(x, y ref.Val) ref.Val {
	_, isList := x.(traits.Lister)
	_, isMap := x.(traits.Mapper)
	switch {
	case types.IsError(x):
		return x
	case types.IsError(y):
		return y
	case !r.spend(min(weight(x), weight(y))), x == opaque{} && isContainer(y), y == opaque{} && isContainer(x):
		return undefined()
	case !isList && !isMap:
		return types.Equal(x, y)
	case x.Type() != y.Type() || length(x) != length(y):
		return types.False
	}
	return r.equalElements(x, y)
}

func isContainer(v ref.Val) bool {
	_, isIterable := v.(traits.Iterable)
	return isIterable || v == opaque{}
}

// equalElements compares two lists or two maps of the same length.
func (r *Record) equalElements(x, y ref.Val) ref.Val {
	keys, ok := inOrder(r, x, nil).(traits.Lister)
	if !ok {
		return undefined()
	}
	for i := range types.Int(length(keys)) {
		var key ref.Val = i
		if x.Type() == types.MapType {
			key = keys.Get(i)
			if isAmong(r, key, y) != types.True {
				return types.False
			}
		}
		same := r.equal(lookUp(r, x, key), lookUp(r, y, key))
		if same != types.True || !r.spend(1) {
			return same
		}
	}
	return types.True
}

// compare is the operation that tests whether two values are in the order o.
func (o order) compare(r *Record, left, right ref.Val) ref.Val {
	if o.ignoresDirection() {
		result := r.equal(left, right)
		same, isBool := result.(types.Bool)
		if !isBool {
			return result
		}
		return types.Bool(bool(same) == (o == equal))
	}
	x, leftIsNumber := numberOf(left)
	y, rightIsNumber := numberOf(right)
	comparer, isComparable := left.(traits.Comparer)
	switch {
	case !r.spend(weight(left) + weight(right)):
	case leftIsNumber && rightIsNumber:
		return types.Bool(o.includes(x.compare(y)))
	case isComparable:
		sign, ok := comparer.Compare(right).(types.Int)
		if ok {
			return types.Bool(o.includes(int(sign)))
		}
	}
	return undefined()
}

func (p *pattern) match(r *Record, x, _ ref.Val) ref.Val {
	text, isString := x.(types.String)
	if !isString || !r.spend(weight(x)) {
		return undefined()
	}
	return types.Bool(r.matches(p, []byte(text)))
}

// toDate gives the midnight in UTC that starts a day, which is how rules see a date.
func toDate(r *Record, x, _ ref.Val) ref.Val {
	switch x := x.(type) {
	case types.Timestamp:
		return types.Timestamp{Time: x.UTC().Truncate(24 * time.Hour)}
	case types.String:
		if !r.spend(weight(x)) {
			break
		}
		day, err := time.Parse(time.DateOnly, string(x))
		if err == nil {
			return types.Timestamp{Time: day}
		}
	}
	return undefined()
}
