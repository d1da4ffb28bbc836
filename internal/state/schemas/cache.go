// Package schemas finds the writer schema that a record's schema id names. It looks in memory, on disk, in the
// database that replicas share, and last in the Schema Registry. It also stores the version chosen for each schema.
package schemas

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"hash/maphash"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/otel/attribute"

	"contractgateway/internal/base/hint"
	"contractgateway/internal/base/telemetry"
	"contractgateway/internal/config"
	"contractgateway/internal/format/schema"
	"contractgateway/internal/state/store"
)

// maxUnsettled limits the look-ups that are running, together with the misses and failures that are remembered.
const maxUnsettled = 2048

// Entry is the result of a look-up.
type Entry = schema.Entry

// Options sets up a Cache.
type Options struct {
	Settings config.SchemaRegistry
	// Store may be nil. Then neither schemas nor version choices are shared.
	Store *store.Store
	// Dir is the folder for copies of schemas. If it is empty, none are kept.
	Dir       string
	Parse     func(schema.Source) (*schema.File, error)
	Log       *slog.Logger
	Telemetry *telemetry.Telemetry
}

// key includes the topic, because a topic's subject decides the context in which an id is looked up.
type key struct {
	topic string
	id    ID
}

// slot is one look-up. Its results may be read once it is finished.
type slot struct {
	done     chan struct{}
	finished atomic.Bool
	entry    Entry
	err      error
	// used is the Cache's clock at the last hit. It stays zero until the first.
	used atomic.Int64
	// unshared is the schema, while it has yet to be written to the database.
	unshared atomic.Pointer[schema.Source]
}

// Cache is safe for concurrent use.
type Cache struct {
	options Options
	// registry identifies the Schema Registry and the context.
	registry string
	client   *client
	disk     *disk
	// slots maps a key to its *slot.
	slots sync.Map
	// clock advances whenever a schema is added.
	clock   atomic.Int64
	results [len(resultNames)]atomic.Int64
	// parsing limits the schemas that are parsed at once.
	parsing chan struct{}
	// skipStoreUntil is in Unix nanoseconds.
	skipStoreUntil atomic.Int64
	choices        choices
	wake           chan struct{}

	open    context.Context
	close   context.CancelFunc
	running sync.WaitGroup

	mu        sync.Mutex
	admission admission
	memory    ledger[key]
	unsettled int
}

// New returns a cache without contacting any server. Call Run to share what it learns, and Close when it is no longer needed.
func New(options Options) (*Cache, error) {
	options.Log = cmp.Or(options.Log, slog.New(slog.DiscardHandler))
	client, err := newClient(options.Settings, options.Log)
	if err != nil {
		return nil, err
	}
	c := &Cache{
		options: options, client: client, disk: openDisk(options.Dir, options.Log),
		registry:  fmt.Sprintf("%q %q", slices.Sorted(slices.Values(options.Settings.URLs)), options.Settings.Context),
		parsing:   make(chan struct{}, 2),
		choices:   choices{perTopic: map[string]int{}},
		wake:      make(chan struct{}, 1),
		admission: admission{fullAt: map[lane]time.Time{}, seed: maphash.MakeSeed()},
		memory:    newLedger[key](maxInMemory),
	}
	c.open, c.close = context.WithCancel(context.Background())
	options.Telemetry.Flag("gateway.schema_registry.up", "1 unless the Schema Registry was down at the last request.", func() bool { return !client.failing.Load() })
	options.Telemetry.Total("gateway.schema.lookups", "Look-ups of schema ids that were not in memory.", func(report func(int64, ...attribute.KeyValue)) {
		for i, name := range resultNames {
			report(c.results[i].Load(), attribute.String("result", name))
		}
	})
	return c, nil
}

// Failing reports whether the Schema Registry was down at the last request. The refusal of one request does not count.
func (c *Cache) Failing() bool { return c.client.failing.Load() }

// Close cancels the running look-ups, and waits for them.
func (c *Cache) Close() {
	c.mu.Lock()
	c.close()
	c.mu.Unlock()
	c.running.Wait()
	registry, provider := c.client.transport.pools()
	registry.CloseIdleConnections()
	provider.CloseIdleConnections()
}

// Known returns what is in memory, and never waits. A hit takes no lock and allocates
// nothing. A miss starts a look-up in the background, if the limits allow.
func (c *Cache) Known(topic string, id ID) (Entry, bool) { return c.slotFor(topic, id, false).result() }

// Request is Known for a caller that will wait for the schema, so the allowance for background look-ups does not apply.
func (c *Cache) Request(topic string, id ID) (Entry, bool) {
	return c.slotFor(topic, id, true).result()
}

func (s *slot) result() (Entry, bool) {
	if s == nil || !s.finished.Load() || s.err != nil {
		return Entry{}, false
	}
	return s.entry, true
}

// Resolve waits for the look-up of an id. An error is never the record's fault, and means that the caller should try again.
func (c *Cache) Resolve(ctx context.Context, topic string, id ID) (Entry, error) {
	s := c.slotFor(topic, id, true)
	if s == nil {
		return Entry{}, cmp.Or(c.client.backingOff(), errLimited)
	}
	if !s.finished.Load() {
		select {
		case <-s.done:
		case <-ctx.Done():
			return Entry{}, hint.With(fmt.Errorf("the schema id is still being looked up: %w", ctx.Err()), "try again; if this lasts, check the Schema Registry")
		}
	}
	return s.entry, s.err
}

func (c *Cache) load(k key) *slot {
	value, _ := c.slots.Load(k)
	s, _ := value.(*slot)
	return s
}

// slotFor returns nil if the id needs a look-up that the limits do not allow.
func (c *Cache) slotFor(topic string, id ID, awaited bool) *slot {
	s := c.load(key{topic, id})
	if s == nil {
		return c.start(key{strings.Clone(topic), id}, awaited)
	}
	now := c.clock.Load()
	if s.used.Load() != now { // Most hits only read, so that cores do not contend for the slot.
		s.used.Store(now)
	}
	return s
}

func (c *Cache) start(k key, awaited bool) *slot {
	l := lookup{key: k, name: c.nameOf(k)}
	l.onDisk = c.disk.touch(l.name)
	c.mu.Lock()
	defer c.mu.Unlock()
	s := c.load(k)
	if s != nil || c.open.Err() != nil {
		return s
	}
	// A schema on disk is exempt from the limits, so that invented ids cannot hold it up after a restart.
	if !l.onDisk {
		if c.unsettled < maxUnsettled {
			l.lanes = c.admission.admit(k, awaited, time.Now())
		}
		if l.lanes == nil {
			c.results[limited].Add(1)
			return nil
		}
	}
	s = &slot{done: make(chan struct{})}
	c.unsettled++
	c.slots.Store(k, s)
	c.running.Go(func() { c.complete(l, s) })
	return s
}

// nameOf returns a schema's name on disk and in the database. It is stored, so it must never change.
func (c *Cache) nameOf(k key) string {
	topic := sha256.Sum256([]byte(k.topic))
	id := sha256.Sum256([]byte(c.registry + " " + k.id.String()))
	return fmt.Sprintf("%x-%x.json", topic[:16], id[:16])
}
