package dlq

import (
	"slices"
	"time"

	"contractgateway/validate"
)

// Filter chooses among one topic's dead letters. Topic is required. Any other field matches everything if it is zero.
type Filter struct {
	Topic    string
	Code     validate.Code
	Producer string
	// Key is the key of the original record.
	Key string
	// Since (inclusive) and Until (exclusive) bound the time at which a dead letter was written.
	Since, Until time.Time
}

// Matches reports whether a dead letter passes the filter. Code may match any of the record's violations.
func (f Filter) Matches(l *Letter) bool {
	return l.Original.Topic == f.Topic && (f.Producer == "" || l.Producer == f.Producer) && (f.Key == "" || string(l.Original.Key) == f.Key) &&
		!l.Written.Before(f.Since) && (f.Until.IsZero() || l.Written.Before(f.Until)) &&
		(f.Code == "" || f.Code == l.Code || slices.ContainsFunc(l.Violations(), func(v validate.Violation) bool { return v.Code == f.Code }))
}

// Selection says which of a topic's dead letters to read, and where they are stored.
type Selection struct {
	// From is the topic's current dead-letter topic. Others lists the dead-letter topics of its
	// other contract versions, and the dead-letter topics that it used earlier.
	From   string
	Others []string
	Filter
	// State, if it is set, limits a listing to dead letters in that state. A replay ignores it.
	State State
}

// State says whether a dead letter still needs a replay.
type State string

const (
	// StateWaiting means that the record was diverted, and no replay has published or skipped it.
	StateWaiting State = "waiting"
	// StateReplayed means that a replay has published the dead letter.
	StateReplayed State = "replayed"
	// StateSkipped means that a replay skipped the record as superseded, or as a copy of a replayed record.
	StateSkipped State = "skipped"
	// StateRejected means that the producer was told of the failure, and the record has not been replayed.
	StateRejected State = "rejected"
)

// States lists every State.
func States() []State { return []State{StateWaiting, StateReplayed, StateSkipped, StateRejected} }

// ReplayAction is what a replay did with a dead letter. Replay markers store it permanently.
type ReplayAction string

const (
	// Waiting means that no replay has published or skipped the dead letter.
	Waiting ReplayAction = ""
	// Published means that the record was written to its topic.
	Published ReplayAction = "published"
	// Superseded means that the dead letter was skipped, because the topic has a later record with the same key.
	Superseded ReplayAction = "superseded"
	// Identical means that the dead letter was skipped on request, as a copy of a record that was already published.
	Identical ReplayAction = "identical"
)
