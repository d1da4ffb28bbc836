package incident

import (
	"cmp"
	"slices"

	"contractgateway/internal/base/text"

	"contractgateway/internal/health/tally"
)

// maxShares limits a topic's per-producer null counts, over all fields and slots. Breached fields get twice the limit.
const maxShares = 20_000

// producerShare holds one producer's null counts for a field.
type producerShare struct {
	Name string `json:"name"`
	tally.Share
}

// addShares adds more to shares. Beyond maxProducers, it drops the producer with the lowest null rate.
func addShares(shares []producerShare, more ...producerShare) []producerShare {
	for _, s := range more {
		if at := slices.IndexFunc(shares, func(known producerShare) bool { return known.Name == s.Name }); at >= 0 {
			shares[at].Share = shares[at].Plus(s.Share)
			continue
		}
		shares = append(shares, s)
		if len(shares) > maxProducers {
			slices.SortStableFunc(shares, worstFirst)
			shares = shares[:maxProducers]
		}
	}
	return shares
}

func worstFirst(a, b producerShare) int {
	return cmp.Or(cmp.Compare(b.Rate(), a.Rate()), cmp.Compare(b.Nulls, a.Nulls), cmp.Compare(a.Name, b.Name))
}

// sharesKept returns the number of per-producer counts that maxShares limits.
func (w *Evaluator) sharesKept() (count int) {
	for _, n := range w.State.Windows {
		for _, s := range n.Slots {
			count += len(s.Producers)
		}
	}
	return count
}

// addProducerShare adds a producer's counts to a slot, if there is room. It returns the new value of sharesKept.
func (n *nullWindow) addProducerShare(at int, producer string, share tally.Share, kept int) int {
	shares := &n.Slots[at].Producers
	room := kept < maxShares || !n.Breach.Since.IsZero() && kept < 2*maxShares
	if !room && !slices.ContainsFunc(*shares, func(s producerShare) bool { return s.Name == producer }) {
		return kept
	}
	before := len(*shares)
	*shares = addShares(*shares, producerShare{producer, share})
	return kept + len(*shares) - before
}

func (n *nullWindow) shares() (shares []producerShare) {
	for _, s := range n.Slots {
		shares = addShares(shares, s.Producers...)
	}
	return shares
}

// nullSenders lists every producer that sends nulls. Enforcing a breach blocks them all, even those within the limit.
func (n *nullWindow) nullSenders() []producerShare {
	senders := slices.DeleteFunc(n.shares(), func(s producerShare) bool { return s.Nulls == 0 })
	for _, overLimit := range n.Breach.Producers {
		if !slices.ContainsFunc(senders, func(s producerShare) bool { return s.Name == overLimit.Name }) {
			senders = append(senders, overLimit)
		}
	}
	if len(senders) == 0 {
		return []producerShare{{cmp.Or(n.LegacyProducer.Name, tally.Other), tally.Share{Nulls: n.Breach.Nulls}}}
	}
	return senders
}

// noteProducersOverLimit stores in the breach the producers whose own null rate in the window is over the limit.
func (n *nullWindow) noteProducersOverLimit(limit float64) {
	shares := slices.DeleteFunc(n.shares(), func(s producerShare) bool { return !exceeds(s.Share, limit) })
	slices.SortFunc(shares, worstFirst)
	if len(shares) > 0 {
		n.Breach.Producers = shares
	}
}

// nameProducers adds the producers that are over the limit to the finding of a breach.
func (b breach) nameProducers(f *Finding) {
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
