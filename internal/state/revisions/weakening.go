package revisions

import (
	"fmt"
	"slices"
	"time"

	"contractgateway/contract"
	"contractgateway/internal/config"
)

// addWeakenings adds to each outcome the safeguards that the plan removes, compared with the
// contracts in before. Without Force, it marks those outcomes as Refused.
func (p *plan) addWeakenings(before []*contract.Contract, options Options) {
	was, now := ByTopic(before), ByTopic(p.live())
	lost := map[string]map[contract.Version][]contract.Change{}
	for i := range p.outcomes {
		o := &p.outcomes[i]
		if _, checked := lost[o.Topic]; !checked {
			lost[o.Topic] = options.Policy.Weakenings(was[o.Topic], now[o.Topic], time.Now())
		}
		o.Changes = config.WithWeakenings(o.Changes, lost[o.Topic][o.Version])
		if options.Force || !o.Weakens() {
			continue
		}
		if o.Action == Created || o.Action == Revised {
			o.Revision--
		}
		o.Action = Refused
	}
}

// Weakens reports whether one of the changes takes a safeguard away.
func (o Outcome) Weakens() bool { return slices.ContainsFunc(o.Changes, weakens) }

func weakens(c contract.Change) bool { return c.Weakens }

// weakeningError is an ErrBreaking that publishing under a new version would not avoid.
type weakeningError struct{ Outcome }

func (e weakeningError) Error() string {
	first := e.Changes[slices.IndexFunc(e.Changes, weakens)]
	return fmt.Sprintf("%s version %s: the change weakens the topic's policy: %s", e.Topic, e.Version, first.Detail)
}

func (weakeningError) Is(target error) bool { return target == ErrBreaking }
