package dlq

import (
	"slices"
	"time"

	"contractgateway/validate"
)

// Filter chooses among one topic's letters. A zero field, other than Topic, chooses all.
type Filter struct {
	Topic    string
	Code     validate.Code
	Producer string
	// Key is that of the original record.
	Key string
	// Since and Until bound when a letter was written. Until is not included.
	Since, Until time.Time
}

// Matches holds Code against each violation, not only the first.
func (f Filter) Matches(l *Letter) bool {
	return l.Original.Topic == f.Topic && (f.Producer == "" || l.Producer == f.Producer) && (f.Key == "" || string(l.Original.Key) == f.Key) &&
		!l.Written.Before(f.Since) && (f.Until.IsZero() || l.Written.Before(f.Until)) &&
		(f.Code == "" || f.Code == l.Code || slices.ContainsFunc(l.Violations(), func(v validate.Violation) bool { return v.Code == f.Code }))
}

// Selection is some letters of one topic.
type Selection struct {
	// From is the topic's dead-letter topic. Others may hold its letters too:
	// those of its other versions, and those that it had earlier.
	From   string
	Others []string
	Filter
	// State narrows a list, unless it is empty. A replay has its own options for that.
	State State
}

// State is where a letter stands.
type State string

// The states.
const (
	// StateWaiting was diverted, and no replay has dealt with it.
	StateWaiting  State = "waiting"
	StateReplayed State = "replayed"
	// StateSkipped was superseded, or identical to one that was replayed.
	StateSkipped State = "skipped"
	// StateRejected has not been replayed, and its producer was told.
	StateRejected State = "rejected"
)

// States lists them all.
func States() []State { return []State{StateWaiting, StateReplayed, StateSkipped, StateRejected} }

// Fate is what a replay did with a letter, for good.
type Fate string

// The fates.
const (
	// Waiting letters have no marker.
	Waiting   Fate = ""
	Published Fate = "published"
	// Superseded letters were skipped, because their key had a later record.
	Superseded Fate = "superseded"
	// Identical letters were skipped, on request, as copies of one that was published.
	Identical Fate = "identical"
)
