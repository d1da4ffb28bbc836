package gate

import (
	"fmt"
	"slices"
	"strconv"

	"contractgateway/validate"
)

// forbiddenNull is a field in which a null is a violation for as long as the field's null SLA is breached.
type forbiddenNull struct {
	// field is an index into Version.nullFields.
	field     int
	violation validate.Violation
}

// ForbidNulls returns a copy of v in which a null in any of the given fields is a violation.
// It ignores fields that have no null SLA in this revision of the contract.
func (v Version) ForbidNulls(paths []string) Version {
	v.forbiddenNulls, paths = nil, slices.Sorted(slices.Values(paths))
	for i, field := range v.nullFields {
		if _, listed := slices.BinarySearch(paths, field.Path); field.MaxNull == nil || !listed {
			continue
		}
		limit := strconv.FormatFloat(*field.MaxNull*100, 'g', 6, 64) + "%"
		v.forbiddenNulls = append(v.forbiddenNulls, forbiddenNull{i, validate.Violation{
			Code: validate.CodeNullSLA, Field: field.Path, Expected: "a value", Found: "null",
			Message: fmt.Sprintf("%s is null or absent, which is refused while its null rate is over %s", field.Path, limit),
		}})
	}
	return v
}

// ForbidsNull reports whether ForbidNulls has made a null in the field a violation.
func (v Version) ForbidsNull(path string) bool {
	return slices.ContainsFunc(v.forbiddenNulls, func(b forbiddenNull) bool { return b.violation.Field == path })
}

// judgeNulls adds a violation for each forbidden null in the record that was just validated.
func (g *Gate) judgeNulls() []validate.Violation {
	fields := len(g.version.nullFields)
	g.nulls = slices.Grow(g.nulls[:0], fields)[:fields]
	clear(g.nulls)
	g.result.AddNulls(g.nulls)
	for i := range g.version.forbiddenNulls {
		if b := &g.version.forbiddenNulls[i]; g.nulls[b.field].Nulls > 0 && len(g.result.Violations) < validate.MaxViolations {
			g.result.Violations = append(g.result.Violations, b.violation)
		}
	}
	return g.result.Violations
}
