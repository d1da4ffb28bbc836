package ledger

import (
	"encoding/json"
	"slices"
)

// claimID names a claim. Replica is random, and new each time that a gateway starts.
type claimID struct {
	Replica uint64 `json:"replica,string"`
	Serial  uint64 `json:"serial"`
}

// claim says that one connection may hold batches of a stream, and by which
// rules it judges them. The package comment explains why others need to know.
type claim struct {
	claimID
	// Rules is a fingerprint, or zero for rules that let every record pass.
	Rules uint64 `json:"rules,string"`
}

// claimRecord adds a claim after the stream's others, and removes those that it replaces.
type claimRecord struct {
	claim
	Replaces []claimID `json:"replaces,omitempty"`
}

// rulesRecord spells out the rules behind a fingerprint, for replicas that never served them.
type rulesRecord struct {
	Fingerprint uint64 `json:"fingerprint,string"`
	// Text is missing if it is too large for a Kafka record.
	Text json.RawMessage `json:"text,omitempty"`
}

// lease says when a replica was last heard from, in Unix milliseconds. As a
// record's Expire, it removes the replica's claims unless it has been heard from since.
type lease struct {
	Replica uint64 `json:"replica,string"`
	At      int64  `json:"at"`
}

// claims is the part of the ledger's state that says who may hold which batches.
// Its slices are never changed in place.
type claims struct {
	// byStream lists each stream's claims, oldest first, and count is their total.
	byStream map[Stream][]claim
	count    int
	// precedents holds the rules of the claim that found its stream without any. They
	// stand for as long as the stream has claims, since those may have acted on them.
	precedents map[Stream]uint64
	// heard holds the time of each replica's latest lease or claim.
	heard map[uint64]int64
	// texts holds rules by their fingerprint.
	texts map[uint64]json.RawMessage
}

func newClaims() claims {
	return claims{byStream: map[Stream][]claim{}, precedents: map[Stream]uint64{}, heard: map[uint64]int64{}, texts: map[uint64]json.RawMessage{}}
}

func (c *claims) apply(r *record) {
	switch {
	case r.Claim != nil:
		c.heard[r.Claim.Replica] = r.At
		c.remove(r.Stream, func(old claim) bool { return slices.Contains(r.Claim.Replaces, old.claimID) })
		held := c.byStream[r.Stream]
		if len(held) == 0 {
			c.precedents[r.Stream] = r.Claim.Rules
		}
		// An append that was retried may be in the log twice.
		if !slices.Contains(held, r.Claim.claim) {
			c.set(r.Stream, append(slices.Clip(held), r.Claim.claim))
		}
	case r.Release != nil:
		c.remove(r.Stream, func(old claim) bool { return old.claimID == *r.Release })
	case r.Rules != nil:
		c.texts[r.Rules.Fingerprint] = r.Rules.Text
	case r.Lease != nil:
		c.heard[r.Lease.Replica] = r.Lease.At
	case r.Expire != nil && c.heard[r.Expire.Replica] == r.Expire.At:
		delete(c.heard, r.Expire.Replica)
		for stream := range c.byStream {
			c.remove(stream, func(old claim) bool { return old.Replica == r.Expire.Replica })
		}
	}
}

func (c *claims) remove(stream Stream, unwanted func(claim) bool) {
	if held := c.byStream[stream]; slices.ContainsFunc(held, unwanted) {
		c.set(stream, slices.DeleteFunc(slices.Clone(held), unwanted))
	}
}

func (c *claims) set(stream Stream, held []claim) {
	c.count += len(held) - len(c.byStream[stream])
	if len(held) == 0 {
		delete(c.byStream, stream)
		delete(c.precedents, stream)
	} else {
		c.byStream[stream] = held
	}
}

// dropUnusedTexts runs at the end of each checkpoint, and so at the same offset on every replica.
func (c *claims) dropUnusedTexts() {
	used := map[uint64]json.RawMessage{}
	for _, fingerprint := range c.precedents {
		if text, known := c.texts[fingerprint]; known {
			used[fingerprint] = text
		}
	}
	c.texts = used
}

// save returns the claims as elements of a checkpoint.
func (c *claims) save() (saved []savedStream) {
	for stream, held := range c.byStream {
		saved = append(saved, savedStream{Stream: stream, Claims: held, Precedent: c.precedents[stream]})
	}
	for replica, at := range c.heard {
		saved = append(saved, savedStream{Lease: &lease{replica, at}})
	}
	for fingerprint, text := range c.texts {
		saved = append(saved, savedStream{Rules: &rulesRecord{fingerprint, text}})
	}
	return saved
}
