package replay

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"contractgateway/internal/kafka/deadletter"
	"contractgateway/internal/kafka/recorded"
	"contractgateway/validate"
)

// pageReach bounds the offsets of each partition that are searched for one page.
const pageReach = 50_000

// Place is where a letter lies in its dead-letter topic.
type Place struct {
	Partition int32
	Offset    int64
}

func placeOf(l *deadletter.Letter) Place { return Place{l.Partition, l.Offset} }

func (p Place) String() string { return fmt.Sprintf("%d:%d", p.Partition, p.Offset) }

// ParsePlace reads PARTITION:OFFSET.
func ParsePlace(text string) (Place, bool) {
	partitionText, offsetText, _ := strings.Cut(text, ":")
	partition, partitionErr := strconv.ParseUint(partitionText, 10, 31)
	offset, offsetErr := strconv.ParseUint(offsetText, 10, 62)
	return Place{int32(partition), int64(offset)}, partitionErr == nil && offsetErr == nil
}

// Summary is a letter without anything of its record's content.
type Summary struct {
	Place      string               `json:"place" doc:"PARTITION:OFFSET in the dead-letter topic"`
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

func summarize(l *deadletter.Letter) Summary {
	return Summary{
		Place: placeOf(l).String(), ID: l.ID.String(), Written: l.Written.UTC(), Outcome: l.Outcome,
		Owner: l.Owner, Version: l.Version, Producer: l.Producer, Partition: l.Original.Partition,
		Timestamp: l.Original.Timestamp.UTC(), Size: len(l.Original.Value), Violations: l.Violations(),
		place: placeOf(l), id: l.ID,
	}
}

// Page is letters, newest first.
type Page struct {
	Letters []Summary `json:"letters"`
	Next    string    `json:"next,omitempty" doc:"The cursor for older letters. A page may be short, or empty, and still have one"`
}

// ErrCursor reports a cursor that no Page gave.
var ErrCursor = errors.New("the cursor is not one that a page gave")

// List returns up to limit letters from before a cursor, or the newest if that is empty.
func (o Office) List(ctx context.Context, s Selection, cursor string, limit int) (Page, error) {
	letters, err := o.open(ctx, s)
	if err != nil {
		return Page{}, err
	}
	for text := range strings.FieldsFuncSeq(cursor, func(r rune) bool { return r == ',' }) {
		before, ok := ParsePlace(text)
		if !ok || int(before.Partition) >= len(letters.Spans) {
			return Page{}, ErrCursor
		}
		span := &letters.Spans[before.Partition]
		span.To = max(span.From, min(span.To, before.Offset))
	}
	page, searched := Page{Letters: []Summary{}}, slices.Clone(letters.Spans)
	for i, span := range letters.Spans {
		found, floor, err := lastOf(ctx, s, letters, span, limit)
		if err != nil {
			return Page{}, err
		}
		searched[i].To, page.Letters = floor, mergeNewest(page.Letters, found)
		// What does not fit this page is where the next one starts.
		for _, older := range page.Letters[min(limit, len(page.Letters)):] {
			rest := &searched[older.place.Partition]
			rest.To = max(rest.To, older.place.Offset+1)
		}
		page.Letters = page.Letters[:min(limit, len(page.Letters))]
	}
	if slices.ContainsFunc(searched, func(rest recorded.Span) bool { return rest.To > rest.From }) {
		for _, rest := range searched {
			page.Next += "," + Place{rest.Partition, rest.To}.String()
		}
		page.Next = page.Next[1:]
	}
	return page, o.addFates(ctx, s.Topic, page.Letters)
}

// lastOf returns a span's last letters, last first, and the offset from which there are no others.
func lastOf(ctx context.Context, s Selection, letters recorded.Topic, span recorded.Span, limit int) (found []Summary, floor int64, err error) {
	floor, lowest := span.To, max(span.From, span.To-pageReach)
	for step := int64(limit); len(found) < limit && floor > lowest; step *= 4 {
		part, room := recorded.Span{Partition: span.Partition, From: max(lowest, floor-step), To: floor}, limit-len(found)
		floor = part.From
		var last []Summary
		err := readLetters(ctx, letters, part, func(l *deadletter.Letter) error {
			if s.Matches(l) {
				if last = append(last, summarize(l)); len(last) > room {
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
	err := o.readMarks(ctx, topic, oldest, false, func(id deadletter.ID, _ digest, fate Fate) {
		if _, listed := fates[id]; listed {
			fates[id] = fate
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
	place, placed := ParsePlace(name)
	id, identified := deadletter.ParseID(name)
	if !placed && !identified {
		return Summary{}, nil, ErrName
	}
	letters, err := o.open(ctx, s)
	var found *deadletter.Letter
	for i := 0; i < len(letters.Spans) && found == nil && err == nil; i++ {
		span := letters.Spans[i]
		if placed && span.Partition != place.Partition {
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
	if found == nil {
		return Summary{}, nil, cmp.Or(err, ErrNoLetter)
	}
	summaries := []Summary{summarize(found)}
	err = o.addFates(ctx, s.Topic, summaries)
	return summaries[0], found, err
}
