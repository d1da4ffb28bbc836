package proxy

// The action on a whole batch is decided before its first dead letter is written, because each dead letter
// states whether the record was diverted or rejected.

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

// maxOtherRules bounds the size of the otherRules cache.
const maxOtherRules = 64

// otherRules compiles and caches the rules that other connections' claims have stored in the ledger.
type otherRules struct {
	mu       sync.Mutex
	compiled map[otherRulesKey]*gate.Rules
}

type otherRulesKey struct {
	topic       string
	fingerprint uint64
}

func (o *otherRules) get(key otherRulesKey, text []byte, schemas gate.Schemas) (*gate.Rules, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if rules := o.compiled[key]; rules != nil {
		return rules, nil
	}
	rules, err := gate.FromDescription(key.topic, text, schemas)
	if err != nil {
		return nil, err
	}
	if o.compiled == nil || len(o.compiled) == maxOtherRules {
		o.compiled = map[otherRulesKey]*gate.Rules{}
	}
	o.compiled[key] = rules
	return rules, nil
}

// ownAction returns gate.Divert or gate.Reject for a batch that has a bad record under its topic's current rules.
func (c *conn) ownAction(p *partitionBatch) (gate.Action, error) {
	policies := p.rules.Policies()
	rejecting := func(policy *config.Effective) bool { return policy.OnViolation == contract.OnViolationReject }
	switch {
	case p.batch.Transactional(): // Dropping a record would break the transaction's atomicity.
		return gate.Reject, nil
	case p.constraint == mustDivert, c.inspector.request.acks == 0, !slices.ContainsFunc(policies, rejecting):
		// With acks=0 the producer would not learn of a rejection, so the batch's good records would be lost.
		return gate.Divert, nil
	case len(policies) == 1:
		return gate.Reject, nil
	}
	found, _, err := c.actionUnder(p, p.rules)
	return found, err
}

// actionUnder returns gate.Pass, gate.Divert or gate.Reject for a whole batch under the given rules, without
// counting or changing anything. For gate.Reject, why is the explanation for the producer.
func (c *conn) actionUnder(p *partitionBatch, rules *gate.Rules) (found gate.Action, why string, err error) {
	err = c.lookUpSchemas(p, rules)
	if err != nil {
		return gate.Pass, "", err
	}
	plain, err := c.plain(p)
	if err != nil {
		return gate.Pass, "", err
	}
	g := gate.Gate{Lookups: &c.inspector.lookups, CannotRetry: c.inspector.request.acks == 0}
	var r batch.Reader
	g.Begin(rules, c.inspector.sender, c.inspector.now, new(tally.Batch))
	for r.Reset(p.batch, plain); r.Next(); {
		verdict := g.Judge(forGate(new(gate.Record), &r.Record))
		switch verdict.Action {
		case gate.Reject:
			return gate.Reject, explain(p.topic.name, verdict), nil
		case gate.Divert:
			found = gate.Divert
		}
	}
	return found, "", r.Err()
}

// followBindingRules keeps the action on a batch consistent with the stream's binding rules, because a connection
// that judges by those rules may still forward a copy of the batch. It may refuse the batch, or set its constraint.
func (c *conn) followBindingRules(p *partitionBatch, bindingRules uint64, text []byte) error {
	switch bindingRules {
	case 0: // The binding rules let every record pass.
		p.constraint = mustPass
		return nil
	case p.topic.fingerprint:
		return nil
	}
	rules, err := c.proxy.otherRules.get(otherRulesKey{p.topic.name, bindingRules}, text, p.rules.Schemas)
	if err != nil {
		return c.refuseUnlessClean(p)
	}
	found, why, err := c.actionUnder(p, rules)
	switch found {
	case gate.Pass:
		p.constraint = mustPass
	case gate.Divert:
		p.constraint = mustDivert
	default:
		var own gate.Action
		own, _, err = c.actionUnder(p, p.rules)
		if err == nil && own != gate.Reject {
			p.refuse(kerr.InvalidRecord, "the rules have just changed, and under the earlier ones "+why)
		}
	}
	return err
}

// refuseUnlessClean takes the place of followBindingRules when the ledger lacks usable text for those rules.
func (c *conn) refuseUnlessClean(p *partitionBatch) (err error) {
	found := gate.Pass
	if p.rules.Enforced() {
		found, _, err = c.actionUnder(p, p.rules)
	}
	if found == gate.Pass {
		p.constraint = mustPass
	} else {
		p.refuse(kerr.InvalidRecord, "the batch breaks the contract of topic "+p.topic.name+
			", and a replica with other rules may still forward a copy of it; send its good records again")
	}
	return err
}
