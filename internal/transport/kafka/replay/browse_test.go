package replay

import (
	"errors"
	"slices"
	"testing"

	"contractgateway/internal/gate/dlq"
)

func TestPagesHoldEachLetterOnceNewestFirst(t *testing.T) {
	s := newSite(t, nil)
	var records []bad
	for n := range 23 {
		records = append(records, bad{value: value(n), partition: int32(n % 5 % 2), producer: []string{"web", "app", "app"}[n%3]})
	}
	s.divert(records...)
	for producer, want := range map[string]int{"": 23, "web": 8, "nobody": 0} {
		for _, limit := range []int{1, 3, 50} {
			selection := orders
			selection.Producer = producer
			var all []dlq.Summary
			places := map[string]bool{}
			for page := (dlq.Page{}); ; {
				var err error
				page, err = s.List(t.Context(), selection, page.Next, limit)
				s.must(err)
				if len(page.Letters) > limit {
					t.Fatalf("a page of %d has %d letters", limit, len(page.Letters))
				}
				for _, l := range page.Letters {
					all, places[l.Place] = append(all, l), true
				}
				if page.Next == "" {
					break
				}
			}
			if len(all) != want || len(places) != want || !slices.IsSortedFunc(all, func(a, b dlq.Summary) int { return b.Written.Compare(a.Written) }) {
				t.Errorf("pages of %d for %q hold %d letters in %d places, want %d in order", limit, producer, len(all), len(places), want)
			}
		}
	}
	for _, cursor := range []string{"x", "2:0", "0:-1"} {
		if _, err := s.List(t.Context(), orders, cursor, 1); !errors.Is(err, dlq.ErrCursor) {
			t.Errorf("the cursor %q gives %v", cursor, err)
		}
	}
}

func TestFindByPlaceOrID(t *testing.T) {
	s := newSite(t, nil)
	s.divertSome(4)
	summary, letter, err := s.Find(t.Context(), orders, "1:1")
	s.must(err)
	if string(letter.Original.Value) != value(3) || summary.ReplayAction != dlq.Waiting {
		t.Fatalf("1:1 is %+v", summary)
	}
	s.wantRun(s.request(), dlq.Report{Published: 4})
	if again, _, err := s.Find(t.Context(), orders, summary.ID); err != nil || again.Place != "1:1" || again.ReplayAction != dlq.Published {
		t.Errorf("its id gives %+v, %v", again, err)
	}
	for name, want := range map[string]error{"1:2": dlq.ErrNoLetter, "7:0": dlq.ErrNoLetter, "1": dlq.ErrName} {
		if _, _, err := s.Find(t.Context(), orders, name); !errors.Is(err, want) {
			t.Errorf("%s gives %v, want %v", name, err, want)
		}
	}
	// Topics may share a dead-letter topic.
	other := orders
	other.Topic = "refunds"
	if _, _, err := s.Find(t.Context(), other, "1:1"); !errors.Is(err, dlq.ErrNoLetter) {
		t.Errorf("another topic's letter gives %v", err)
	}
}
