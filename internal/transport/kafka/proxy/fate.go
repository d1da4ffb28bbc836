package proxy

// A batch's fate is settled before its first dead letter is written, because a
// letter says whether its producer was told.

import (
	"slices"
	"sync"

	"github.com/twmb/franz-go/pkg/kerr"

	"contractgateway/contract"
	"contractgateway/internal/config"
	"contractgateway/internal/gate"
	"contractgateway/internal/health/tally"
	"contractgateway/internal/transport/kafka/batch"
)

// fate is what becomes of a batch's bad records.
type fate int

const (
	// passes lets them land.
	passes fate = iota
	// diverts takes them out of their batch.
	diverts
	// rejects fails their batch.
	rejects
)

// maxOtherRules bounds the rules of other connections that are kept compiled.
const maxOtherRules = 64

// otherRules compiles the rules that the ledger has for older claims.
type otherRules struct {
	mu       sync.Mutex
	compiled map[otherRulesKey]*gate.Rules
}

type otherRulesKey struct {
	topic       string
	fingerprint uint64
}

func (o *otherRules) get(key otherRulesKey, text []byte) (*gate.Rules, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if rules := o.compiled[key]; rules != nil {
		return rules, nil
	}
	rules, err := gate.Described(key.topic, text)
	if err != nil {
		return nil, err
	}
	if o.compiled == nil || len(o.compiled) == maxOtherRules {
		o.compiled = map[otherRulesKey]*gate.Rules{}
	}
	o.compiled[key] = rules
	return rules, nil
}

// ownFate is for a batch that has a bad record under its topic's rules.
func (c *conn) ownFate(p *part) (fate, error) {
	policies := p.rules.Policies()
	rejecting := func(policy *config.Effective) bool { return policy.OnViolation == contract.OnViolationReject }
	switch {
	case p.batch.Transactional(): // Dropping a record would break the transaction's atomicity.
		return rejects, nil
	case p.mustDivert, c.judge.request.acks == 0, !slices.ContainsFunc(policies, rejecting):
		// Nobody hears of a rejection under acks=0, so the batch's good records would just be lost.
		return diverts, nil
	case len(policies) == 1:
		return rejects, nil
	}
	found, _, err := c.fateUnder(p, p.rules)
	return found, err
}

// fateUnder judges a batch without counting it or acting on it. If it is rejected, why says why.
func (c *conn) fateUnder(p *part, rules *gate.Rules) (found fate, why string, err error) {
	plain, err := c.plain(p)
	if err != nil {
		return passes, "", err
	}
	var g gate.Gate
	var r batch.Reader
	g.Begin(rules, c.judge.sender, c.judge.now, new(tally.Batch))
	for r.Reset(p.batch, plain); r.Next(); {
		verdict := g.Judge(judged(&gate.Record{Value: r.Record.Value, Timestamp: r.Record.Timestamp}, r.Record.Headers))
		switch verdict.Action {
		case gate.Reject:
			return rejects, explain(p.topic.name, verdict), nil
		case gate.Divert:
			found = diverts
		}
	}
	return found, "", r.Err()
}

// followPrecedent makes a batch's fate agree with that of a copy which a
// connection with other rules may hold. It reports whether the batch must land whole.
func (c *conn) followPrecedent(p *part, precedent uint64, text []byte) (whole bool, err error) {
	if precedent == 0 || precedent == p.topic.fingerprint {
		return precedent == 0, nil
	}
	rules, err := c.proxy.otherRules.get(otherRulesKey{p.topic.name, precedent}, text)
	if err != nil {
		return c.refuseUnlessClean(p)
	}
	found, why, err := c.fateUnder(p, rules)
	if found == rejects {
		if own, _, _ := c.fateUnder(p, p.rules); own != rejects {
			p.refuse(kerr.InvalidRecord, "the rules have just changed, and under the earlier ones "+why)
		}
	}
	p.mustDivert = found == diverts
	return found == passes, err
}

// refuseUnlessClean is for when the other connection's rules are not known.
func (c *conn) refuseUnlessClean(p *part) (whole bool, err error) {
	found := passes
	if p.rules.Enforced() {
		found, _, err = c.fateUnder(p, p.rules)
	}
	if found != passes {
		p.refuse(kerr.InvalidRecord, "the batch breaks the contract of topic "+p.topic.name+
			", and a replica with other rules may still forward a copy of it; send its good records again")
	}
	return found == passes, err
}
