package replay

import (
	"slices"

	"contractgateway/validate"
)

// maxObstacles bounds the kinds of obstacle that a report lists.
const maxObstacles = 20

// Report is how far a replay has come. Under a dry run it says what would happen.
type Report struct {
	Read  int64 `json:"read" doc:"The offsets of the dead-letter topic that are done"`
	Total int64 `json:"total" doc:"The offsets to do in all"`

	Published int64 `json:"published"`
	Identical int64 `json:"identical" doc:"Letters with the key, value and headers of one that was published under another id. They are among the published, unless skip_identical is set"`
	Earlier   int64 `json:"earlier" doc:"Letters whose id had been replayed already"`
	Rejected  int64 `json:"rejected" doc:"Letters whose producer was told of the failure, which are never replayed"`
	// Superseded is only for compacted topics.
	Superseded int64      `json:"superseded" doc:"Letters for a compacted topic that has a newer record of their key"`
	Left       int64      `json:"left" doc:"Letters that still cannot be published, and wait for a later replay"`
	Obstacles  []Obstacle `json:"obstacles,omitempty" doc:"Why letters are left: the first 20 kinds"`
}

// Obstacle is one reason why letters are left.
type Obstacle struct {
	Code    validate.Code `json:"code"`
	Field   string        `json:"field"`
	Message string        `json:"message" doc:"That of the first such letter"`
	First   string        `json:"first" doc:"That letter's place"`
	Letters int64         `json:"letters"`
}

func (r *Report) leave(place Place, v validate.Violation) {
	r.Left++
	if at := slices.IndexFunc(r.Obstacles, func(o Obstacle) bool { return o.Code == v.Code && o.Field == v.Field }); at >= 0 {
		r.Obstacles[at].Letters++
	} else if len(r.Obstacles) < maxObstacles {
		r.Obstacles = append(r.Obstacles, Obstacle{v.Code, v.Field, v.Message, place.String(), 1})
	}
}

func (r Report) clone() Report {
	r.Obstacles = slices.Clone(r.Obstacles)
	return r
}
