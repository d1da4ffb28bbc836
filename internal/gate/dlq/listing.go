package dlq

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"contractgateway/validate"
)

// Place is where a dead letter is stored.
type Place struct {
	Topic     string
	Partition int32
	Offset    int64
}

// FormatPlace writes TOPIC:PARTITION:OFFSET. It leaves out the topic if that is s.From.
func (s Selection) FormatPlace(p Place) string {
	if p.Topic == s.From {
		return fmt.Sprintf("%d:%d", p.Partition, p.Offset)
	}
	return fmt.Sprintf("%s:%d:%d", p.Topic, p.Partition, p.Offset)
}

// ParsePlace reads what FormatPlace writes.
func (s Selection) ParsePlace(text string) (Place, bool) {
	topic := s.From
	if strings.Count(text, ":") == 2 {
		topic, text, _ = strings.Cut(text, ":")
	}
	partitionText, offsetText, _ := strings.Cut(text, ":")
	partition, partitionErr := strconv.ParseUint(partitionText, 10, 31)
	offset, offsetErr := strconv.ParseUint(offsetText, 10, 62)
	return Place{topic, int32(partition), int64(offset)}, partitionErr == nil && offsetErr == nil
}

// Summary describes a dead letter without its record's key, value or headers.
type Summary struct {
	Place        string               `json:"place" doc:"PARTITION:OFFSET in the current dead-letter topic, or TOPIC:PARTITION:OFFSET in another dead-letter topic"`
	ID           string               `json:"id" doc:"The dead letter's gateway.id header"`
	Written      time.Time            `json:"written"`
	Outcome      Outcome              `json:"outcome" enum:"diverted,rejected"`
	ReplayAction ReplayAction         `json:"replay,omitempty" doc:"What a replay did with it: published, superseded or identical"`
	Owner        string               `json:"owner"`
	Version      string               `json:"version"`
	Producer     string               `json:"producer"`
	Event        string               `json:"event,omitempty" doc:"The record's event type, if its contract declares it"`
	Partition    int32                `json:"partition" doc:"The partition that the record was sent to"`
	Timestamp    time.Time            `json:"timestamp" doc:"The timestamp of the original record"`
	Size         int                  `json:"size" doc:"The size of the record's value, in bytes"`
	Violations   []validate.Violation `json:"violations"`

	// RawPlace and RawID are Place and ID before they were written as text.
	RawPlace Place `json:"-"`
	RawID    ID    `json:"-"`
}

// Summarize returns a dead letter's Summary, without what a replay did with it.
func (s Selection) Summarize(l *Letter) Summary {
	return Summary{
		Place: s.FormatPlace(l.Place), ID: l.ID.String(), Written: l.Written.UTC(), Outcome: l.Outcome,
		Owner: l.Owner, Version: l.Version, Producer: l.Producer, Event: l.Event, Partition: l.Original.Partition,
		Timestamp: l.Original.Timestamp.UTC(), Size: len(l.Original.Value), Violations: l.Violations(),
		RawPlace: l.Place, RawID: l.ID,
	}
}

// Page is one page of a listing of dead letters, newest first.
type Page struct {
	Letters []Summary `json:"letters"`
	Next    string    `json:"next,omitempty" doc:"The cursor for older letters. A page may be short, or empty, and still have one"`

	Unsearched []string `json:"unsearched,omitempty" doc:"Topics that may hold earlier letters, but that the gateway may not describe"`
}

// ErrCursor means that a cursor is not the Next of any Page.
var ErrCursor = errors.New("the cursor is not one that a page gave")

// These errors come from looking up one dead letter by its place or its ID.
var (
	ErrName     = errors.New("a letter is named by its place, such as 0:17, or by its gateway.id")
	ErrNoLetter = errors.New("there is no such letter")
)
