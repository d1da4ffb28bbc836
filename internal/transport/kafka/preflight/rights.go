package preflight

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"contractgateway/internal/gate"
	"contractgateway/internal/gate/dlq"
	"contractgateway/internal/transport/kafka/ledger"
)

// rights has a bit for each ACL operation, as in a Metadata answer.
type rights int32

const (
	read            rights = 1 << kmsg.ACLOperationRead
	write           rights = 1 << kmsg.ACLOperationWrite
	create          rights = 1 << kmsg.ACLOperationCreate
	deleteRecords   rights = 1 << kmsg.ACLOperationDelete
	describeConfigs rights = 1 << kmsg.ACLOperationDescribeConfigs
	alterConfigs    rights = 1 << kmsg.ACLOperationAlterConfigs

	// unreported is what a broker answers when it does not say.
	unreported rights = math.MinInt32
)

// operations has the names that kafka-acls takes.
var operations = []struct {
	right rights
	name  string
}{
	{read, "Read"}, {write, "Write"}, {create, "Create"}, {deleteRecords, "Delete"},
	{describeConfigs, "DescribeConfigs"}, {alterConfigs, "AlterConfigs"},
}

const (
	stalledProducers = "idempotent producers to enforced topics stall"
	// topicsPerCommand keeps a command short enough for a log line.
	topicsPerCommand = 20
)

// need is what the gateway must be allowed to do with one topic.
type need struct {
	topic  string
	rights rights
	effect func(missing rights) string
}

func needsOf(guarded []*gate.Rules) []need {
	needs := []need{{ledger.Topic, read | write | create | deleteRecords | describeConfigs, ledgerEffect}}
	deadLetters := map[string]int{}
	for _, r := range guarded {
		needs = append(needs, need{r.Topic, read | describeConfigs, sourceEffect})
		for _, route := range dlq.Routes(r) {
			at, listed := deadLetters[route.Topic]
			if !listed {
				at, deadLetters[route.Topic] = len(needs), len(needs)
				needs = append(needs, need{route.Topic, write | create | describeConfigs, deadLetterEffect})
			}
			if route.RetentionChosen {
				needs[at].rights |= alterConfigs
			}
		}
	}
	return needs
}

func ledgerEffect(missing rights) string {
	switch {
	case missing&(read|write|create) != 0:
		return stalledProducers
	case missing&deleteRecords != 0:
		return "the ledger is never trimmed"
	}
	return "the ledger's settings cannot be checked"
}

func sourceEffect(missing rights) string {
	if missing&read != 0 {
		return "under enforce, idempotent producers stall"
	}
	return "a dead-letter topic cannot be made to match its source"
}

func deadLetterEffect(missing rights) string {
	if missing == alterConfigs {
		return "a change of dead_letter_retention cannot be applied"
	}
	return "under enforce, a producer stalls at its first bad record"
}

// topic is what the gateway can see of one.
type topic struct {
	// exists is false also for a topic that is hidden from the gateway.
	exists  bool
	granted rights
	// settings is nil if they cannot be read.
	settings map[string]string
}

func (c Cluster) describe(ctx context.Context, needs []need) (map[string]*topic, error) {
	request := kmsg.NewPtrMetadataRequest()
	request.IncludeTopicAuthorizedOperations = true
	topics := map[string]*topic{}
	for _, n := range needs {
		request.Topics = append(request.Topics, kmsg.MetadataRequestTopic{Topic: &n.topic})
		topics[n.topic] = &topic{granted: ^0}
	}
	answer, err := request.RequestWith(ctx, c.Client)
	if err != nil {
		return nil, fmt.Errorf("ask for the gateway's rights: %w", err)
	}
	for _, described := range answer.Topics {
		if described.Topic == nil || topics[*described.Topic] == nil {
			continue
		}
		t := topics[*described.Topic]
		t.exists = len(described.Partitions) > 0
		if described.ErrorCode == kerr.TopicAuthorizationFailed.Code {
			t.granted = 0
		} else if granted := rights(described.AuthorizedOperations); granted != unreported {
			t.granted = granted
		}
		if t.exists {
			t.granted |= create
		}
	}
	return topics, nil
}

// tryCreating finds a right to create that is granted on the cluster, which a
// topic's own rights do not show.
func (c Cluster) tryCreating(ctx context.Context, needs []need, topics map[string]*topic) error {
	request := kmsg.NewPtrCreateTopicsRequest()
	request.ValidateOnly = true
	for _, n := range needs {
		if n.rights&^topics[n.topic].granted&create != 0 {
			request.Topics = append(request.Topics, kmsg.CreateTopicsRequestTopic{Topic: n.topic, NumPartitions: 1, ReplicationFactor: -1})
		}
	}
	if request.Topics == nil {
		return nil
	}
	answer, err := request.RequestWith(ctx, c.Client)
	if err != nil {
		return fmt.Errorf("ask whether the gateway may create topics: %w", err)
	}
	for _, tried := range answer.Topics {
		if t := topics[tried.Topic]; t != nil && tried.ErrorCode != kerr.TopicAuthorizationFailed.Code {
			t.granted |= create
		}
	}
	return nil
}

// missingRights gives the topics that lack the same rights one command.
func (c Cluster) missingRights(needs []need, topics map[string]*topic) []Lack {
	type gap struct {
		missing rights
		effect  string
	}
	var gaps []gap
	names := map[gap][]string{}
	for _, n := range needs {
		if missing := n.rights &^ topics[n.topic].granted; missing != 0 {
			g := gap{missing, n.effect(missing)}
			if names[g] == nil {
				gaps = append(gaps, g)
			}
			names[g] = append(names[g], n.topic)
		}
	}
	var lacks []Lack
	for _, g := range gaps {
		for some := range slices.Chunk(names[g], topicsPerCommand) {
			lacks = append(lacks, c.grant(g.missing, some, g.effect))
		}
	}
	return lacks
}

func (c Cluster) grant(missing rights, topics []string, effect string) Lack {
	var names []string
	arguments := []string{"--add", "--allow-principal", c.Principal}
	for _, operation := range operations {
		if missing&operation.right != 0 {
			names = append(names, operation.name)
			arguments = append(arguments, "--operation", operation.name)
		}
	}
	for _, name := range topics {
		arguments = append(arguments, "--topic", name)
	}
	problem := fmt.Sprintf("%s lacks %s on %s", c.Principal, strings.Join(names, ", "), strings.Join(topics, ", "))
	return Lack{problem, effect, c.Shell.Command("kafka-acls.sh", arguments...)}
}
