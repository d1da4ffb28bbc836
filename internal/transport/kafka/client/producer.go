package client

import (
	"sync"

	"github.com/twmb/franz-go/pkg/kgo"
)

// SharedProducer shares one producing client, and replaces the client when its metadata for a topic is out of
// date. Purging the topic from the client would lose records: the topic's sequence numbers would restart under
// the same producer ID, and Kafka acknowledges a repeated sequence number without writing the batch (KIP-98).
type SharedProducer struct {
	options []kgo.Opt

	mu sync.Mutex
	// current is nil after a replacement, until the next Borrow.
	current *kgo.Client
	// users counts the borrowers of the current client, and of each replaced client that is still in use.
	users  map[*kgo.Client]int
	closed bool
}

// NewSharedProducer creates the first client at once, so that invalid options fail early.
func NewSharedProducer(options ...kgo.Opt) (*SharedProducer, error) {
	kafka, err := kgo.NewClient(options...)
	if err != nil {
		return nil, err
	}
	return &SharedProducer{options: options, current: kafka, users: map[*kgo.Client]int{kafka: 0}}, nil
}

// Borrow returns the current client. The caller must pass it to Return.
func (p *SharedProducer) Borrow() (*kgo.Client, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		return nil, kgo.ErrClientClosed
	}
	if p.current == nil {
		kafka, err := kgo.NewClient(p.options...)
		if err != nil {
			return nil, err
		}
		p.current = kafka
	}
	p.users[p.current]++
	return p.current, nil
}

// Return gives back a borrowed client. If outdated is set, the client is replaced, and closed once nobody uses it.
func (p *SharedProducer) Return(kafka *kgo.Client, outdated bool) {
	p.mu.Lock()
	if outdated && p.current == kafka {
		p.current = nil
	}
	p.users[kafka]--
	last := p.users[kafka] == 0 && kafka != p.current && !p.closed
	if last {
		delete(p.users, kafka)
	}
	p.mu.Unlock()
	if last {
		kafka.Close()
	}
}

// Replace makes the next Borrow create a new client.
func (p *SharedProducer) Replace() {
	if kafka, err := p.Borrow(); err == nil {
		p.Return(kafka, true)
	}
}

// Close closes every client, which fails the records that are still in flight.
func (p *SharedProducer) Close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.closed = true
	for kafka := range p.users {
		kafka.Close()
	}
}
