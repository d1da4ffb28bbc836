package ops

import (
	"context"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
)

// groupsPatience bounds the wait for consumer groups, which a list can do without.
const groupsPatience = 5 * time.Second

// consumerGroups returns, by topic, the groups that have committed an offset on
// it. After an error it still has those that it could read.
func (o *Ops) consumerGroups(ctx context.Context) (map[string][]string, error) {
	ctx, cancel := context.WithTimeout(ctx, groupsPatience)
	defer cancel()
	admin, byTopic := kadm.NewClient(o.Kafka), map[string][]string{}
	listed, err := admin.ListGroups(ctx)
	if groups := listed.Groups(); len(groups) > 0 {
		fetched := admin.FetchManyOffsets(ctx, groups...)
		for _, group := range groups {
			if err == nil {
				err = fetched[group].Err
			}
			for topic := range fetched[group].Fetched {
				byTopic[topic] = append(byTopic[topic], group)
			}
		}
	}
	if err != nil {
		return byTopic, fmt.Errorf("ask Kafka for its consumer groups: %w", err)
	}
	return byTopic, nil
}
