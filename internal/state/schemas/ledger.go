package schemas

import "contractgateway/internal/format/schema"

// These limits are in bytes of schema text. No schema weighs less than minWeight, so they bound the number of schemas too.
const (
	maxInMemory = 64 << 20
	maxStored   = 256 << 20
	minWeight   = 4 << 10
)

func weigh(source schema.Source) int64 {
	size := len(source.Text)
	for _, ref := range source.References {
		size += len(ref.Name) + len(ref.Text)
	}
	return int64(max(size, minWeight))
}

// ledger accounts for the room that each topic's schemas take. Its user must lock it.
type ledger[K comparable] struct {
	limit, total int64
	topics       map[string]*holding[K]
}

type holding[K comparable] struct {
	total   int64
	weights map[K]int64
}

func newLedger[K comparable](limit int64) ledger[K] {
	return ledger[K]{limit: limit, topics: map[string]*holding[K]{}}
}

func (l *ledger[K]) has(topic string, k K) bool {
	h := l.topics[topic]
	return h != nil && h.weights[k] > 0
}

func (l *ledger[K]) add(topic string, k K, weight int64) {
	l.remove(topic, k)
	h := l.topics[topic]
	if h == nil {
		h = &holding[K]{weights: map[K]int64{}}
		l.topics[topic] = h
	}
	h.weights[k] = weight
	h.total += weight
	l.total += weight
}

func (l *ledger[K]) remove(topic string, k K) {
	h := l.topics[topic]
	if h == nil {
		return
	}
	h.total -= h.weights[k]
	l.total -= h.weights[k]
	delete(h.weights, k)
	if len(h.weights) == 0 {
		delete(l.topics, topic)
	}
}

// trim evicts schemas until the rest fit. It takes from the topic that holds the most,
// so that one topic cannot push out the others, and there it takes the lowest rank first.
func (l *ledger[K]) trim(rank func(K) int64, evict func(K)) {
	for l.total > l.limit {
		var topic string
		var most int64
		for name, h := range l.topics {
			if h.total > most {
				topic, most = name, h.total
			}
		}
		var victim K
		var lowest int64
		found := false
		for k := range l.topics[topic].weights {
			r := rank(k)
			if !found || r < lowest {
				victim, lowest, found = k, r, true
			}
		}
		l.remove(topic, victim)
		evict(victim)
	}
}
