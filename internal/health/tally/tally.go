// Package tally counts what became of records. A batch is counted privately,
// without locks, and enters the shared Book only once its fate is known. Counts
// hold names and numbers, never a record's values.
package tally

import (
	"slices"

	"contractgateway/internal/health/profile"
	"contractgateway/validate"
)

// Other stands for the producers, topics or fields beyond a bound.
const Other = profile.Other

const (
	// maxLines bounds the keys of one batch, and maxCauses the causes of one key.
	maxLines  = 64
	maxCauses = 64
)

// Key is whose records were counted. Version is empty if they had no contract.
type Key struct {
	Topic    string `json:"Topic"`
	Version  string `json:"Version"`
	Producer string `json:"Producer"`
}

// Cause is a kind of violation, and how many records had it.
type Cause struct {
	Code     validate.Code `json:"Code"`
	Field    string        `json:"Field"`
	Expected string        `json:"Expected"`
	Found    string        `json:"Found"`
	Records  int64         `json:"Records"`
}

// Line is one key's part of a batch.
type Line struct {
	Key
	Owner string
	// Revision fingerprints the rules that judged the records. Zero is unknown.
	Revision  uint64
	Good, Bad int64
	// Of the good records: Stale ones were over max_age, Untimed ones had no
	// time to judge that by, and Unknown ones had undeclared fields.
	Stale, Untimed, Unknown, Tombstones int64
	// Future counts those of the Stale ones that are so because their time lies ahead.
	Future int64
	// Nulls is parallel to NullFields, and counts the records that are good but
	// for a null in a field that is in breach.
	NullFields []validate.NullField
	Nulls      []validate.NullCount
	Causes     []Cause
}

// AddViolations counts one bad record.
func (l *Line) AddViolations(violations []validate.Violation) {
	l.Bad++
	for i, v := range violations {
		repeated := slices.ContainsFunc(violations[:i], func(earlier validate.Violation) bool {
			return earlier.Code == v.Code && earlier.Field == v.Field
		})
		if !repeated {
			l.Causes = addCause(l.Causes, Cause{v.Code, v.Field, v.Expected, v.Found, 1})
		}
	}
}

func addCause(causes []Cause, c Cause) []Cause {
	find := func() int {
		return slices.IndexFunc(causes, func(known Cause) bool { return known.Code == c.Code && known.Field == c.Field })
	}
	at := find()
	if at < 0 && len(causes) >= maxCauses {
		c = Cause{Code: c.Code, Field: Other, Records: c.Records}
		at = find()
	}
	if at < 0 {
		return append(causes, c)
	}
	causes[at].Records += c.Records
	return causes
}

// Batch is the tally of one batch. It keeps its memory across Reset.
type Batch struct {
	Lines []Line
	// Unmarked says that the batch is in no transaction, so no marker follows it.
	Unmarked bool
	Sample   profile.Batch
}

// Reset empties the tally.
func (b *Batch) Reset() {
	b.Lines, b.Unmarked = b.Lines[:0], false
	b.Sample.Reset()
}

// Line returns the line for key, which stays valid until the next call.
func (b *Batch) Line(key Key, owner string, nullFields []validate.NullField) *Line {
	find := func() int { return slices.IndexFunc(b.Lines, func(l Line) bool { return l.Key == key }) }
	at := find()
	if at < 0 && len(b.Lines) >= maxLines {
		key.Producer = Other
		at = find()
	}
	if at >= 0 {
		return &b.Lines[at]
	}
	b.Lines = slices.Grow(b.Lines, 1)[:len(b.Lines)+1]
	line := &b.Lines[len(b.Lines)-1]
	nulls := slices.Grow(line.Nulls[:0], len(nullFields))[:len(nullFields)]
	clear(nulls)
	*line = Line{Key: key, Owner: owner, NullFields: nullFields, Nulls: nulls, Causes: line.Causes[:0]}
	return line
}
