package replay

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"contractgateway/internal/transport/kafka/client"
	"contractgateway/internal/transport/kafka/deadletter"
	"contractgateway/validate"
)

// pageReach bounds the offsets of each partition that are searched for one page.
const pageReach = 50_000

// Summary is a letter without anything of its record's content.
type Summary struct {
	Place      string               `json:"place" doc:"PARTITION:OFFSET in the dead-letter topic, or TOPIC:PARTITION:OFFSET in another of the topic's"`
	ID         string               `json:"id" doc:"Its gateway.id"`
	Written    time.Time            `json:"written"`
	Outcome    deadletter.Outcome   `json:"outcome" enum:"diverted,rejected"`
	Fate       Fate                 `json:"replay,omitempty" doc:"What a replay did with it: published, superseded or identical"`
	Owner      string               `json:"owner"`
	Version    string               `json:"version"`
	Producer   string               `json:"producer"`
	Partition  int32                `json:"partition" doc:"Where the record was going"`
	Timestamp  time.Time            `json:"timestamp" doc:"The record's own"`
	Size       int                  `json:"size" doc:"Of the value, in bytes"`
	Violations []validate.Violation `json:"violations"`

	place Place
	id    deadletter.ID
}

func (s Selection) summarize(l *deadletter.Letter) Summary {
	return Summary{
		Place: s.formatPlace(placeOf(l)), ID: l.ID.String(), Written: l.Written.UTC(), Outcome: l.Outcome,
		Owner: l.Owner, Version: l.Version, Producer: l.Producer, Partition: l.Original.Partition,
		Timestamp: l.Original.Timestamp.UTC(), Size: len(l.Original.Value), Violations: l.Violations(),
		place: placeOf(l), id: l.ID,
	}
}

// Page is letters, newest first.
type Page struct {
	Letters []Summary `json:"letters"`
	Next    string    `json:"next,omitempty" doc:"The cursor for older letters. A page may be short, or empty, and still have one"`

	Unsearched []string `json:"unsearched,omitempty" doc:"Topics that may hold earlier letters, but that the gateway may not describe"`
}

// ErrCursor reports a cursor that no Page gave.
var ErrCursor = errors.New("the cursor is not one that a page gave")

// List returns up to limit letters from before a cursor, or the newest if that is empty.
func (o Office) List(ctx context.Context, s Selection, cursor string, limit int) (Page, error) {
	topics, denied, err := o.open(ctx, s)
	if err == nil {
		err = s.applyCursor(topics, cursor)
	}
	if err != nil {
		return Page{}, err
	}
	page := Page{Letters: []Summary{}, Unsearched: denied}
	// rest holds, for each partition, the offsets that later pages must search.
	rest := map[string][]client.Span{}
	for _, letters := range topics {
		rest[letters.Name] = slices.Clone(letters.Spans)
		for i, span := range letters.Spans {
			found, floor, err := o.lastOf(ctx, s, letters, span, limit)
			if err != nil {
				return Page{}, err
			}
			rest[letters.Name][i].To, page.Letters = floor, mergeNewest(page.Letters, found)
			// What does not fit this page is where the next one starts.
			for _, older := range page.Letters[min(limit, len(page.Letters)):] {
				unlisted := &rest[older.place.Topic][older.place.Partition]
				unlisted.To = max(unlisted.To, older.place.Offset+1)
			}
			page.Letters = page.Letters[:min(limit, len(page.Letters))]
		}
	}
	var ends []string
	more := false
	for _, letters := range topics {
		for _, span := range rest[letters.Name] {
			ends = append(ends, s.formatPlace(Place{letters.Name, span.Partition, span.To}))
			more = more || span.To > span.From
		}
	}
	if more {
		page.Next = strings.Join(ends, ",")
	}
	return page, o.addFates(ctx, s.Topic, page.Letters)
}

// applyCursor ends each span at the cursor's place in its partition.
func (s Selection) applyCursor(topics []client.TopicReader, cursor string) error {
	for text := range strings.FieldsFuncSeq(cursor, func(r rune) bool { return r == ',' }) {
		before, ok := s.parsePlace(text)
		at := slices.IndexFunc(topics, func(t client.TopicReader) bool { return t.Name == before.Topic })
		if !ok || at < 0 || int(before.Partition) >= len(topics[at].Spans) {
			return ErrCursor
		}
		span := &topics[at].Spans[before.Partition]
		span.To = max(span.From, min(span.To, before.Offset))
	}
	return nil
}

// lastOf returns a span's last letters, last first, and the offset from which there are no others.
func (o Office) lastOf(ctx context.Context, s Selection, letters client.TopicReader, span client.Span, limit int) (found []Summary, floor int64, err error) {
	floor, lowest := span.To, max(span.From, span.To-pageReach)
	var inState map[deadletter.ID]bool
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
		var last []Summary
		err := readLetters(ctx, letters, part, func(l *deadletter.Letter) error {
			if s.Matches(l) && (s.State == "" || inState[l.ID]) {
				last = append(last, s.summarize(l))
				if len(last) > room {
					floor, last = last[0].place.Offset+1, last[1:]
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
func mergeNewest(a, b []Summary) []Summary {
	merged := make([]Summary, 0, len(a)+len(b))
	for len(a) > 0 && len(b) > 0 {
		if b[0].Written.After(a[0].Written) {
			merged, b = append(merged, b[0]), b[1:]
		} else {
			merged, a = append(merged, a[0]), a[1:]
		}
	}
	return append(append(merged, a...), b...)
}

func (o Office) addFates(ctx context.Context, topic string, letters []Summary) error {
	if len(letters) == 0 {
		return nil
	}
	fates := map[deadletter.ID]Fate{}
	for _, l := range letters {
		fates[l.id] = Waiting
	}
	oldest := slices.MinFunc(letters, func(a, b Summary) int { return a.Written.Compare(b.Written) }).Written
	err := o.readMarks(ctx, topic, oldest, false, func(d decision, _ *kgo.Record) {
		// A letter that was published stays so, even if it was taken again and skipped.
		if fate, listed := fates[d.id]; listed && fate != Published {
			fates[d.id] = d.fate
		}
	})
	for i := range letters {
		letters[i].Fate = fates[letters[i].id]
	}
	return err
}

// The errors of Find.
var (
	ErrName     = errors.New("a letter is named by its place, such as 0:17, or by its gateway.id")
	ErrNoLetter = errors.New("there is no such letter")
)

// Find returns the letter with a place or an id. An id takes a search.
func (o Office) Find(ctx context.Context, s Selection, name string) (Summary, *deadletter.Letter, error) {
	place, placed := s.parsePlace(name)
	id, identified := deadletter.ParseID(name)
	if !placed && !identified {
		return Summary{}, nil, ErrName
	}
	topics, _, err := o.open(ctx, s)
	var found *deadletter.Letter
	for _, letters := range topics {
		for i := 0; i < len(letters.Spans) && found == nil && err == nil; i++ {
			span := letters.Spans[i]
			if placed && (letters.Name != place.Topic || span.Partition != place.Partition) {
				continue
			} else if placed {
				span.From, span.To = max(span.From, place.Offset), min(span.To, place.Offset+1)
			}
			err = readLetters(ctx, letters, span, func(l *deadletter.Letter) error {
				if s.Matches(l) && (placed || l.ID == id) {
					found = l
					return errEnough
				}
				return nil
			})
		}
	}
	if found == nil {
		return Summary{}, nil, cmp.Or(err, ErrNoLetter)
	}
	summaries := []Summary{s.summarize(found)}
	err = o.addFates(ctx, s.Topic, summaries)
	return summaries[0], found, err
}
