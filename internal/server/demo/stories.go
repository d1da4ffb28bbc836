package demo

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"contractgateway/internal/base/wait"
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
	// Draft is the contract that the gateway wrote, if that is what happened.
	Draft string `json:"draft,omitempty"`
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
	// drafted starts without a contract, and is mended by accepting its drift.
	drafted bool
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
}, {
	title: "A contract is drafted, and a field is renamed", topic: "invoices", producer: "billing", owner: "accounts",
	healthy: "billing writes to invoices, which has no contract. The gateway observes.",
	broken:  "The draft is in force. Then a release renames amount_due to amount_total.",
	mended:  "The owner runs that command. Records with the new name are rewritten, and land again.",
	every:   50 * time.Millisecond, lasts: true, drafted: true,
	record: func(n int, faulty bool) []byte {
		name := "amount_due"
		if faulty {
			name = "amount_total"
		}
		return fmt.Appendf(nil, `{"invoice_id":%d,%q:%d.50,"issued_at":%q}`, n, name, 20+n%70, time.Now().UTC().Format(time.RFC3339))
	},
}}

// telling is a story under way. Its error is set once its steps are closed.
type telling struct {
	story
	steps chan Step
	err   error
}

func (d *Demo) begin(s story) *telling {
	const stepsInAStory = 6
	t := &telling{story: s, steps: make(chan Step, stepsInAStory)}
	d.producers.Go(func() {
		producing, stop := context.WithCancelCause(d.running)
		var faulty atomic.Bool
		d.producers.Go(func() { stop(s.produce(producing, d.Addr(), &faulty)) })
		t.err = d.act(producing, t, &faulty)
		if t.err != nil || !s.lasts {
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
	stepAt := func(what string) Step {
		return Step{Story: t.title, Seconds: int(time.Since(start).Round(time.Second).Seconds()), What: what}
	}
	step := func(what, page string) {
		s := stepAt(what)
		s.Page = page
		t.steps <- s
	}
	step(t.healthy, "")
	if err := pause(ctx, healthyFor); err != nil {
		return err
	}
	if t.drafted {
		draft, err := d.awaitDraft(ctx, t.topic)
		if err != nil {
			return err
		}
		s := stepAt("`gateway draft --live " + t.topic + "` prints this, which goes into the contracts folder as it is:")
		s.Draft = draft
		t.steps <- s
		if err := d.enforce(ctx, t.topic, draft); err != nil {
			return err
		}
	}
	faulty.Store(true)
	step(t.broken, "")
	page, err := d.awaitPage(ctx, t.owner, "Incident")
	if err != nil {
		return err
	}
	step("The Slack channel of "+t.owner+" gets:", page)
	if !t.drafted {
		faulty.Store(false)
	} else if err := d.acceptRename(ctx, t.topic); err != nil {
		return err
	}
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
			err = pause(ctx, s.every)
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
		if err := pause(ctx, pagePoll); err != nil {
			return "", fmt.Errorf("waiting for a page to %s: %w", owner, err)
		}
	}
}

// FollowPages hands each further page to tell, until the context ends.
func (d *Demo) FollowPages(ctx context.Context, tell func(owner, page string)) {
	for last := time.Now(); wait.For(ctx, pagePoll); {
		for _, page := range d.slack.Requests() {
			if page.At.After(last) {
				tell(page.Inbox, page.Text)
				last = page.At
			}
		}
	}
}

// pause returns why the context ended, if it does so first.
func pause(ctx context.Context, d time.Duration) error {
	if wait.For(ctx, d) {
		return nil
	}
	return context.Cause(ctx)
}
