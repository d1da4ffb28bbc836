package ledger

import (
	"encoding/json"
	"slices"
)

// claimID identifies a claim. Replica is a random number that each gateway process draws when it starts.
type claimID struct {
	Replica uint64 `json:"replica,string"`
	Serial  uint64 `json:"serial"`
}

// claim announces that one connection may hold batches of a stream, and names the rules by which it judges them.
// The package comment explains why other connections need to know.
type claim struct {
	claimID
	// Rules is the fingerprint of the topic's rules, or zero if they let every record pass.
	Rules uint64 `json:"rules,string"`
}

// claimRecord appends a claim to its stream's claims, and removes the claims listed in Replaces.
type claimRecord struct {
	claim
	Replaces []claimID `json:"replaces,omitempty"`
}

// rulesRecord holds the rules that a fingerprint stands for, so that a replica which never loaded those rules
// can still apply them.
type rulesRecord struct {
	Fingerprint uint64 `json:"fingerprint,string"`
	// Text is missing if it is too large for a Kafka record.
	Text json.RawMessage `json:"text,omitempty"`
}

// lease holds the time of a replica's last renewal, in Unix milliseconds. In a record's Expire field, it removes
// the replica's claims unless the replica has renewed since that time.
type lease struct {
	Replica uint64 `json:"replica,string"`
	At      int64  `json:"at"`
}

// claims is the part of the ledger's state that says which connections may hold batches of which streams. Its
// slices are never changed in place.
type claims struct {
	// byStream lists each stream's claims, oldest first, and count is their total.
	byStream map[Stream][]claim
	count    int
	// bindingRules holds, for each stream, the fingerprint in the claim that found the stream unclaimed. It
	// stays until the stream has no claims, because later claims may have applied those rules too.
	bindingRules map[Stream]uint64
	// lastRenewal holds the time of each replica's latest lease or claim record.
	lastRenewal map[uint64]int64
	// texts holds rules by their fingerprint.
	texts map[uint64]json.RawMessage
}

func newClaims() claims {
	return claims{byStream: map[Stream][]claim{}, bindingRules: map[Stream]uint64{}, lastRenewal: map[uint64]int64{}, texts: map[uint64]json.RawMessage{}}
}

func (c *claims) apply(r *record) {
	switch {
	case r.Claim != nil:
		c.lastRenewal[r.Claim.Replica] = r.At
		c.remove(r.Stream, func(old claim) bool { return slices.Contains(r.Claim.Replaces, old.claimID) })
		held := c.byStream[r.Stream]
		if len(held) == 0 {
			c.bindingRules[r.Stream] = r.Claim.Rules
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
		c.lastRenewal[r.Lease.Replica] = r.Lease.At
	case r.Expire != nil && c.lastRenewal[r.Expire.Replica] == r.Expire.At:
		delete(c.lastRenewal, r.Expire.Replica)
		for stream := range c.byStream {
			c.remove(stream, func(old claim) bool { return old.Replica == r.Expire.Replica })
		}
	}
}

func (c *claims) remove(stream Stream, unwanted func(claim) bool) {
	held := c.byStream[stream]
	if slices.ContainsFunc(held, unwanted) {
		c.set(stream, slices.DeleteFunc(slices.Clone(held), unwanted))
	}
}

func (c *claims) set(stream Stream, held []claim) {
	c.count += len(held) - len(c.byStream[stream])
	if len(held) == 0 {
		delete(c.byStream, stream)
		delete(c.bindingRules, stream)
	} else {
		c.byStream[stream] = held
	}
}

// dropUnusedTexts forgets the rules that bind no stream. It runs at the end of each checkpoint, and so at the
// same offset on every replica.
func (c *claims) dropUnusedTexts() {
	used := map[uint64]json.RawMessage{}
	for _, fingerprint := range c.bindingRules {
		if text, known := c.texts[fingerprint]; known {
			used[fingerprint] = text
		}
	}
	c.texts = used
}

// save returns the claims, leases and rules as items of a checkpoint.
func (c *claims) save() (saved []checkpointItem) {
	for stream, held := range c.byStream {
		saved = append(saved, checkpointItem{Stream: stream, Claims: held, BindingRules: c.bindingRules[stream]})
	}
	for replica, at := range c.lastRenewal {
		saved = append(saved, checkpointItem{Lease: &lease{replica, at}})
	}
	for fingerprint, text := range c.texts {
		saved = append(saved, checkpointItem{Rules: &rulesRecord{fingerprint, text}})
	}
	return saved
}
