package dlq

import (
	"bytes"
	"context"
	"errors"
	"slices"

	"contractgateway/contract"
	"contractgateway/internal/gate"
	"contractgateway/internal/health/tally"
	"contractgateway/validate"
)

// ErrStillDiverting ends a replay if dead letters that the newest rules would accept keep arriving.
var ErrStillDiverting = errors.New("a replica is still diverting records under earlier rules; `gateway status` on each replica says why")

// Request says which dead letters to replay, and how.
type Request struct {
	Selection
	// AsVersion, unless it is empty, replaces the version that each record names.
	AsVersion             string
	DryRun, SkipIdentical bool
	// Overtaken, unless it is empty, replaces the policy's on_overtaken.
	Overtaken contract.OnOvertaken
	// FreshTimestamps publishes records with the current time if they would otherwise be held for their timestamp.
	FreshTimestamps bool
	// Again includes the dead letters that an earlier replay published or skipped.
	Again bool
	// IncludeRejected includes the dead letters whose producer was told of the failure.
	IncludeRejected bool
	// CarriedTombstones says that the gateway has counted tombstones on the topic.
	CarriedTombstones bool

	// Rules returns the topic's newest rules, and whether this replica already applies them. A
	// replay calls it again for each transaction.
	Rules func(context.Context) (rules *gate.Rules, inForce bool, err error)
	// Progress, if it is set, is called after each transaction.
	Progress func(Report)
}

// Restorer decides what a replay may publish for each dead letter, under one set of rules.
type Restorer struct {
	checker *gate.Checker
	version string
}

// NewRestorer returns a Restorer that enforces the topic's contracts even if the topic is now in observe
// mode, so that a blocked record is published only if it is valid. asVersion is [Request.AsVersion].
func NewRestorer(rules gate.Rules, asVersion string) Restorer {
	if len(rules.Versions) > 0 {
		rules.Policy.Mode = contract.ModeEnforce
	}
	return Restorer{gate.NewChecker(&rules), asVersion}
}

// Restore returns the message to publish for a dead letter, or else the first way in which
// the record still breaks its contract. It does not check max_age. ctx bounds the wait for the record's schema.
func (r Restorer) Restore(ctx context.Context, l *Letter) (*gate.Message, *validate.Violation) {
	m := new(l.Original)
	if r.version != "" {
		m = m.WithVersion(r.version)
	}
	err := r.checker.Resolve(ctx, m)
	if err != nil {
		return nil, &validate.Violation{Code: validate.CodeUnknownSchema, Field: "(Schema Registry)", Message: err.Error() + "; replay again later"}
	}
	verdict := r.checker.Check(l.Producer, m)
	if len(verdict.Violations) > 0 {
		return nil, &verdict.Violations[0]
	}
	if verdict.Action == gate.Rewrite {
		m.Value = bytes.Clone(verdict.Value)
	}
	m.Headers = append(slices.Clip(m.Headers),
		gate.Header{Key: HeaderTimestamp, Value: []byte(formatTimestamp(m.Timestamp))},
		gate.Header{Key: HeaderID, Value: []byte(l.ID.String())})
	return m, nil
}

// Counted returns the counts that the last restored record would add to its topic's statistics.
func (r Restorer) Counted() *tally.KeyCounts { return r.checker.Counted() }
