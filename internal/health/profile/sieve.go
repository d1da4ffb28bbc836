package profile

import (
	"encoding/json"
	"math/rand/v2"
	"strings"

	"contractgateway/contract"
	"contractgateway/validate"
)

// sieve tells the records that hold nothing new from the rest, at the speed of
// validation: it is the tightest contract that all known records meet.
type sieve struct {
	// id differs between sieves.
	id        uint64
	root      *contract.Field
	validator *validate.Validator
	// unreadable says that a record that is not JSON is nothing new.
	unreadable bool
}

// newSieve returns nil, which passes nothing, if the rule cannot be compiled.
func newSieve(root *contract.Field, unreadable bool) *sieve {
	validator, err := validate.Compile(&contract.Contract{Root: root}, validate.Options{})
	if err != nil {
		return nil
	}
	return &sieve{id: rand.Uint64(), root: root, validator: validator, unreadable: unreadable}
}

func (s *sieve) passes(value []byte, r *validate.Result) bool {
	if s == nil {
		return false
	}
	if s.unreadable && !mayBeJSON(value) || s.validator.Validate(value, r) {
		return true
	}
	code := r.Violations[0].Code
	return s.unreadable && (code == validate.CodeMalformed || code == validate.CodeDuplicateKey || code == validate.CodeLimit)
}

// mayBeJSON spares most binary records the cost of explaining why they are not.
func mayBeJSON(b []byte) bool {
	const either = "0123456789 \t\r\n"
	return len(b) > 0 && strings.IndexByte(`{["-tfn`+either, b[0]) >= 0 && strings.IndexByte(`}]"el`+either, b[len(b)-1]) >= 0
}

// tightest is the rule that admits no path, type, null, offset or token that n has not seen.
func (n *Node) tightest(parent *Node) *contract.Field {
	f := &contract.Field{
		Name: n.Name, Types: n.Types(), TimeFormat: n.TimeFormat(),
		Nullable: n.Counts.Null > 0, Optional: n.Counts.Written() < n.Chances(parent),
	}
	if f.TimeFormat == contract.TimeRFC3339 && len(n.Times.Offsets) == 1 {
		for minutes := range n.Times.Offsets {
			f.Zone = OffsetName(minutes)
		}
	}
	if f.Types == contract.TypeString && !n.Varied {
		for _, token := range n.Tokens {
			f.Enum = append(f.Enum, json.RawMessage(`"`+token.Text+`"`))
		}
	}
	if n.Deep {
		return f
	}
	for _, field := range n.Fields {
		f.Fields = append(f.Fields, field.tightest(n))
	}
	// Beside steady fields, a map's rule would also admit a new name.
	if n.IsMap() || n.Values != nil && n.Churn == AllKeys {
		f.Values = n.Values.tightest(n)
	}
	f.Closed = f.Values == nil
	if n.Items != nil {
		f.Items = n.Items.tightest(n)
	} else if n.Counts.Array > 0 {
		f.Items = &contract.Field{}
	}
	return f
}
