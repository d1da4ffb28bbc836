package demo

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"contractgateway/internal/watch/pager/fakes"
)

const (
	// healthyFor is how long a producer behaves before its fault.
	healthyFor = 2 * time.Second
	// storyTimeout is for a machine that is overloaded. A story takes a fraction of it.
	storyTimeout = 2 * time.Minute
	// pagePoll is the time between looks at what Slack has been sent.
	pagePoll = 100 * time.Millisecond
)

// Step is one moment in the story of an incident.
type Step struct {
	Story string `json:"story"`
	// Seconds counts from the start of the story.
	Seconds int    `json:"seconds"`
	What    string `json:"what"`
	// Page is the text that the owner was sent, if that is what happened.
	Page string `json:"page,omitempty"`
}

// story is a producer that develops a fault, and is put right once its owner is paged.
type story struct {
	title, topic, producer, owner string
	// healthy, broken and mended say what the producer does at each stage.
	healthy, broken, mended string
	every                   time.Duration
	// record returns the nth value, or nil to send nothing.
	record func(n int, faulty bool) []byte
	// lasts keeps the producer going after its story, because its silence would page again.
	lasts bool
}

var stories = []story{{
	title: "A field turns null, and its owner is paged", topic: "signups", producer: "signup-form", owner: "growth",
	healthy: "signup-form writes to signups, whose contract allows email to be null in 2% of records.",
	broken:  "A bug drops one email in three. Each record is valid, but the rate is not.",
	mended:  "The bug is fixed. Nobody tells the gateway.",
	every:   20 * time.Millisecond,
	record: func(n int, faulty bool) []byte {
		if faulty && n%3 == 0 {
			return fmt.Appendf(nil, `{"user_id":%d,"email":null}`, n)
		}
		return fmt.Appendf(nil, `{"user_id":%d,"email":"u%[1]d@example.com"}`, n)
	},
}, {
	title: "Meanwhile, a producer falls silent", topic: "shipments", producer: "warehouse", owner: "logistics",
	healthy: "warehouse writes to shipments, whose contract promises a record every 4s.",
	broken:  "It hangs, without an error.",
	mended:  "It is restarted, and keeps sending from now on.",
	every:   time.Second, lasts: true,
	record: func(n int, faulty bool) []byte {
		if faulty {
			return nil
		}
		return fmt.Appendf(nil, `{"order_id":%d}`, n)
	},
}}

// telling is a story under way. Its error is set once its steps are closed.
type telling struct {
	story
	steps chan Step
	err   error
}

func (d *Demo) begin(s story) *telling {
	const stepsInAStory = 5
	t := &telling{story: s, steps: make(chan Step, stepsInAStory)}
	d.producers.Go(func() {
		producing, stop := context.WithCancelCause(d.running)
		var faulty atomic.Bool
		d.producers.Go(func() { stop(s.produce(producing, d.Addr(), &faulty)) })
		if t.err = d.act(producing, t, &faulty); t.err != nil || !s.lasts {
			stop(nil)
		}
		close(t.steps)
	})
	return t
}

func (d *Demo) act(ctx context.Context, t *telling, faulty *atomic.Bool) error {
	ctx, cancel := context.WithTimeout(ctx, storyTimeout)
	defer cancel()
	start := time.Now()
	step := func(what, page string) {
		t.steps <- Step{t.title, int(time.Since(start).Round(time.Second).Seconds()), what, page}
	}
	step(t.healthy, "")
	if err := wait(ctx, healthyFor); err != nil {
		return err
	}
	faulty.Store(true)
	step(t.broken, "")
	page, err := d.awaitPage(ctx, t.owner, "Incident")
	if err != nil {
		return err
	}
	step("The Slack channel of "+t.owner+" gets:", page)
	faulty.Store(false)
	step(t.mended, "")
	if page, err = d.awaitPage(ctx, t.owner, "Resolved"); err == nil {
		step("The channel gets:", page)
	}
	return err
}

// produce runs until the context ends or a record fails.
func (s story) produce(ctx context.Context, gateway string, faulty *atomic.Bool) error {
	client, err := newProducer(gateway, s.producer)
	if err != nil {
		return err
	}
	defer client.Close()
	for n := 1; err == nil; n++ {
		if value := s.record(n, faulty.Load()); value != nil {
			err = client.ProduceSync(ctx, &kgo.Record{Topic: s.topic, Value: value, Headers: versionOne()}).FirstErr()
		}
		if err == nil {
			err = wait(ctx, s.every)
		}
	}
	return err
}

func (d *Demo) awaitPage(ctx context.Context, owner, prefix string) (string, error) {
	for {
		for _, page := range d.slack.Pages(fakes.Slack, owner) {
			if strings.HasPrefix(page.Text, prefix) {
				return page.Text, nil
			}
		}
		if err := wait(ctx, pagePoll); err != nil {
			return "", fmt.Errorf("waiting for a page to %s: %w", owner, err)
		}
	}
}

// FollowPages hands each further page to tell, until the context ends.
func (d *Demo) FollowPages(ctx context.Context, tell func(owner, page string)) {
	for last := time.Now(); wait(ctx, pagePoll) == nil; {
		for _, page := range d.slack.Requests() {
			if page.At.After(last) {
				tell(page.Inbox, page.Text)
				last = page.At
			}
		}
	}
}

func wait(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(d):
		return nil
	}
}
