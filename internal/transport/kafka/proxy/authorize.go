package proxy

import (
	"errors"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	// grantLifetime is how long a client's right to write is taken on trust.
	grantLifetime = 30 * time.Second
	// metadataVersion is from Kafka 2.4, and lists a client's rights.
	metadataVersion = 9
	mayWrite        = 1 << kmsg.ACLOperationWrite
)

// prove makes sure that the broker serves this client, before the gateway
// spends memory on it. A broker that wants a login first closes the connection.
func (c *conn) prove() error {
	if c.proven.Load() {
		return nil
	}
	answer, err := ask[*kmsg.MetadataResponse](c, &kmsg.MetadataRequest{Version: metadataVersion, Topics: []kmsg.MetadataRequestTopic{}})
	if err != nil {
		return err
	}
	if len(answer.Brokers) == 0 {
		return errors.New("the broker does not serve the client yet")
	}
	c.proven.Store(true)
	return nil
}

// authorize asks the broker, on the client's own connection, whether the client
// may write where the gateway would act for it. Dead letters and ledger entries
// are written with the gateway's rights, and not every batch reaches the broker.
func (c *conn) authorize(r *produce, now time.Time) error {
	var doubted []kmsg.MetadataRequestTopic
	for _, p := range r.parts {
		// Parts are sorted by topic.
		if p.doubted(r, now) && (doubted == nil || doubted[len(doubted)-1].Topic != &p.topic.name) {
			doubted = append(doubted, kmsg.MetadataRequestTopic{Topic: &p.topic.name})
		}
	}
	if doubted == nil {
		return nil
	}
	answer, err := ask[*kmsg.MetadataResponse](c,
		&kmsg.MetadataRequest{Version: metadataVersion, Topics: doubted, IncludeTopicAuthorizedOperations: true})
	if err != nil {
		return err
	}
	denials := map[*topic]*kerr.Error{}
	for _, described := range answer.Topics {
		if described.Topic == nil || c.topics.byName[*described.Topic] == nil {
			continue
		}
		t := c.topics.byName[*described.Topic]
		t.partitions, t.grantEnds = 0, time.Time{}
		switch {
		case described.ErrorCode != 0:
			denials[t] = kerr.TypedErrorForCode(described.ErrorCode)
		case described.AuthorizedOperations&mayWrite == 0:
			denials[t] = kerr.TopicAuthorizationFailed
		default:
			t.partitions, t.grantEnds = int32(len(described.Partitions)), now.Add(grantLifetime)
		}
	}
	for _, p := range r.parts {
		if p.doubted(r, now) {
			p.deny(denials[p.topic])
		}
	}
	return nil
}

// doubted reports whether a part needs a right that its client is not known to have.
func (p *part) doubted(r *produce, now time.Time) bool {
	if p.batch == nil || p.refusal != nil {
		return false
	}
	// Otherwise a batch is only counted, and only if the broker accepts it.
	needed := p.strict || p.cursor != nil && !p.claimed || r.acks == 0 && p.rules.Inspected()
	return needed && (now.After(p.topic.grantEnds) || p.partition < 0 || p.partition >= p.topic.partitions)
}

// deny gives the refusal that the broker would, or leaves that to the broker.
func (p *part) deny(code *kerr.Error) {
	if !p.strict {
		if p.cursor != nil {
			p.cursor.Skip(false)
		}
		p.batch, p.cursor = nil, nil
		return
	}
	if code == nil {
		code = kerr.UnknownTopicOrPartition
	}
	p.refusal = &refusal{code: code, denied: true}
}
