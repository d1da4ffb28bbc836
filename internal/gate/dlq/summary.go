package dlq

import (
	"errors"
	"time"

	"contractgateway/validate"
)

// Summary is a letter without anything of its record's content.
type Summary struct {
	Place      string               `json:"place" doc:"PARTITION:OFFSET in the dead-letter topic, or TOPIC:PARTITION:OFFSET in another of the topic's"`
	ID         string               `json:"id" doc:"Its gateway.id"`
	Written    time.Time            `json:"written"`
	Outcome    Outcome              `json:"outcome" enum:"diverted,rejected"`
	Fate       Fate                 `json:"replay,omitempty" doc:"What a replay did with it: published, superseded or identical"`
	Owner      string               `json:"owner"`
	Version    string               `json:"version"`
	Producer   string               `json:"producer"`
	Partition  int32                `json:"partition" doc:"Where the record was going"`
	Timestamp  time.Time            `json:"timestamp" doc:"The record's own"`
	Size       int                  `json:"size" doc:"Of the value, in bytes"`
	Violations []validate.Violation `json:"violations"`

	// RawPlace and RawID are Place and ID before they were written as text.
	RawPlace Place `json:"-"`
	RawID    ID    `json:"-"`
}

// Summarize leaves out the record's content.
func (s Selection) Summarize(l *Letter) Summary {
	return Summary{
		Place: s.FormatPlace(l.Place), ID: l.ID.String(), Written: l.Written.UTC(), Outcome: l.Outcome,
		Owner: l.Owner, Version: l.Version, Producer: l.Producer, Partition: l.Original.Partition,
		Timestamp: l.Original.Timestamp.UTC(), Size: len(l.Original.Value), Violations: l.Violations(),
		RawPlace: l.Place, RawID: l.ID,
	}
}

// Page is letters, newest first.
type Page struct {
	Letters []Summary `json:"letters"`
	Next    string    `json:"next,omitempty" doc:"The cursor for older letters. A page may be short, or empty, and still have one"`

	Unsearched []string `json:"unsearched,omitempty" doc:"Topics that may hold earlier letters, but that the gateway may not describe"`
}

// ErrCursor reports a cursor that no Page gave.
var ErrCursor = errors.New("the cursor is not one that a page gave")

// The errors of Find.
var (
	ErrName     = errors.New("a letter is named by its place, such as 0:17, or by its gateway.id")
	ErrNoLetter = errors.New("there is no such letter")
)
