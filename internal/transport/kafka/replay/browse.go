package replay

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"

	"contractgateway/internal/gate/dlq"
	"contractgateway/internal/transport/kafka/client"
)

// maxPageScan bounds the offsets that are searched in each partition for one page of a listing.
const maxPageScan = 50_000

// List returns up to limit dead letters from before a cursor, or the newest dead letters if the cursor is empty.
func (svc Service) List(ctx context.Context, s dlq.Selection, cursor string, limit int) (dlq.Page, error) {
	topics, denied, err := svc.open(ctx, s)
	if err == nil {
		err = applyCursor(s, topics, cursor)
	}
	if err != nil {
		return dlq.Page{}, err
	}
	page := dlq.Page{Letters: []dlq.Summary{}, Unsearched: denied}
	// rest holds, for each partition, the offsets that later pages must search.
	rest := map[string][]client.Span{}
	for _, letters := range topics {
		rest[letters.Name] = slices.Clone(letters.Spans)
		for i, span := range letters.Spans {
			found, floor, err := svc.lastOf(ctx, s, letters, span, limit)
			if err != nil {
				return dlq.Page{}, err
			}
			rest[letters.Name][i].To = floor
			page.Letters = mergeNewest(page.Letters, found)
			// Dead letters that do not fit on this page are left for the next page.
			for _, older := range page.Letters[min(limit, len(page.Letters)):] {
				unlisted := &rest[older.RawPlace.Topic][older.RawPlace.Partition]
				unlisted.To = max(unlisted.To, older.RawPlace.Offset+1)
			}
			page.Letters = page.Letters[:min(limit, len(page.Letters))]
		}
	}
	var ends []string
	more := false
	for _, letters := range topics {
		for _, span := range rest[letters.Name] {
			ends = append(ends, s.FormatPlace(dlq.Place{Topic: letters.Name, Partition: span.Partition, Offset: span.To}))
			more = more || span.To > span.From
		}
	}
	if more {
		page.Next = strings.Join(ends, ",")
	}
	return page, svc.addActions(ctx, s, page.Letters)
}

// applyCursor ends each span at the cursor's place in its partition.
func applyCursor(s dlq.Selection, topics []client.TopicReader, cursor string) error {
	for text := range strings.FieldsFuncSeq(cursor, func(r rune) bool { return r == ',' }) {
		before, ok := s.ParsePlace(text)
		at := slices.IndexFunc(topics, func(t client.TopicReader) bool { return t.Name == before.Topic })
		if !ok || at < 0 || int(before.Partition) >= len(topics[at].Spans) {
			return dlq.ErrCursor
		}
		span := &topics[at].Spans[before.Partition]
		span.To = max(span.From, min(span.To, before.Offset))
	}
	return nil
}

// lastOf returns up to limit matching dead letters from the end of a span, newest first. It
// has returned every match at or above the offset floor.
func (svc Service) lastOf(ctx context.Context, s dlq.Selection, letters client.TopicReader, span client.Span, limit int) (found []dlq.Summary, floor int64, err error) {
	floor, lowest := span.To, max(span.From, span.To-maxPageScan)
	var inState map[dlq.ID]bool
	if s.State != "" {
		searched := letters
		searched.Spans = []client.Span{{Partition: span.Partition, From: lowest, To: span.To}}
		if inState, err = svc.inState(ctx, s, searched, s.State); err != nil {
			return nil, 0, err
		}
	}
	for step := int64(limit); len(found) < limit && floor > lowest; step *= 4 {
		part, remaining := client.Span{Partition: span.Partition, From: max(lowest, floor-step), To: floor}, limit-len(found)
		floor = part.From
		var last []dlq.Summary
		err := readLetters(ctx, letters, part, func(l *dlq.Letter) error {
			if s.Matches(l) && (s.State == "" || inState[l.ID]) {
				last = append(last, s.Summarize(l))
				if len(last) > remaining {
					floor, last = last[0].RawPlace.Offset+1, last[1:]
				}
			}
			return nil
		})
		if err != nil {
			return nil, 0, err
		}
		slices.Reverse(last)
		found = append(found, last...)
	}
	return found, floor, nil
}

// mergeNewest merges two lists that are newest first. Unlike a sort, it keeps each list in
// offset order even if the replicas' clocks differ.
func mergeNewest(a, b []dlq.Summary) []dlq.Summary {
	merged := make([]dlq.Summary, 0, len(a)+len(b))
	for len(a) > 0 && len(b) > 0 {
		if b[0].Written.After(a[0].Written) {
			merged, b = append(merged, b[0]), b[1:]
		} else {
			merged, a = append(merged, a[0]), a[1:]
		}
	}
	return append(append(merged, a...), b...)
}

func (svc Service) addActions(ctx context.Context, s dlq.Selection, letters []dlq.Summary) error {
	if len(letters) == 0 {
		return nil
	}
	actions := map[dlq.ID]dlq.ReplayAction{}
	for _, l := range letters {
		actions[l.RawID] = dlq.Waiting
	}
	oldest := slices.MinFunc(letters, func(a, b dlq.Summary) int { return a.Written.Compare(b.Written) }).Written
	err := svc.readMarkers(ctx, windowOptions{Selection: s}, oldest, func(d decision, _ *kgo.Record) {
		// A published dead letter stays published, even if a later replay took it again and skipped it.
		if action, listed := actions[d.id]; listed && action != dlq.Published {
			actions[d.id] = d.action
		}
	})
	for i := range letters {
		letters[i].ReplayAction = actions[letters[i].RawID]
	}
	return err
}

// Find returns one dead letter. name is its place or its ID. Finding an ID scans the dead-letter topics.
func (svc Service) Find(ctx context.Context, s dlq.Selection, name string) (dlq.Summary, *dlq.Letter, error) {
	place, placed := s.ParsePlace(name)
	id, identified := dlq.ParseID(name)
	if !placed && !identified {
		return dlq.Summary{}, nil, dlq.ErrName
	}
	topics, _, err := svc.open(ctx, s)
	var found *dlq.Letter
	for _, letters := range topics {
		for i := 0; i < len(letters.Spans) && found == nil && err == nil; i++ {
			span := letters.Spans[i]
			if placed && (letters.Name != place.Topic || span.Partition != place.Partition) {
				continue
			} else if placed {
				span.From, span.To = max(span.From, place.Offset), min(span.To, place.Offset+1)
			}
			err = readLetters(ctx, letters, span, func(l *dlq.Letter) error {
				if s.Matches(l) && (placed || l.ID == id) {
					found = l
					return errEnough
				}
				return nil
			})
		}
	}
	if found == nil {
		return dlq.Summary{}, nil, cmp.Or(err, dlq.ErrNoLetter)
	}
	summaries := []dlq.Summary{s.Summarize(found)}
	err = svc.addActions(ctx, s, summaries)
	return summaries[0], found, err
}
