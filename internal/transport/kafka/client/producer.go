// Package client shares a producing Kafka client, and replaces it when what it
// knows of a topic is out of date. Purging the topic from it would not do: the
// topic's batches would be numbered afresh under the same producer id, and Kafka
// acknowledges a repeated number without writing its records.
package client

import (
	"sync"

	"github.com/twmb/franz-go/pkg/kgo"
)

// SharedProducer lends out one client at a time.
type SharedProducer struct {
	options []kgo.Opt

	mu sync.Mutex
	// current is nil from a replacement until the next loan.
	current *kgo.Client
	// loans counts the users of the current client, and of each earlier one until it has none.
	loans  map[*kgo.Client]int
	closed bool
}

// NewSharedProducer makes its clients with options, which it checks at once.
func NewSharedProducer(options ...kgo.Opt) (*SharedProducer, error) {
	kafka, err := kgo.NewClient(options...)
	if err != nil {
		return nil, err
	}
	return &SharedProducer{options: options, current: kafka, loans: map[*kgo.Client]int{kafka: 0}}, nil
}

// Borrow returns a client that must be given back.
func (l *SharedProducer) Borrow() (*kgo.Client, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed {
		return nil, kgo.ErrClientClosed
	}
	if l.current == nil {
		kafka, err := kgo.NewClient(l.options...)
		if err != nil {
			return nil, err
		}
		l.current = kafka
	}
	l.loans[l.current]++
	return l.current, nil
}

// Return ends a loan. An outdated client is lent no more, and its last user closes it.
func (l *SharedProducer) Return(kafka *kgo.Client, outdated bool) {
	l.mu.Lock()
	if outdated && l.current == kafka {
		l.current = nil
	}
	l.loans[kafka]--
	last := l.loans[kafka] == 0 && kafka != l.current && !l.closed
	if last {
		delete(l.loans, kafka)
	}
	l.mu.Unlock()
	if last {
		kafka.Close()
	}
}

// Replace makes the next loan that of a new client.
func (l *SharedProducer) Replace() {
	if kafka, err := l.Borrow(); err == nil {
		l.Return(kafka, true)
	}
}

// Close fails the records of every client that are still on their way.
func (l *SharedProducer) Close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.closed = true
	for kafka := range l.loans {
		kafka.Close()
	}
}
