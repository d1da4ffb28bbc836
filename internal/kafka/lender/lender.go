// Package lender shares a producing Kafka client, and replaces it when what it
// knows of a topic is out of date. Purging the topic from it would not do: the
// topic's batches would be numbered afresh under the same producer id, and Kafka
// acknowledges a repeated number without writing its records.
package lender

import (
	"sync"

	"github.com/twmb/franz-go/pkg/kgo"
)

// Lender lends out one client at a time.
type Lender struct {
	options []kgo.Opt

	mu sync.Mutex
	// current is nil from a replacement until the next loan.
	current *kgo.Client
	// loans counts the users of the current client, and of each earlier one until it has none.
	loans  map[*kgo.Client]int
	closed bool
}

// New makes its clients with options, which it checks at once.
func New(options ...kgo.Opt) (*Lender, error) {
	client, err := kgo.NewClient(options...)
	if err != nil {
		return nil, err
	}
	return &Lender{options: options, current: client, loans: map[*kgo.Client]int{client: 0}}, nil
}

// Borrow returns a client that must be given back.
func (l *Lender) Borrow() (*kgo.Client, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed {
		return nil, kgo.ErrClientClosed
	}
	if l.current == nil {
		client, err := kgo.NewClient(l.options...)
		if err != nil {
			return nil, err
		}
		l.current = client
	}
	l.loans[l.current]++
	return l.current, nil
}

// GiveBack ends a loan. An outdated client is lent no more, and its last user closes it.
func (l *Lender) GiveBack(client *kgo.Client, outdated bool) {
	l.mu.Lock()
	if outdated && l.current == client {
		l.current = nil
	}
	l.loans[client]--
	last := l.loans[client] == 0 && client != l.current && !l.closed
	if last {
		delete(l.loans, client)
	}
	l.mu.Unlock()
	if last {
		client.Close()
	}
}

// Replace makes the next loan that of a new client.
func (l *Lender) Replace() {
	if client, err := l.Borrow(); err == nil {
		l.GiveBack(client, true)
	}
}

// Close fails the records of every client that are still on their way.
func (l *Lender) Close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.closed = true
	for client := range l.loans {
		client.Close()
	}
}
