package validate

import (
	"reflect"
	"slices"

	"contractgateway/contract"
	"contractgateway/internal/format/connect"
)

// expectedOf returns what a field says about the way in which Connect's values are read, or nil if it says nothing.
func expectedOf(f *contract.Field) *connect.Expected {
	if f == nil {
		return nil
	}
	return new(expectations).of([]*contract.Field{f})
}

// expectations combines the fields that several event types have for one value.
type expectations struct {
	// disagree says that two of them would read a value differently. Nothing is then expected of that value.
	disagree bool
}

func (e *expectations) of(fields []*contract.Field) *connect.Expected {
	if len(fields) == 0 {
		return nil
	}
	want := expectedScalar(fields[0])
	if slices.ContainsFunc(fields[1:], func(f *contract.Field) bool { return !reflect.DeepEqual(expectedScalar(f), want) }) {
		want, e.disagree = connect.Expected{}, true
	}
	below := childrenOf(fields)
	want.Elem = e.of(slices.Concat(below.items, below.values))
	members := map[string]*connect.Expected{}
	for _, name := range below.names {
		member := e.of(below.byName[name])
		if member == nil && want.Elem == nil {
			continue
		}
		members[name] = member
		for _, f := range below.byName[name] {
			for _, alias := range f.Aliases {
				if below.byName[alias] == nil {
					members[alias] = member
				}
			}
		}
	}
	if len(members) > 0 {
		want.Fields = members
	}
	if reflect.ValueOf(want).IsZero() {
		return nil
	}
	return &want
}

var ticksPerSecond = map[contract.TimeFormat]int64{contract.TimeUnixS: 1, contract.TimeUnixMs: 1e3, contract.TimeUnixUs: 1e6, contract.TimeUnixNs: 1e9}

// expectedScalar guesses at a value only if none of the field's other types could take it as it is written.
func expectedScalar(f *contract.Field) (want connect.Expected) {
	only := func(t, others contract.Types) bool { return f.Types&t != 0 && f.Types&(others|contract.TypeAny) == 0 }
	if f.Types&contract.TypeTimestamp != 0 {
		want.Local, want.Unit = f.TimeFormat == contract.TimeLocal, ticksPerSecond[f.TimeFormat]
	}
	want.Date = only(contract.TypeDate, numberTypes) && want.Unit == 0
	want.Decimal = only(contract.TypeDecimal, objectTypes)
	if only(contract.TypeDecimal, contract.TypeString|contract.TypeBytes) {
		want.Scale = f.Scale
	}
	return want
}
