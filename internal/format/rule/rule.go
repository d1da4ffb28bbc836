// Package rule checks and evaluates a contract's rules, which are CEL conditions on a record's value, key and headers.
//
// Rules differ from plain CEL in two ways. There is one type of number, which is exact. A null is the same as an absent
// value, and a condition whose result depends on one does not apply.
//
// A [Set] holds the rules of one contract, and its places say which values they read. The validator puts those values
// into a [Record] during its walk. Common conditions are then evaluated directly on the Record, and all others by cel-go.
// The errors of an evaluation can quote a record's values, so only an [Outcome] leaves this package.
package rule

import (
	"sync"

	"cel.dev/cel-go/cel"

	"contractgateway/internal/base/fieldpath"
)

// Kind is the type of a value in a rule.
type Kind uint8

// The kinds of value.
const (
	// Any is a value whose type only the record tells. A rule cannot look inside it.
	Any Kind = iota
	Boolean
	Number
	String
	Bytes
	Timestamp
	Object
	List
	Map
)

// Type describes the values at one path of a record.
type Type struct {
	Kind Kind
	// Optional says that the value may be missing.
	Optional bool
	// Fields are those of an Object.
	Fields map[string]*Type
	// Element is the type of a List's items or a Map's values.
	Element *Type
	// Enum lists the values that a String may have. Nil allows all.
	Enum []string
	// NullValues lists the strings that count as missing.
	NullValues []string
}

// Scope holds the types of a rule's variables.
type Scope struct {
	// Value is nil if the record's value cannot be read.
	Value *Type
	// Key is nil if the contract does not declare the key, which is then a string.
	Key *Type
	// Headers holds the declared headers. Any other header is a string.
	Headers map[string]*Type
}

// Set holds the rules over one Scope. Once the last rule is added, goroutines may share it.
type Set struct {
	// Value, Key and Headers are the places of the variables. Value is nil if it cannot be read.
	Value, Key, Headers *Place

	keyIsDeclared bool
	// root is the frame of the values outside any list or map, and frames counts all frames.
	root   *frame
	frames int32
	// literals holds the text of the string literals that are evaluated directly.
	literals []byte
	types    *typeProvider
	env      *cel.Env
}

// NewSet returns a Set without rules.
func NewSet(scope Scope) (*Set, error) {
	s := &Set{root: &frame{}, frames: 1, keyIsDeclared: scope.Key != nil}
	if scope.Key == nil {
		scope.Key = optionalString
	}
	if scope.Value != nil {
		s.Value = s.newPlace(nil, scope.Value, "", "value")
	}
	s.Key = s.newPlace(nil, scope.Key, fieldpath.RecordKey, "key")
	s.Headers = s.newPlace(nil, &Type{Kind: Object, Fields: scope.Headers}, fieldpath.Headers, "headers")
	return s, s.declareVariables()
}

var optionalString = &Type{Kind: String, Optional: true}

// Error says why a rule cannot be enforced. It may quote the rule, and never a record.
type Error struct{ Cause, Remedy string }

func (e *Error) Error() string { return e.Cause + "; " + e.Remedy }

// Program is one compiled rule.
type Program struct {
	// Reads holds the sorted paths of the values that the rule reads or tests for, in the form of package fieldpath.
	Reads []string
	// ReadsParts says that the rule reads the key or a header.
	ReadsParts bool
	// Warnings describe the parts of the rule that have the same result for every record.
	Warnings []string

	// direct is nil if the rule needs cel-go. general is built when it is first needed.
	direct  evaluator
	general func() (cel.Program, error)
}

// Add compiles a condition. Its error is an [*Error].
func (s *Set) Add(condition string) (*Program, error) {
	c, err := s.check(condition)
	if err != nil {
		return nil, err
	}
	p := &Program{Reads: c.paths(), ReadsParts: c.readsParts, Warnings: c.warnings, direct: compileDirect(c)}
	p.general = sync.OnceValues(func() (cel.Program, error) { return compileGeneral(c, c.tree.Expr()) })
	if p.direct == nil {
		_, err = p.general()
	}
	if err != nil {
		return nil, &Error{"it cannot be evaluated: " + err.Error(), "write it more simply"}
	}
	return p, nil
}

// Outcome is the result of one rule for one record.
type Outcome uint8

// The outcomes.
const (
	Passed Outcome = iota
	Failed
	// Skipped means that the result depends on a value which is null, absent or unknown.
	Skipped
	// Faulted means that the rule has no result, as after a division by zero.
	Faulted
	// TooCostly means that the record's budget is spent.
	TooCostly
)

// Evaluate applies the rule to a record for which [Record.Finish] has been called.
func (p *Program) Evaluate(r *Record) Outcome {
	if p.direct != nil && r.steps >= 0 {
		switch result := p.direct(r); {
		case r.steps < 0:
		case result.form == absent:
			return Skipped
		case result == truth(true):
			return Passed
		case result == truth(false):
			return Failed
		}
	}
	return p.evaluateGeneral(r)
}
