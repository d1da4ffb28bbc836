package proxy

import (
	"cmp"
	"errors"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	// aclCacheLifetime is how long a client's permission to write to a topic is cached.
	aclCacheLifetime = 30 * time.Second
	// metadataVersion is served from Kafka 2.4 on, and reports a client's authorized operations (KIP-430).
	metadataVersion = 9
	mayWrite        = 1 << kmsg.ACLOperationWrite
)

// ensureAuthenticated checks with a Metadata request that the broker serves this client, before the gateway
// spends memory on the client's requests. A broker that requires a login closes the connection instead.
func (c *conn) ensureAuthenticated() error {
	if c.authenticated.Load() {
		return nil
	}
	response, err := roundTrip[*kmsg.MetadataResponse](c, &kmsg.MetadataRequest{Version: metadataVersion, Topics: []kmsg.MetadataRequestTopic{}})
	if err != nil {
		return err
	}
	if len(response.Brokers) == 0 {
		return errors.New("the broker does not serve the client yet")
	}
	c.authenticated.Store(true)
	return nil
}

// authorize checks, on the client's own broker connection, that the client may write to the request's topics.
// The broker's own check is not enough: dead letters and ledger entries are written under the gateway's
// identity, and some batches never reach the broker.
func (c *conn) authorize(r *produceRequest, now time.Time) error {
	var unchecked []kmsg.MetadataRequestTopic
	for _, p := range r.batches {
		// Batches are sorted by topic, so this lists each topic once.
		if p.needsACLCheck(r, now) && (unchecked == nil || unchecked[len(unchecked)-1].Topic != &p.topic.name) {
			unchecked = append(unchecked, kmsg.MetadataRequestTopic{Topic: &p.topic.name})
		}
	}
	if unchecked == nil {
		return nil
	}
	response, err := roundTrip[*kmsg.MetadataResponse](c,
		&kmsg.MetadataRequest{Version: metadataVersion, Topics: unchecked, IncludeTopicAuthorizedOperations: true})
	if err != nil {
		return err
	}
	denials := map[*topic]*kerr.Error{}
	for _, described := range response.Topics {
		if described.Topic == nil || c.topics.byName[*described.Topic] == nil {
			continue
		}
		t := c.topics.byName[*described.Topic]
		t.partitions, t.aclExpires = 0, time.Time{}
		switch {
		case described.ErrorCode != 0:
			denials[t] = kerr.TypedErrorForCode(described.ErrorCode)
		case described.AuthorizedOperations&mayWrite == 0:
			denials[t] = kerr.TopicAuthorizationFailed
		default:
			t.partitions, t.aclExpires = int32(len(described.Partitions)), now.Add(aclCacheLifetime)
		}
	}
	for _, p := range r.batches {
		if p.needsACLCheck(r, now) {
			p.deny(denials[p.topic])
		}
	}
	return nil
}

// needsACLCheck reports whether the gateway would act on the batch without knowing that the client may write to
// its partition.
func (p *partitionBatch) needsACLCheck(r *produceRequest, now time.Time) bool {
	if p.batch == nil || p.refusal != nil {
		return false
	}
	// Any other batch is only counted, and only after the broker has accepted it.
	needed := p.handling != lenient || p.stage == unclaimed || r.acks == 0 && p.rules.Inspected()
	return needed && (now.After(p.topic.aclExpires) || p.partition < 0 || p.partition >= p.topic.partitions)
}

// deny handles a batch that the client may not write. A lenient batch is forwarded uninspected, for the broker
// to refuse. Any other batch gets the error that the broker would give.
func (p *partitionBatch) deny(code *kerr.Error) {
	if p.handling == lenient {
		if p.cursor != nil {
			p.cursor.Skip(false)
		}
		p.batch, p.cursor, p.stage = nil, nil, noCursor
		return
	}
	p.refusal, p.denied = &refusal{code: cmp.Or(code, kerr.UnknownTopicOrPartition)}, true
}
