package profile

import (
	"encoding/json"
	"math/rand/v2"
	"strings"

	"contractgateway/contract"
	"contractgateway/validate"
)

// noveltyFilter finds the records that hold something new, at the speed of validation. It validates each record against
// the strictest contract that all known records meet.
type noveltyFilter struct {
	// id is random, so that a cached result of one filter is not used for another.
	id        uint64
	root      *contract.Field
	validator *validate.Validator
	// unreadable is true if an unreadable record has been seen, so that another is nothing new.
	unreadable bool
}

// newNoveltyFilter returns nil if root does not compile. A nil filter treats every record as new.
func newNoveltyFilter(root *contract.Field, unreadable bool) *noveltyFilter {
	validator, err := validate.Compile(&contract.Contract{Root: root}, validate.Options{})
	if err != nil {
		return nil
	}
	return &noveltyFilter{id: rand.Uint64(), root: root, validator: validator, unreadable: unreadable}
}

func (s *noveltyFilter) isKnown(value []byte, r *validate.Result) bool {
	if s == nil {
		return false
	}
	if s.unreadable && !mayBeJSON(value) || s.validator.Validate(value, r) {
		return true
	}
	code := r.Violations[0].Code
	return s.unreadable && (code == validate.CodeMalformed || code == validate.CodeDuplicateKey || code == validate.CodeLimit)
}

// mayBeJSON checks only the first and last bytes. It saves building a violation for most binary records.
func mayBeJSON(b []byte) bool {
	const either = "0123456789 \t\r\n"
	return len(b) > 0 && strings.IndexByte(`{["-tfn`+either, b[0]) >= 0 && strings.IndexByte(`}]"el`+either, b[len(b)-1]) >= 0
}

// strictestField returns a rule that accepts only the paths, types, nulls, UTC offsets and tokens that n has seen.
func (n *Node) strictestField(parent *Node) *contract.Field {
	f := &contract.Field{
		Name: n.Name, Types: n.Types(), TimeFormat: n.TimeFormat(),
		Nullable: n.Counts.Null > 0, Optional: n.Counts.Written() < n.Chances(parent),
	}
	if f.TimeFormat == contract.TimeRFC3339 && len(n.Times.Offsets) == 1 {
		f.Zone = n.OffsetNames()[0]
	}
	if n.Counts.Unavailable > 0 {
		f.Types |= contract.TypeString
	} else if f.Types == contract.TypeString && !n.Varied {
		for _, token := range n.Tokens {
			f.Enum = append(f.Enum, json.RawMessage(`"`+token.Text+`"`))
		}
	}
	if n.Deep {
		return f
	}
	for _, field := range n.Fields {
		f.Fields = append(f.Fields, field.strictestField(n))
	}
	// An object that also has regular fields gets no rule for map values, because that rule would accept a new field
	// too.
	if n.IsMap() || n.Values != nil && n.Churn == AllKeys {
		f.Values = n.Values.strictestField(n)
	}
	f.Closed = f.Values == nil
	if n.Items != nil {
		f.Items = n.Items.strictestField(n)
	} else if n.Counts.Array > 0 {
		f.Items = &contract.Field{}
	}
	return f
}
