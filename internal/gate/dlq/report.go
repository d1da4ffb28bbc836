package dlq

import (
	"slices"

	"contractgateway/validate"
)

// maxObstacles bounds the kinds of obstacle that a report lists.
const maxObstacles = 20

// Report is the progress of a replay. For a dry run, it says what a replay would do.
type Report struct {
	Read  int64 `json:"read" doc:"How many offsets of the dead-letter topics the replay has read"`
	Total int64 `json:"total" doc:"How many offsets the replay must read in total"`

	Published int64 `json:"published"`
	Identical int64 `json:"identical" doc:"Letters with the key, value and headers of one that was published under another id. They are among the published, unless skip_identical is set"`
	Earlier   int64 `json:"earlier" doc:"Letters whose id had been replayed already"`
	Rejected  int64 `json:"rejected" doc:"Letters that were skipped because their producer was told of the failure"`

	Superseded int64      `json:"superseded" doc:"Letters that were skipped because their key has had a later record"`
	Left       int64      `json:"left" doc:"Letters that were not published, and wait for a later replay"`
	Held       int64      `json:"held" doc:"Dead letters that were left because publishing is not safe, although they meet their contract"`
	Obstacles  []Obstacle `json:"obstacles,omitempty" doc:"Why letters are left: each reason for holding them, and the first 20 kinds of violation"`

	TopicOfState StateEvidence `json:"topic_of_state,omitempty" enum:"compacted,tombstones,change_events" doc:"Why the topic was taken for one of state, so that overtaken letters were skipped by default"`
	Unsearched   []string      `json:"unsearched,omitempty" doc:"Topics that may hold earlier letters, but that the gateway may not describe"`
}

// Failing counts the dead letters that were left because they still break their contract or Kafka would refuse them.
func (r Report) Failing() int64 { return r.Left - r.Held }

// Obstacle is one reason why a replay left dead letters unpublished.
type Obstacle struct {
	Code    validate.Code `json:"code" doc:"A violation's code, or for held letters: overtaken, order_unknown or timestamp"`
	Field   string        `json:"field"`
	Message string        `json:"message" doc:"The message for the first dead letter with this obstacle"`
	First   string        `json:"first" doc:"The place of the first dead letter with this obstacle"`
	Letters int64         `json:"letters"`
}

// These obstacle codes are for dead letters that meet their contract, but are held because publishing is not safe.
const (
	CodeOvertaken    validate.Code = "overtaken"
	CodeOrderUnknown validate.Code = "order_unknown"
	CodeTimestamp    validate.Code = "timestamp"
)

// Holds reports whether the obstacle's dead letters meet their contract, but were held as unsafe to publish.
func (o Obstacle) Holds() bool {
	return o.Code == CodeOvertaken || o.Code == CodeOrderUnknown || o.Code == CodeTimestamp
}

// Leave counts a dead letter that is left for a later replay, and lists the reason under Obstacles.
// Reasons for holding a dead letter are few, so they are listed even beyond maxObstacles.
func (r *Report) Leave(place string, v *validate.Violation) {
	obstacle := Obstacle{v.Code, v.Field, v.Message, place, 1}
	r.Left++
	if obstacle.Holds() {
		r.Held++
	}
	at := slices.IndexFunc(r.Obstacles, func(o Obstacle) bool {
		return o.Code == v.Code && o.Field == v.Field && (!o.Holds() || o.Message == v.Message)
	})
	if at >= 0 {
		r.Obstacles[at].Letters++
	} else if len(r.Obstacles) < maxObstacles || obstacle.Holds() {
		r.Obstacles = append(r.Obstacles, obstacle)
	}
}

// Clone returns a copy that later changes to the report do not affect.
func (r Report) Clone() Report {
	r.Obstacles = slices.Clone(r.Obstacles)
	return r
}
