package draft

import (
	"slices"
	"time"

	"contractgateway/contract"
	writer "contractgateway/internal/format/schema"
	"contractgateway/internal/health/profile"
)

// inUse is how recently a schema must have written a record, before the profile's last one, to count as in use.
const inUse = time.Hour

// registered holds the writer schemas that a draft is based on. All have the same format.
type registered struct {
	// schemas starts with the newest one in use.
	schemas []*writer.Schema
	format  writer.Format
	// records counts the records of that format.
	records int64
	// isIncomplete says that the profile has forgotten some schemas, or their text.
	isIncomplete bool
}

const lostSchemasNote = "Some of the records' schemas were not kept, so the draft may not accept their records."

// formatIf returns the schemas' format if they wrote most of the records, and otherwise JSON.
func (r registered) formatIf(isRegistered bool) contract.Format {
	if isRegistered {
		return contract.Format(r.format)
	}
	return contract.FormatJSON
}

// branchesNamed narrows each schema that is a union to the branches that write one event type under `schema_name`.
func (r registered) branchesNamed(by contract.EventType, event string) registered {
	if !by.SchemaName {
		return r
	}
	var branches []*writer.Schema
	for _, s := range r.schemas {
		for _, t := range contract.NamedBranches(s) {
			if (&contract.Event{Name: event}).NamesSchema(t.Name) {
				branches = append(branches, &writer.Schema{Format: s.Format, Root: t, File: s.File})
			}
		}
	}
	r.schemas = branches
	return r
}

// registeredOf returns the schemas of the most common format, or false if no more than half of the records had one.
func registeredOf(p *profile.Profile) (r registered, found bool) {
	byFormat := map[writer.Format]int64{}
	var format writer.Format
	var last time.Time
	for _, w := range p.Writers {
		byFormat[w.Format] += w.Records
		if byFormat[w.Format] > byFormat[format] {
			format = w.Format
		}
		if w.Last.After(last) {
			last = w.Last
		}
	}
	var current, earlier []*writer.Schema
	for _, w := range slices.Backward(p.Writers) {
		if w.Format != format {
			continue
		}
		parsed, err := w.Parse()
		switch {
		case err != nil:
			r.isIncomplete = true
		case last.Sub(w.Last) <= inUse:
			current = append(current, parsed)
		default:
			earlier = append(earlier, parsed)
		}
	}
	r.schemas, r.format, r.records = slices.Concat(current, earlier), format, byFormat[format]
	r.isIncomplete = r.isIncomplete || len(p.Writers) == profile.MaxWriters
	if len(p.Writers) == profile.MaxWriters && len(byFormat) == 1 {
		r.records = p.Records // The profile has forgotten the schemas of the rest.
	}
	if format == writer.JSON && len(r.schemas) > 0 && !hasNamedKeys(contract.FieldsOf(r.schemas[0])) {
		return r, false
	}
	return r, 2*r.records > p.Records && (len(r.schemas) > 0 || format != writer.JSON)
}

func hasNamedKeys(root *contract.Field) bool {
	return root.Types == contract.TypeObject && !root.Nullable && len(root.Fields) > 0
}
