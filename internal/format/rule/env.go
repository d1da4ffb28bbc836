package rule

import (
	"sync"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/ext"
)

// numberType is the type of every number while a rule is checked, so that whole numbers and decimals mix freely.
// When the rule is evaluated, a number is a types.Int if it fits one, and a decimal otherwise.
var numberType = cel.IntType

// maxLength is the most characters that a rule may have.
const maxLength = 4096

// baseEnv declares the functions of rules. None of them reads the clock.
var baseEnv = sync.OnceValues(func() (*cel.Env, error) {
	withStrings, err := cel.NewEnv(ext.Strings())
	if err != nil {
		return nil, err
	}
	// The other string functions can take quadratic time or memory within one call.
	strings := withStrings.Functions()
	number, numbers := []*cel.Type{numberType}, []*cel.Type{cel.ListType(numberType)}
	return cel.NewEnv(
		cel.FunctionDecls(strings["lowerAscii"], strings["upperAscii"], strings["trim"], strings["substring"]),
		cel.Macros(cel.GlobalMacro("has", 1, expandHas)),
		cel.Function(hasFunction, cel.Overload("has_value", []*cel.Type{cel.DynType}, cel.BoolType)),
		cel.Function("sum", cel.Overload("sum_list", numbers, numberType), cel.MemberOverload("list_sum", numbers, numberType)),
		cel.Function("abs", cel.Overload("abs_number", number, numberType)),
		cel.Function("round", cel.Overload("round_number", []*cel.Type{numberType, numberType}, numberType)),
		cel.Function("number", cel.Overload("string_to_number", []*cel.Type{cel.StringType}, numberType),
			cel.Overload("number_to_number", number, numberType)),
		cel.Function("date", cel.Overload("string_to_date", []*cel.Type{cel.StringType}, cel.TimestampType),
			cel.Overload("timestamp_to_date", []*cel.Type{cel.TimestampType}, cel.TimestampType)),
		cel.Function(applyFunction, cel.Overload("apply_operation", []*cel.Type{cel.DynType, cel.DynType, cel.DynType, cel.DynType},
			cel.DynType, cel.OverloadIsNonStrict(), cel.FunctionBinding(apply))),
		cel.ParserExpressionSizeLimit(maxLength),
		cel.EagerlyValidateDeclarations(true),
	)
})

// hasFunction tests whether an expression has a value. It replaces CEL's own has, which takes neither `key` nor an
// index, and fails if a parent is absent.
const hasFunction = "@has"

func expandHas(f cel.MacroExprFactory, _ ast.Expr, args []ast.Expr) (ast.Expr, *cel.Error) {
	return f.NewCall(hasFunction, args...), nil
}

func (s *Set) declareVariables() error {
	base, err := baseEnv()
	if err != nil {
		return err
	}
	s.types = &typeProvider{Provider: types.NewEmptyRegistry(), objects: map[string]*Place{}}
	options := []cel.EnvOption{cel.CustomTypeProvider(s.types)}
	for _, p := range []*Place{s.Value, s.Key, s.Headers} {
		if p != nil {
			options = append(options, cel.Variable(p.source, s.types.typeOf(p)))
		}
	}
	s.env, err = base.Extend(options...)
	return err
}

// typeProvider tells CEL's checker about objects. Each place has a type of its own, so the type of an expression
// says which place it reads, even through a loop's variable.
type typeProvider struct {
	types.Provider
	objects map[string]*Place
	// unknown describes the first field that a rule named in vain.
	unknown *Error
}

var scalarTypes = map[Kind]*cel.Type{
	Any: cel.DynType, Boolean: cel.BoolType, Number: numberType, String: cel.StringType, Bytes: cel.BytesType, Timestamp: cel.TimestampType,
}

func (t *typeProvider) typeOf(p *Place) *cel.Type {
	switch p.Kind {
	case List:
		return cel.ListType(t.typeOf(p.element))
	case Map:
		return cel.MapType(cel.StringType, t.typeOf(p.element))
	case Object:
		// The space keeps the checker from taking a path in a rule for the name of a type.
		name := "object " + p.source
		t.objects[name] = p
		return cel.ObjectType(name)
	default:
		return scalarTypes[p.Kind]
	}
}

func (t *typeProvider) FindStructType(name string) (*types.Type, bool) {
	if t.objects[name] == nil {
		return nil, false
	}
	return types.NewTypeTypeWithParam(cel.ObjectType(name)), true
}

func (t *typeProvider) FindStructFieldType(object, name string) (*types.FieldType, bool) {
	if t.objects[object] == nil {
		return nil, false
	}
	field, unknown := t.objects[object].selectField(name)
	if unknown == nil {
		return &types.FieldType{Type: t.typeOf(field)}, true
	}
	if t.unknown == nil {
		t.unknown = unknown
	}
	return nil, false
}
