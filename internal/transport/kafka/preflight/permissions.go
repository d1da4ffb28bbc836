package preflight

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"contractgateway/internal/gate"
	"contractgateway/internal/gate/dlq"
	"contractgateway/internal/transport"
	"contractgateway/internal/transport/kafka/client"
	"contractgateway/internal/transport/kafka/ledger"
)

// permissions has a bit for each ACL operation, like the authorized operations in a Metadata response (KIP-430).
type permissions int32

const (
	read            permissions = 1 << kmsg.ACLOperationRead
	write           permissions = 1 << kmsg.ACLOperationWrite
	create          permissions = 1 << kmsg.ACLOperationCreate
	deleteRecords   permissions = 1 << kmsg.ACLOperationDelete
	describeConfigs permissions = 1 << kmsg.ACLOperationDescribeConfigs
	alterConfigs    permissions = 1 << kmsg.ACLOperationAlterConfigs
)

// operationNames gives each permission the name that kafka-acls.sh takes.
var operationNames = map[permissions]string{
	read: "Read", write: "Write", create: "Create", deleteRecords: "Delete", describeConfigs: "DescribeConfigs", alterConfigs: "AlterConfigs",
}

const (
	stalledProducers = "idempotent producers to enforced topics stall"
	// topicsPerCommand keeps a command short enough for a log line.
	topicsPerCommand = 20
)

// need is the permissions that the gateway needs on one topic, and what fails if some of them are missing.
type need struct {
	topic       string
	permissions permissions
	effect      func(missing permissions) string
}

func needsOf(checked []*gate.Rules) []need {
	needs := []need{{ledger.Topic, read | write | create | deleteRecords | describeConfigs, ledgerEffect}}
	deadLetters := map[string]int{}
	for _, r := range checked {
		needs = append(needs, need{r.Topic, read | describeConfigs, sourceEffect})
		for _, route := range dlq.Routes(r) {
			at, listed := deadLetters[route.Topic]
			if !listed {
				at, deadLetters[route.Topic] = len(needs), len(needs)
				needs = append(needs, need{route.Topic, write | create | describeConfigs, deadLetterEffect})
			}
			if route.RetentionChosen {
				needs[at].permissions |= alterConfigs
			}
		}
	}
	return needs
}

func ledgerEffect(missing permissions) string {
	switch {
	case missing&(read|write|create) != 0:
		return stalledProducers
	case missing&deleteRecords != 0:
		return "the ledger is never trimmed"
	}
	return "the ledger's settings cannot be checked"
}

func sourceEffect(missing permissions) string {
	if missing&read != 0 {
		return "under enforce, idempotent producers stall"
	}
	return "a dead-letter topic cannot be made to match its source"
}

func deadLetterEffect(missing permissions) string {
	if missing == alterConfigs {
		return "a change of dead_letter_retention cannot be applied"
	}
	return "under enforce, a producer stalls at its first bad record"
}

// granted returns the gateway's permissions on a topic. If the broker does not report them, it assumes them all.
func granted(t *client.Topic) permissions {
	switch {
	case errors.Is(t.Err, kerr.TopicAuthorizationFailed):
		return 0
	case errors.Is(t.Err, client.ErrIncomplete), t.Operations < 0:
		return ^0
	case t.Partitions > 0: // An existing topic need not be created.
		return permissions(t.Operations) | create
	}
	return permissions(t.Operations)
}

// checkPermissions returns the missing permissions as problems, together with the description of each topic.
func (c Cluster) checkPermissions(ctx context.Context, needs []need) ([]transport.Problem, map[string]*client.Topic, error) {
	var names []string
	for _, n := range needs {
		names = append(names, n.topic)
	}
	topics, err := client.DescribeTopics(ctx, c.Client, names...)
	if err != nil {
		return nil, nil, fmt.Errorf("read the gateway's permissions: %w", err)
	}
	// A topic's authorized operations do not show a Create permission on the cluster, so test it with a dry run.
	var uncreated []kmsg.CreateTopicsRequestTopic
	for _, n := range needs {
		if n.permissions&^granted(topics[n.topic])&create != 0 {
			uncreated = append(uncreated, kmsg.CreateTopicsRequestTopic{Topic: n.topic, NumPartitions: 1, ReplicationFactor: -1})
		}
	}
	results, err := client.ValidateTopics(ctx, c.Client, uncreated)
	if err != nil {
		return nil, nil, fmt.Errorf("check whether the gateway may create topics: %w", err)
	}
	var unmet []need
	for _, n := range needs {
		n.permissions &^= granted(topics[n.topic])
		if result := results[n.topic]; result != nil && result.ErrorCode != kerr.TopicAuthorizationFailed.Code {
			n.permissions &^= create
		}
		if n.permissions != 0 {
			unmet = append(unmet, n)
		}
	}
	return c.problemsOf(unmet), topics, nil
}

// problemsOf groups the topics that are missing the same permissions, so that one command fixes them all.
func (c Cluster) problemsOf(unmet []need) []transport.Problem {
	type gap struct {
		missing permissions
		effect  string
	}
	var gaps []gap
	names := map[gap][]string{}
	for _, n := range unmet {
		g := gap{n.permissions, n.effect(n.permissions)}
		if names[g] == nil {
			gaps = append(gaps, g)
		}
		names[g] = append(names[g], n.topic)
	}
	var problems []transport.Problem
	for _, g := range gaps {
		for some := range slices.Chunk(names[g], topicsPerCommand) {
			problems = append(problems, c.grant(g.missing, some, g.effect))
		}
	}
	return problems
}

func (c Cluster) grant(missing permissions, topics []string, effect string) transport.Problem {
	var names, resources []string
	for _, permission := range slices.Sorted(maps.Keys(operationNames)) {
		if missing&permission != 0 {
			names = append(names, operationNames[permission])
		}
	}
	for _, name := range topics {
		resources = append(resources, "--topic", name)
	}
	cause := fmt.Sprintf("%s lacks %s on %s", c.Principal, strings.Join(names, ", "), strings.Join(topics, ", "))
	return transport.Problem{Severity: transport.MissingPermission, Cause: cause, Effect: effect, Remedy: c.Shell.Grant(c.Principal, names, resources...)}
}
