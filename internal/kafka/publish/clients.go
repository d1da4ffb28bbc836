package publish

import (
	"sync"

	"github.com/twmb/franz-go/pkg/kgo"
)

// clients lends out a Kafka client, and replaces it when what it knows of a topic
// is out of date. Purging the topic would not do: its batches would be numbered
// afresh under the same producer id, and Kafka acknowledges a repeated number without writing.
type clients struct {
	options []kgo.Opt

	mu      sync.Mutex
	current *kgo.Client
	// loans counts the users of the current client, and of each earlier one until it has none.
	loans  map[*kgo.Client]int
	closed bool
}

// borrow returns a client that must be given back.
func (c *clients) borrow() (*kgo.Client, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed {
		return nil, kgo.ErrClientClosed
	}
	if c.current == nil {
		client, err := kgo.NewClient(c.options...)
		if err != nil {
			return nil, err
		}
		c.current = client
	}
	c.loans[c.current]++
	return c.current, nil
}

// giveBack ends a loan. An outdated client is lent no more, and its last user closes it.
func (c *clients) giveBack(client *kgo.Client, outdated bool) {
	c.mu.Lock()
	if outdated && c.current == client {
		c.current = nil
	}
	c.loans[client]--
	last := c.loans[client] == 0 && client != c.current && !c.closed
	if last {
		delete(c.loans, client)
	}
	c.mu.Unlock()
	if last {
		client.Close()
	}
}

// replace makes the next loan that of a new client.
func (c *clients) replace() {
	if client, err := c.borrow(); err == nil {
		c.giveBack(client, true)
	}
}

func (c *clients) close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.closed = true
	for client := range c.loans {
		client.Close()
	}
}
