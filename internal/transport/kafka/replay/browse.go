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

// pageReach bounds the offsets of each partition that are searched for one page.
const pageReach = 50_000

// List returns up to limit letters from before a cursor, or the newest if that is empty.
func (o Office) List(ctx context.Context, s dlq.Selection, cursor string, limit int) (dlq.Page, error) {
	topics, denied, err := o.open(ctx, s)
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
			found, floor, err := o.lastOf(ctx, s, letters, span, limit)
			if err != nil {
				return dlq.Page{}, err
			}
			rest[letters.Name][i].To, page.Letters = floor, mergeNewest(page.Letters, found)
			// What does not fit this page is where the next one starts.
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
	return page, o.addFates(ctx, s.Topic, page.Letters)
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

// lastOf returns a span's last letters, last first, and the offset from which there are no others.
func (o Office) lastOf(ctx context.Context, s dlq.Selection, letters client.TopicReader, span client.Span, limit int) (found []dlq.Summary, floor int64, err error) {
	floor, lowest := span.To, max(span.From, span.To-pageReach)
	var inState map[dlq.ID]bool
	if s.State != "" {
		searched := letters
		searched.Spans = []client.Span{{Partition: span.Partition, From: lowest, To: span.To}}
		if inState, err = o.inState(ctx, s, searched, s.State); err != nil {
			return nil, 0, err
		}
	}
	for step := int64(limit); len(found) < limit && floor > lowest; step *= 4 {
		part, room := client.Span{Partition: span.Partition, From: max(lowest, floor-step), To: floor}, limit-len(found)
		floor = part.From
		var last []dlq.Summary
		err := readLetters(ctx, letters, part, func(l *dlq.Letter) error {
			if s.Matches(l) && (s.State == "" || inState[l.ID]) {
				last = append(last, s.Summarize(l))
				if len(last) > room {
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

// mergeNewest keeps each list's own order, which a sort would not where replicas' clocks differ.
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

func (o Office) addFates(ctx context.Context, topic string, letters []dlq.Summary) error {
	if len(letters) == 0 {
		return nil
	}
	fates := map[dlq.ID]dlq.Fate{}
	for _, l := range letters {
		fates[l.RawID] = dlq.Waiting
	}
	oldest := slices.MinFunc(letters, func(a, b dlq.Summary) int { return a.Written.Compare(b.Written) }).Written
	err := o.readMarks(ctx, topic, oldest, false, func(d decision, _ *kgo.Record) {
		// A letter that was published stays so, even if it was taken again and skipped.
		if fate, listed := fates[d.id]; listed && fate != dlq.Published {
			fates[d.id] = d.fate
		}
	})
	for i := range letters {
		letters[i].Fate = fates[letters[i].RawID]
	}
	return err
}

// Find returns the letter with a place or an id. An id takes a search.
func (o Office) Find(ctx context.Context, s dlq.Selection, name string) (dlq.Summary, *dlq.Letter, error) {
	place, placed := s.ParsePlace(name)
	id, identified := dlq.ParseID(name)
	if !placed && !identified {
		return dlq.Summary{}, nil, dlq.ErrName
	}
	topics, _, err := o.open(ctx, s)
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
	err = o.addFates(ctx, s.Topic, summaries)
	return summaries[0], found, err
}
