package preflight

import (
	"context"
	"errors"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"

	"contractgateway/internal/gate/dlq"
	"contractgateway/internal/state/catalog"
	"contractgateway/internal/transport"
	"contractgateway/internal/transport/kafka/deadletter"
)

// CheckDeadLetters has the dead-letter topics' settings corrected, and returns what is
// still wrong with them. Warnings are what producers' traffic can do without. With an
// error, it still returns what it found of the other topics.
func (c Cluster) CheckDeadLetters(ctx context.Context, rules *catalog.Snapshot, topics *deadletter.Topics) (lacks, warnings []Lack, err error) {
	guarded, err := c.guarded(ctx, rules)
	if err != nil {
		return nil, nil, err
	}
	for _, conflict := range rules.DeadLetterConflicts() {
		warnings = append(warnings, Lack{"topic " + conflict.Topic + ": " + conflict.Text, "a dead-letter setting is not followed", "edit the contract and apply it"})
	}
	add := func(list *[]Lack, lack Lack) {
		if !slices.Contains(*list, lack) {
			*list = append(*list, lack)
		}
	}
	for _, report := range topics.CheckRoutes(ctx, dlq.Routes(guarded...)) {
		for _, p := range report.Problems {
			switch lack := (Lack{p.Cause, p.Effect, p.Remedy}); p.Severity {
			case transport.Blocking, transport.Harmful:
				add(&lacks, lack)
			case transport.Advisory:
				add(&warnings, lack)
			case transport.MissingPermission: // Check names the very right.
			}
		}
		if report.ACLsHidden {
			add(&warnings, Lack{
				c.Principal + " lacks Describe on the cluster, which shows the ACLs",
				"a user who is denied a topic may be able to read its dead letters unnoticed",
				c.Shell.Command("kafka-acls.sh", "--add", "--allow-principal", c.Principal, "--operation", "Describe", "--cluster"),
			})
		}
		if err == nil && !errors.Is(report.Err, kerr.TopicAuthorizationFailed) {
			err = report.Err
		}
	}
	return lacks, warnings, err
}
