package ops

import (
	"context"
	"errors"

	"contractgateway/internal/base/yamlfile/policyfile"
	"contractgateway/internal/state/store"
)

// maxListedReplays limits a ReplayList.
const maxListedReplays = 100

// ReplayList holds the last 100 replays of a topic or a glob, newest first.
type ReplayList struct {
	Replays []Replay `json:"replays" doc:"These leave out the progress on each topic of a glob"`
}

// List returns the replays of a topic, including its part in the replays of globs. For a glob, it returns the replays
// of all the topics and globs that it overlaps.
func (s ReplayService) List(ctx context.Context, topic string) (ReplayList, error) {
	list := ReplayList{[]Replay{}}
	if policyfile.IsGlob(topic) {
		if err := checkTopicOrGlob(topic); err != nil {
			return list, err
		}
	}
	headings, err := s.Store.Replays(ctx, topic)
	if err != nil {
		return list, err
	}
	for _, heading := range headings {
		if len(list.Replays) == maxListedReplays {
			break
		}
		if !shareTopics(heading.Topic, topic) {
			continue
		}
		r, err := readReplay(ctx, s.Store.Queries, heading.ID)
		concerns := err == nil
		if err != nil && !errors.Is(err, store.ErrNotFound) { // A newer replay may have displaced the row.
			return list, err
		}
		if policyfile.IsGlob(heading.Topic) && !policyfile.IsGlob(topic) {
			r, concerns = r.partFor(topic)
		}
		if concerns {
			r.Topics = nil
			list.Replays = append(list.Replays, r)
		}
	}
	return list, nil
}

func readReplay(ctx context.Context, q store.Queries, id int64) (Replay, error) {
	row, err := q.Replay(ctx, id)
	if err != nil {
		return Replay{}, err
	}
	return replayOf(row)
}

// shareTopics reports whether two names or globs have a topic in common.
func shareTopics(a, b string) bool {
	if !policyfile.IsGlob(a) {
		return policyfile.Matches(b, a)
	}
	return policyfile.Overlap(a, b) != ""
}
