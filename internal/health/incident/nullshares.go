package incident

import (
	"cmp"
	"slices"

	"contractgateway/internal/base/text"

	"contractgateway/internal/health/tally"
)

// maxShares bounds the shares that a topic keeps over all its fields and slots. Fields in breach may use as many again.
const maxShares = 20_000

// producerShare is one producer's part of a field's nulls.
type producerShare struct {
	Name string `json:"name"`
	tally.Share
}

// addShare counts for a producer. Past maxProducers, the one with the lowest rate is forgotten.
func addShare(shares []producerShare, name string, share tally.Share) []producerShare {
	if at := slices.IndexFunc(shares, func(s producerShare) bool { return s.Name == name }); at >= 0 {
		shares[at].Share = shares[at].Plus(share)
		return shares
	}
	shares = append(shares, producerShare{name, share})
	if len(shares) > maxProducers {
		slices.SortStableFunc(shares, worstFirst)
		shares = shares[:maxProducers]
	}
	return shares
}

func addShares(shares, more []producerShare) []producerShare {
	for _, s := range more {
		shares = addShare(shares, s.Name, s.Share)
	}
	return shares
}

func worstFirst(a, b producerShare) int {
	return cmp.Or(cmp.Compare(b.Rate(), a.Rate()), cmp.Compare(b.Nulls, a.Nulls), cmp.Compare(a.Name, b.Name))
}

// sharesKept counts towards maxShares.
func (w *Watch) sharesKept() (count int) {
	for _, n := range w.Memory.Windows {
		for _, s := range n.Slots {
			count += len(s.Producers)
		}
	}
	return count
}

// split counts a share in a slot for its producer, and returns how many shares the topic then keeps.
func (n *window) split(at int, producer string, share tally.Share, kept int) int {
	shares := &n.Slots[at].Producers
	room := kept < maxShares || !n.Breach.Since.IsZero() && kept < 2*maxShares
	if !room && !slices.ContainsFunc(*shares, func(s producerShare) bool { return s.Name == producer }) {
		return kept
	}
	before := len(*shares)
	*shares = addShare(*shares, producer, share)
	return kept + len(*shares) - before
}

func (n *window) shares() (shares []producerShare) {
	for _, s := range n.Slots {
		shares = addShares(shares, s.Producers)
	}
	return shares
}

// nullSenders lists those whose records an enforced breach refuses, also if their own rate is under the limit.
func (n *window) nullSenders() []producerShare {
	senders := slices.DeleteFunc(n.shares(), func(s producerShare) bool { return s.Nulls == 0 })
	for _, blamed := range n.Breach.Producers {
		if !slices.ContainsFunc(senders, func(s producerShare) bool { return s.Name == blamed.Name }) {
			senders = append(senders, blamed)
		}
	}
	if len(senders) == 0 {
		return []producerShare{{cmp.Or(n.Culprit.Name, tally.Other), tally.Share{Nulls: n.Breach.Nulls}}}
	}
	return senders
}

// blame notes the producers whose own rate in the window is over the limit.
func (n *window) blame(limit float64) {
	shares := slices.DeleteFunc(n.shares(), func(s producerShare) bool { return !exceeds(s.Share, limit) })
	slices.SortFunc(shares, worstFirst)
	if len(shares) > 0 {
		n.Breach.Producers = shares
	}
}

// name puts the producers that are over the limit into a breach's finding.
func (b breach) name(f *Finding) {
	const spelledOut = 10
	var rates []string
	for _, s := range b.Producers {
		f.Producers = append(f.Producers, s.Name)
		rates = append(rates, text.Percent(s.Rate(), rateDigits)+" from "+s.Name)
	}
	if len(rates) > 0 {
		f.Producer = f.Producers[0]
	}
	if len(rates) > 1 {
		f.Summary += " (" + text.Some(rates, spelledOut) + ")"
	}
}
