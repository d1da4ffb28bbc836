package ops

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"contractgateway/internal/base/panics"
	"contractgateway/internal/base/text"
	"contractgateway/internal/base/yamlfile/policyfile"
	"contractgateway/internal/gate/dlq"
)

const (
	// maxGlobTopics limits the topics that one glob selects for a listing or a replay.
	maxGlobTopics = 5000
	// topicsAtOnce is how many topics one listing reads in parallel, and how many the replays of globs work on together.
	topicsAtOnce = 8
)

// globSelection selects the dead letters of each topic that matches a glob. Both lists are sorted by topic.
type globSelection struct {
	// withLetters holds the topics that have a dead-letter topic, and idle the others.
	withLetters, idle []dlq.Selection
	// historyErr is set if the earlier dead-letter topics could not be read from the registry.
	historyErr error
}

// selectMatching is selectLetters for the existing topics that match a glob, whatever their contracts are.
func (s DeadLetterService) selectMatching(ctx context.Context, glob string, f LetterFilter) (selected globSelection, err error) {
	if err := cmp.Or(checkTopicOrGlob(glob), f.check()); err != nil {
		return selected, err
	}
	existing, err := listStreams(ctx, s.Transport)
	if err != nil {
		return selected, kafkaRefusal(glob, err)
	}
	slices.Sort(existing)
	snapshot := s.Catalog.Snapshot()
	topics := slices.DeleteFunc(slices.Clone(existing), func(topic string) bool {
		return !policyfile.Matches(glob, topic) || policyfile.IsReserved(topic) || snapshot.HoldsDeadLetters(topic)
	})
	switch {
	case len(topics) == 0 && len(snapshot.Topic(glob).Versions) == 0:
		return selected, Refuse(NotFound, fmt.Errorf("no topic in Kafka matches %s", text.Quote(glob)), "match the topics that the records were sent to, and check the spelling")
	case len(topics) > maxGlobTopics:
		return selected, Refuse(Invalid, fmt.Errorf("%s matches over %s", glob, text.Count(maxGlobTopics, "topic")), "use a narrower glob")
	}
	history, historyErr := s.topicHistory(ctx, "")
	selected.historyErr = historyErr
	exists := func(name string) bool {
		_, found := slices.BinarySearch(existing, name)
		return found
	}
	for _, topic := range topics {
		selection := f.narrow(allLetters(snapshot.Topic(topic), history))
		if exists(selection.From) || slices.ContainsFunc(selection.Others, exists) {
			selected.withLetters = append(selected.withLetters, selection)
		} else {
			selected.idle = append(selected.idle, selection)
		}
	}
	return selected, nil
}

// TopicFailure says why one of the topics that match a glob could not be read.
type TopicFailure struct {
	Topic string `json:"topic"`
	Cause string `json:"cause"`
}

// readEach calls read for each selection, for topicsAtOnce in parallel. A failure does not stop the others. Calls of
// keep, which gets each result, do not overlap.
func readEach[T any](selections []dlq.Selection, read func(dlq.Selection) (T, error), keep func(topic string, result T)) (failures []TopicFailure) {
	var mu sync.Mutex
	var group errgroup.Group
	group.SetLimit(topicsAtOnce)
	for _, selection := range selections {
		group.Go(func() error {
			var result T
			err := panics.Catch(func() (err error) {
				result, err = read(selection)
				return err
			})
			mu.Lock()
			defer mu.Unlock()
			if err != nil {
				failures = append(failures, TopicFailure{selection.Topic, err.Error()})
			} else {
				keep(selection.Topic, result)
			}
			return nil
		})
	}
	_ = group.Wait() // No function returns an error.
	slices.SortFunc(failures, func(a, b TopicFailure) int { return strings.Compare(a.Topic, b.Topic) })
	return failures
}

// listMatching returns the newest dead letters of all the topics that match a glob. It has no further pages.
func (s DeadLetterService) listMatching(ctx context.Context, glob string, filter LetterFilter, search LetterSearch, limit int) (LetterPage, error) {
	selected, err := s.selectMatching(ctx, glob, filter)
	if err != nil {
		return LetterPage{}, err
	}
	all := LetterPage{Topic: glob, Incomplete: selected.historyErr != nil, Letters: []ListedLetter{}}
	all.Failures = readEach(selected.withLetters, func(selection dlq.Selection) (dlq.Page, error) {
		selection.State, selection.Key = search.State, search.Key
		return s.Transport.List(ctx, selection, "", limit)
	}, func(topic string, page dlq.Page) {
		all.Letters, all.Unsearched = append(all.Letters, listed(topic, page)...), append(all.Unsearched, page.Unsearched...)
		slices.SortStableFunc(all.Letters, func(a, b ListedLetter) int {
			return cmp.Or(b.Written.Compare(a.Written), strings.Compare(a.Topic, b.Topic))
		})
		all.More = all.More || page.Next != "" || len(all.Letters) > limit
		all.Letters = all.Letters[:min(len(all.Letters), limit)]
	})
	slices.Sort(all.Unsearched)
	all.Unsearched = slices.Compact(all.Unsearched)
	return all, nil
}

func (s DeadLetterService) countMatching(ctx context.Context, glob string, filter LetterFilter) (all WaitingLetters, _ error) {
	selected, err := s.selectMatching(ctx, glob, filter)
	failures := readEach(selected.withLetters, func(selection dlq.Selection) (waiting WaitingLetters, err error) {
		waiting.Letters, waiting.More, err = s.Transport.Waiting(ctx, selection)
		return waiting, err
	}, func(_ string, waiting WaitingLetters) {
		all.Letters, all.More = all.Letters+waiting.Letters, all.More || waiting.More
	})
	all.More = all.More || failures != nil
	return all, err
}

// topicOfLetter returns the one topic among those that match a glob which has a dead letter of this name.
func (s DeadLetterService) topicOfLetter(ctx context.Context, glob, name string) (string, error) {
	_, placed := dlq.Selection{}.ParsePlace(name)
	_, identified := dlq.ParseID(name)
	if !placed && !identified {
		return "", errLetterName
	}
	selected, err := s.selectMatching(ctx, glob, LetterFilter{})
	if err != nil {
		return "", err
	}
	var topics []string
	failures := readEach(selected.withLetters, func(selection dlq.Selection) (bool, error) {
		_, _, err := s.Transport.Find(ctx, selection, name)
		if errors.Is(err, dlq.ErrNoLetter) {
			return false, nil
		}
		return err == nil, err
	}, func(topic string, found bool) {
		if found {
			topics = append(topics, topic)
		}
	})
	switch {
	case len(topics) > 1:
		return "", Refuse(Invalid, fmt.Errorf("several topics have a dead letter %s: %s", name, someTopics(topics)), "name one of them")
	case len(topics) == 1:
		return topics[0], nil
	case failures != nil:
		return "", Refuse(Unavailable, fmt.Errorf("cannot search %s: %s", failures[0].Topic, failures[0].Cause), "name the letter's own topic, or try again")
	}
	return "", cmp.Or(selected.historyErr, noLetterError(glob, name))
}
