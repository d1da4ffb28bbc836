package schemas

import (
	"context"
	"errors"
	"fmt"
	"time"

	"contractgateway/internal/base/panics"
	"contractgateway/internal/format/schema"
	"contractgateway/internal/state/store"
)

const (
	lookupTimeout = 30 * time.Second
	// An unknown id may be registered at any time, so it is remembered only briefly.
	rememberUnknown = 10 * time.Second
	rememberFailure = 500 * time.Millisecond
	// storeHeadStart is how long the database has before the Schema Registry is asked too.
	storeHeadStart = 50 * time.Millisecond
	storeTimeout   = 2 * time.Second
	// storeBackoff is how long look-ups skip a database that has failed.
	storeBackoff = 5 * time.Second
)

// result is how a look-up ended.
type result int

const (
	fromDisk result = iota
	fromStore
	fetched
	unknown
	unusable
	failed
	limited
)

var resultNames = [...]string{"disk", "shared", "fetched", "unknown", "unusable", "failed", "limited"}

// lookup is the search for one schema.
type lookup struct {
	key
	name   string
	onDisk bool
	// lanes have paid for the look-up, unless the schema is on disk.
	lanes []lane
}

// complete runs a look-up, and gives its result to everyone who waits for it.
func (c *Cache) complete(l lookup, s *slot) {
	ctx, cancel := context.WithTimeout(c.open, lookupTimeout)
	defer cancel()
	source, outcome, err := c.find(ctx, l)
	weight := int64(minWeight)
	switch {
	case err == nil:
		if outcome != fromDisk {
			c.disk.write(l.name, source)
		}
		if outcome != fromStore && c.options.Store != nil {
			s.unshared.Store(&source)
		}
		weight = weigh(source)
		s.entry.File, err = c.parse(source)
		if err != nil {
			outcome, s.entry = unusable, Entry{Problem: fmt.Sprintf("schema %s cannot be parsed: %.500s", l.id, err)}
		}
	case errors.Is(err, errUnknown) && l.id.IsGUID: // An unknown GUID may be 16 bytes of a record's value.
		outcome, s.entry.Problem = unknown, "the Schema Registry has no schema with the record's GUID"
	case errors.Is(err, errUnknown):
		outcome, s.entry.Problem = unknown, fmt.Sprintf("the Schema Registry has no schema with id %s", l.id)
	case errors.Is(err, errTooLarge):
		outcome = unusable
		s.entry.Problem = fmt.Sprintf("schema %s is too large; the limits are %d MiB with its references, and %d references", l.id, schema.MaxText>>20, maxReferences)
	case errors.Is(err, errCyclic):
		outcome, s.entry.Problem = unusable, fmt.Sprintf("schema %s cannot be parsed: %s", l.id, err)
	default:
		outcome, s.err = failed, err
	}
	c.results[outcome].Add(1)
	switch outcome {
	case unknown:
		c.mu.Lock()
		c.admission.noteUnknown(l.key)
		c.mu.Unlock()
		time.AfterFunc(rememberUnknown, func() { c.forget(l, false) })
	case failed:
		time.AfterFunc(rememberFailure, func() { c.forget(l, errors.Is(err, errOutage)) })
	default:
		c.keep(l, s, weight)
	}
	s.finished.Store(true)
	close(s.done)
}

func (c *Cache) parse(source schema.Source) (file *schema.File, err error) {
	c.parsing <- struct{}{}
	defer func() { <-c.parsing }()
	err = panics.Catch(func() (err error) {
		file, err = c.options.Parse(source)
		return err
	})
	return file, err
}

// forget lets an id be looked up again. An outage is not the topic's fault, so it earns a refund.
func (c *Cache) forget(l lookup, refund bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.slots.Delete(l.key)
	c.unsettled--
	if refund && !l.onDisk {
		c.admission.refund(l.lanes)
	}
}

// keep counts a registered schema against the limit on memory.
func (c *Cache) keep(l lookup, s *slot, weight int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.unsettled--
	if !l.onDisk && s.entry.File != nil {
		c.admission.refund(l.lanes)
	}
	if !l.id.IsGUID {
		c.admission.highest = max(c.admission.highest, int64(l.id.Number))
	}
	// Room is made first, so that the new schema is not the one to go.
	c.memory.total += weight
	c.memory.trim(func(k key) int64 { return c.load(k).used.Load() }, func(k key) { c.slots.Delete(k) })
	c.memory.total -= weight
	c.memory.add(l.topic, l.key, weight)
	c.clock.Add(1)
	c.wakeRun()
}

func (c *Cache) find(ctx context.Context, l lookup) (schema.Source, result, error) {
	if l.onDisk {
		source, ok := c.disk.read(l.name)
		if ok {
			return source, fromDisk, nil
		}
	}
	shared := c.askStore(ctx, l.name)
	select {
	case source, ok := <-shared:
		if ok {
			return source, fromStore, nil
		}
	case <-time.After(storeHeadStart):
	}
	source, err := c.client.fetch(ctx, l.key)
	if err != nil {
		late, ok := <-shared
		if ok {
			return late, fromStore, nil
		}
	}
	return source, fetched, err
}

// askStore returns a channel that delivers the database's copy of a schema, if there is one, and is then closed.
func (c *Cache) askStore(ctx context.Context, name string) <-chan schema.Source {
	answer := make(chan schema.Source, 1)
	if c.options.Store == nil || time.Now().UnixNano() < c.skipStoreUntil.Load() {
		close(answer)
		return answer
	}
	c.running.Go(func() {
		defer close(answer)
		query, cancel := context.WithTimeout(ctx, storeTimeout)
		defer cancel()
		source, err := c.options.Store.WriterSchema(query, name)
		if err == nil {
			answer <- source
		} else if !errors.Is(err, store.ErrNotFound) && ctx.Err() == nil {
			c.skipStoreUntil.Store(time.Now().Add(storeBackoff).UnixNano())
		}
	})
	return answer
}
