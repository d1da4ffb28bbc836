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
	// healthyFor is how long a story's producer sends good records before its fault begins.
	healthyFor = 2 * time.Second
	// storyTimeout allows for an overloaded machine. A story normally takes far less time.
	storyTimeout = 2 * time.Minute
	pollInterval = 100 * time.Millisecond
)

// Step is one event in a story.
type Step struct {
	Story string `json:"story"`
	// Seconds counts from the start of the story.
	Seconds int    `json:"seconds"`
	What    string `json:"what"`
	// Page is the text of the page, for a step in which the owner is paged.
	Page string `json:"page,omitempty"`
	// Draft is the YAML of the contract, for a step in which the gateway drafts one.
	Draft string `json:"draft,omitempty"`
}

// story describes a producer that develops a fault, which is fixed after the topic's owner is paged.
type story struct {
	title, topic, producer, owner string
	// healthy, broken and fixed are the sentences that the demo prints at each stage.
	healthy, broken, fixed string
	every                  time.Duration
	// record returns the value of the nth record, or nil to send nothing.
	record func(n int, faulty bool) []byte
	// keepSending keeps the producer running after the story, because its silence would page the owner again.
	keepSending bool
	// drafted is set if the topic starts without a contract, and the fix is to accept a drift event.
	drafted bool
}

var stories = []story{{
	title: "A field turns null, and its owner is paged", topic: "signups", producer: "signup-form", owner: "growth",
	healthy: "signup-form writes to signups, whose contract allows email to be null in 2% of records.",
	broken:  "A bug drops one email in three. Each record is valid, but the rate is not.",
	fixed:   "The bug is fixed. Nobody tells the gateway.",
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
	fixed:   "It is restarted, and keeps sending from now on.",
	every:   time.Second, keepSending: true,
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
	fixed:   "The owner runs that command. Records with the new name are rewritten, and reach the topic again.",
	every:   50 * time.Millisecond, keepSending: true, drafted: true,
	record: func(n int, faulty bool) []byte {
		name := "amount_due"
		if faulty {
			name = "amount_total"
		}
		return fmt.Appendf(nil, `{"invoice_id":%d,%q:%d.50,"issued_at":%q}`, n, name, 20+n%70, time.Now().UTC().Format(time.RFC3339))
	},
}}

// runningStory is a story that has started. Read err only after the steps channel is closed.
type runningStory struct {
	story
	steps chan Step
	err   error
}

func (d *Demo) startStory(s story) *runningStory {
	const stepsInAStory = 6
	t := &runningStory{story: s, steps: make(chan Step, stepsInAStory)}
	d.producers.Go(func() {
		producing, stop := context.WithCancelCause(d.running)
		var faulty atomic.Bool
		d.producers.Go(func() { stop(s.produce(producing, d.Addr(), &faulty)) })
		t.err = d.runStory(producing, t, &faulty)
		if t.err != nil || !s.keepSending {
			stop(nil)
		}
		close(t.steps)
	})
	return t
}

func (d *Demo) runStory(ctx context.Context, t *runningStory, faulty *atomic.Bool) error {
	ctx, cancel := context.WithTimeout(ctx, storyTimeout)
	defer cancel()
	start := time.Now()
	emit := func(step Step) {
		step.Story = t.title
		step.Seconds = int(time.Since(start).Round(time.Second).Seconds())
		t.steps <- step
	}
	emit(Step{What: t.healthy})
	if !wait.For(ctx, healthyFor) {
		return context.Cause(ctx)
	}
	if t.drafted {
		draft, err := d.awaitDraft(ctx, t.topic)
		if err != nil {
			return err
		}
		emit(Step{What: "`gateway draft --live " + t.topic + "` prints this, which goes into the contracts folder as it is:", Draft: draft})
		if err := d.enforce(ctx, t.topic, draft); err != nil {
			return err
		}
	}
	faulty.Store(true)
	emit(Step{What: t.broken})
	page, err := d.awaitPage(ctx, t.owner, "Incident")
	if err != nil {
		return err
	}
	emit(Step{What: "The Slack channel of " + t.owner + " gets:", Page: page})
	if !t.drafted {
		faulty.Store(false)
	} else if err := d.acceptRename(ctx, t.topic); err != nil {
		return err
	}
	emit(Step{What: t.fixed})
	if page, err = d.awaitPage(ctx, t.owner, "Resolved"); err == nil {
		emit(Step{What: "The channel gets:", Page: page})
	}
	return err
}

// produce sends the story's records until the context ends or a record fails.
func (s story) produce(ctx context.Context, gateway string, faulty *atomic.Bool) error {
	client, err := newProducer(gateway, s.producer)
	if err != nil {
		return err
	}
	defer client.Close()
	for n := 1; err == nil; n++ {
		value := s.record(n, faulty.Load())
		if value != nil {
			err = client.ProduceSync(ctx, &kgo.Record{Topic: s.topic, Value: value, Headers: versionOne()}).FirstErr()
		}
		if err == nil && !wait.For(ctx, s.every) {
			err = context.Cause(ctx)
		}
	}
	return err
}

func (d *Demo) awaitPage(ctx context.Context, owner, prefix string) (string, error) {
	for wait.For(ctx, pollInterval) {
		for _, page := range d.slack.Pages(fakes.Slack, owner) {
			if strings.HasPrefix(page.Text, prefix) {
				return page.Text, nil
			}
		}
	}
	return "", fmt.Errorf("waiting for a page to %s: %w", owner, context.Cause(ctx))
}

// FollowPages passes each new page to onPage, until the context ends.
func (d *Demo) FollowPages(ctx context.Context, onPage func(owner, page string)) {
	for last := time.Now(); wait.For(ctx, pollInterval); {
		for _, page := range d.slack.Requests() {
			if page.At.After(last) {
				onPage(page.Inbox, page.Text)
				last = page.At
			}
		}
	}
}
