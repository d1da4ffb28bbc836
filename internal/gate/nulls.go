package gate

import (
	"fmt"
	"slices"
	"strconv"

	"contractgateway/internal/base/fieldpath"
	"contractgateway/validate"
)

// forbiddenNull is a field in which a null is a violation for as long as the field's null SLA is breached.
type forbiddenNull struct {
	// field is an index into eventRules.nullFields.
	field     int
	violation validate.Violation
}

// ForbidNullsIn returns a copy of v in which, for the records of one event type, a null in any of the given fields is
// a violation. So is the failure of a rule whose path is given. It ignores paths that have no limit in this revision.
func (v Version) ForbidNullsIn(event string, paths []string) Version {
	at := slices.IndexFunc(v.events, func(e eventRules) bool { return e.name == event })
	if at < 0 {
		return v
	}
	v.events, paths = slices.Clone(v.events), slices.Sorted(slices.Values(paths))
	e := &v.events[at]
	e.forbiddenNulls = nil
	for i, field := range e.nullFields {
		_, listed := slices.BinarySearch(paths, field.Path)
		if listed && field.MaxNull != nil {
			e.forbiddenNulls = append(e.forbiddenNulls, forbiddenNull{i, breachViolation(field)})
		}
	}
	return v
}

func breachViolation(field validate.NullField) validate.Violation {
	limit := strconv.FormatFloat(*field.MaxNull*100, 'g', 6, 64) + "%"
	rule, isRule := fieldpath.RuleName(field.Path)
	if isRule {
		return validate.Violation{
			Code: validate.CodeNullSLA, Field: field.Path, Expected: "a record that meets the rule", Found: "one that fails it",
			Message: fmt.Sprintf("the record fails the rule %s, which is refused while over %s of the records fail it", rule, limit),
		}
	}
	return validate.Violation{
		Code: validate.CodeNullSLA, Field: field.Path, Expected: "a value", Found: "null",
		Message: fmt.Sprintf("%s is null or absent, which is refused while its null rate is over %s", field.Path, limit),
	}
}

// ForbidsNullIn reports whether ForbidNullsIn has made a null in an event type's field a violation.
func (v Version) ForbidsNullIn(event, path string) bool {
	return slices.ContainsFunc(v.events, func(e eventRules) bool { return e.name == event && slices.Contains(e.forbiddenPaths(), path) })
}

func (e *eventRules) forbiddenPaths() (paths []string) {
	for _, b := range e.forbiddenNulls {
		paths = append(paths, b.violation.Field)
	}
	return paths
}

// judgeNulls adds a violation for each forbidden null in the record that was just validated.
func (g *Gate) judgeNulls() []validate.Violation {
	fields := len(g.event.nullFields)
	g.nulls = slices.Grow(g.nulls[:0], fields)[:fields]
	clear(g.nulls)
	g.result.AddEventNulls(g.nulls)
	for i := range g.event.forbiddenNulls {
		if b := &g.event.forbiddenNulls[i]; g.nulls[b.field].Nulls > 0 && len(g.result.Violations) < validate.MaxViolations {
			g.result.Violations = append(g.result.Violations, b.violation)
		}
	}
	return g.result.Violations
}
