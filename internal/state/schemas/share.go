package schemas

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"

	"contractgateway/contract"
	"contractgateway/internal/base/logonce"
	"contractgateway/internal/base/wait"
	"contractgateway/internal/state/revisions"
	"contractgateway/internal/state/store"
)

const (
	// maxChoices limits the version choices that are queued or remembered. A choice
	// beyond the limit is dropped, and is queued when a later record leads to it again.
	maxChoices = 10_000
	// rememberChoice is how long a written choice is not queued again. By then the rules hold
	// the choice that won. It must be forgotten, since its version may be retired and applied again.
	rememberChoice = 10 * time.Second
	writeTimeout   = 10 * time.Second
	writeInterval  = time.Second
)

// choices holds the version choices that wait to be written.
type choices struct {
	// seen holds each store.SchemaVersion that is queued, or was written recently.
	seen sync.Map

	mu       sync.Mutex
	queue    []store.SchemaVersion
	total    int
	perTopic map[string]int
}

// Chose queues the contract version that was chosen for a writer schema, for Run to store. The first choice that
// reaches the database wins. Chose never waits, and takes no lock and allocates nothing for a choice that is queued.
func (c *Cache) Chose(topic, fingerprint, version string) {
	q := &c.choices
	_, seen := q.seen.Load(store.SchemaVersion{Topic: topic, Fingerprint: fingerprint, Version: version})
	if seen || c.options.Store == nil {
		return
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.total >= maxChoices || q.perTopic[topic] >= store.MaxSchemaVersions {
		return
	}
	choice := store.SchemaVersion{Topic: strings.Clone(topic), Fingerprint: strings.Clone(fingerprint), Version: strings.Clone(version)}
	_, seen = q.seen.LoadOrStore(choice, true)
	if !seen {
		q.queue = append(q.queue, choice)
		q.total++
		q.perTopic[choice.Topic]++
		c.wakeRun()
	}
}

func (q *choices) forget(choice store.SchemaVersion) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.seen.Delete(choice)
	q.total--
	q.perTopic[choice.Topic]--
	if q.perTopic[choice.Topic] == 0 {
		delete(q.perTopic, choice.Topic)
	}
}

func (c *Cache) wakeRun() {
	select {
	case c.wake <- struct{}{}:
	default:
	}
}

// Run writes version choices and new schemas to the database until ctx ends, and retries what fails. Call it once.
func (c *Cache) Run(ctx context.Context) {
	failures := logonce.Log{Logger: c.options.Log, Recovered: "schemas are shared with other replicas again"}
	full := logonce.Log{Logger: c.options.Log}
	var lastRound int64
	for {
		select {
		case <-ctx.Done():
			return
		case <-c.wake:
		}
		round := c.clock.Load()
		c.touchFilesUsedSince(lastRound)
		lastRound = round
		err := errors.Join(c.writeChoices(ctx, &full), c.writeSchemas(ctx))
		if ctx.Err() != nil {
			return
		}
		failures.Result("cannot share schemas and their versions with other replicas", err)
		if err != nil {
			c.wakeRun()
		}
		wait.For(ctx, writeInterval)
	}
}

// touchFilesUsedSince keeps the files of the schemas in use from being evicted.
func (c *Cache) touchFilesUsedSince(clock int64) {
	for k, s := range c.slots.Range {
		if s.(*slot).used.Load() >= clock {
			c.disk.touch(c.nameOf(k.(key)))
		}
	}
}

func (c *Cache) writeChoices(ctx context.Context, full *logonce.Log) error {
	q := &c.choices
	q.mu.Lock()
	queued := q.queue
	q.mu.Unlock()
	for _, choice := range queued {
		write, cancel := context.WithTimeout(ctx, writeTimeout)
		err := c.options.Store.Tx(write, store.LockRules, func(tx store.Queries) error {
			checked, err := c.preferExact(write, tx, choice)
			if err == nil {
				_, err = tx.ChooseSchemaVersion(write, checked)
			}
			return err
		})
		cancel()
		if errors.Is(err, store.ErrTooManySchemaVersions) {
			full.Report(logonce.Entry{Level: slog.LevelWarn, Message: "the version for a new schema is not stored", Topic: choice.Topic, Err: err})
		} else if err != nil {
			return err
		}
		q.mu.Lock()
		q.queue = q.queue[1:]
		q.mu.Unlock()
		time.AfterFunc(rememberChoice, func() { q.forget(choice) })
	}
	return nil
}

// preferExact corrects a choice that was made before this replica had loaded a version with that very schema.
func (c *Cache) preferExact(ctx context.Context, tx store.Queries, choice store.SchemaVersion) (store.SchemaVersion, error) {
	rows, err := tx.LiveRevisions(ctx, choice.Topic)
	if err != nil {
		return choice, err
	}
	live := revisions.Contracts(revisions.New(c.options.Store).LiveIn(rows))
	exact := slices.DeleteFunc(live, func(v *contract.Contract) bool {
		return v.Framing == contract.FramingNone || v.Schema == nil || v.Schema.Writer == nil || v.Schema.Writer.Fingerprint() != choice.Fingerprint
	})
	if len(exact) > 0 && !slices.ContainsFunc(exact, func(v *contract.Contract) bool { return v.Version.String() == choice.Version }) {
		choice.Version = slices.MaxFunc(exact, revisions.CompareIdentity).Version.String()
	}
	return choice, nil
}

func (c *Cache) writeSchemas(ctx context.Context) error {
	for stored, value := range c.slots.Range {
		k, s := stored.(key), value.(*slot)
		source := s.unshared.Load()
		if source == nil {
			continue
		}
		write, cancel := context.WithTimeout(ctx, writeTimeout)
		err := c.options.Store.AddWriterSchema(write, store.WriterSchema{Name: c.nameOf(k), Topic: k.topic, Weight: weigh(*source), Source: *source}, maxStored, time.Now())
		cancel()
		if err != nil {
			return err
		}
		s.unshared.Store(nil)
	}
	return nil
}
