package deadletter

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"contractgateway/internal/gate/dlq"
	"contractgateway/internal/transport"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// everyone is the principal that stands for all users.
const everyone = "User:*"

// errACLsHidden says that Kafka does not show the gateway its ACLs.
var errACLsHidden = errors.New("the gateway may not see Kafka's ACLs")

// acl is an entry of Kafka's ACLs on topics.
type acl struct {
	principal, host string
	// resource is a topic's name, a prefix or the wildcard.
	resource  string
	prefixed  bool
	operation kmsg.ACLOperation
	allow     bool
}

func (a acl) appliesTo(topic string) bool {
	if a.prefixed {
		return strings.HasPrefix(topic, a.resource)
	}
	return a.resource == topic || a.resource == "*"
}

func (a acl) coversRead() bool {
	return a.operation == kmsg.ACLOperationRead || a.operation == kmsg.ACLOperationAll
}

// stopsConsumers counts a DENY of Describe too. That stops ordinary consumers, though not a bare Fetch.
func (a acl) stopsConsumers() bool {
	return !a.allow && (a.coversRead() || a.operation == kmsg.ACLOperationDescribe)
}

// includes reports whether a keeps out every consumer that other does.
func (a acl) includes(other acl) bool {
	return a.stopsConsumers() && (a.coversRead() || !other.coversRead()) &&
		(a.principal == other.principal || a.principal == everyone) && (a.host == other.host || a.host == "*")
}

func (a acl) letsEveryoneRead() bool {
	return a.allow && a.coversRead() && a.principal == everyone && a.host == "*"
}

func aclsOn(topic string, acls []acl) (applying []acl) {
	for _, a := range acls {
		if a.appliesTo(topic) {
			applying = append(applying, a)
		}
	}
	return applying
}

// aclsFor lists the ACLs that the reports are judged by. A cluster without an authorizer has none.
func (t *Topics) aclsFor(ctx context.Context, reports []Report) ([]acl, error) {
	// A broker logs a stack trace for each DescribeAcls that it refuses.
	if t.aclsHidden.Load() && t.lacksDescribeOnCluster(ctx) {
		return nil, errACLsHidden
	}
	// A large cluster has thousands of ALLOW entries, so they are read only when they matter.
	permission := kmsg.ACLPermissionTypeDeny
	if slices.ContainsFunc(reports, Report.mayBeOpen) {
		permission = kmsg.ACLPermissionTypeAny
	}
	acls, err := t.readACLs(ctx, permission)
	if err == nil || errors.Is(err, errACLsHidden) {
		t.aclsHidden.Store(err != nil)
	}
	return acls, err
}

// lacksDescribeOnCluster is false unless a broker says so.
func (t *Topics) lacksDescribeOnCluster(ctx context.Context) bool {
	request := kmsg.NewPtrDescribeClusterRequest()
	request.IncludeClusterAuthorizedOperations = true
	response, err := request.RequestWith(ctx, t.client)
	return err == nil && response.ErrorCode == 0 && !allows(response.ClusterAuthorizedOperations, kmsg.ACLOperationDescribe)
}

func (t *Topics) readACLs(ctx context.Context, permission kmsg.ACLPermissionType) ([]acl, error) {
	request := kmsg.NewPtrDescribeACLsRequest()
	request.ResourceType, request.ResourcePatternType = kmsg.ACLResourceTypeTopic, kmsg.ACLResourcePatternTypeAny
	request.Operation, request.PermissionType = kmsg.ACLOperationAny, permission
	response, err := request.RequestWith(ctx, t.client)
	if err != nil && !t.servesACLs(ctx) {
		return nil, errACLsHidden
	} else if err != nil {
		return nil, fmt.Errorf("read the ACLs: %w", err)
	}
	switch err := kerr.ErrorForCode(response.ErrorCode); {
	case errors.Is(err, kerr.SecurityDisabled):
		return nil, nil
	case kerr.IsRetriable(err), errors.Is(err, kerr.UnknownServerError):
		return nil, fmt.Errorf("read the ACLs: %w", err)
	case err != nil:
		return nil, errACLsHidden
	}
	var acls []acl
	for _, resource := range response.Resources {
		for _, entry := range resource.ACLs {
			acls = append(acls, acl{
				principal: entry.Principal, host: entry.Host, operation: entry.Operation, allow: entry.PermissionType == kmsg.ACLPermissionTypeAllow,
				resource: resource.ResourceName, prefixed: resource.ResourcePatternType == kmsg.ACLResourcePatternTypePrefixed,
			})
		}
	}
	return acls, nil
}

// servesACLs is false only if the brokers say that they lack DescribeAcls, as some compatible services do.
func (t *Topics) servesACLs(ctx context.Context) bool {
	versions, err := kadm.NewClient(t.client).ApiVersions(ctx)
	return err != nil || slices.ContainsFunc(versions.Sorted(), func(broker kadm.BrokerApiVersions) bool {
		_, served := broker.KeyMaxVersion(kmsg.DescribeACLs.Int16())
		return served || broker.Err != nil
	})
}

// aclGap finds who is kept from reading a route's source, but not its letters.
// The gateway never creates an ACL, so the remedy is an administrator's command.
func (t *Topics) aclGap(route dlq.Route, acls []acl) *transport.Problem {
	onLetters, byHost := aclsOn(route.Topic, acls), map[string][]string{}
	for _, denial := range aclsOn(route.Source, acls) {
		if denial.stopsConsumers() && !slices.ContainsFunc(onLetters, func(other acl) bool { return other.includes(denial) }) {
			byHost[denial.host] = append(byHost[denial.host], denial.principal)
		}
	}
	if len(byHost) == 0 {
		return nil
	}
	var commands []string
	for _, host := range slices.Sorted(maps.Keys(byHost)) {
		arguments := []string{"--add"}
		for _, principal := range slices.Compact(slices.Sorted(slices.Values(byHost[host]))) {
			arguments = append(arguments, "--deny-principal", principal)
		}
		if host != "*" {
			arguments = append(arguments, "--deny-host", host)
		}
		commands = append(commands, t.Shell.Command("kafka-acls.sh", append(arguments, "--operation", "Read", "--topic", route.Topic)...))
	}
	cause := fmt.Sprintf("topic %s has a DENY ACL that its dead-letter topic %s lacks, so letters would show records to users who may not read them",
		route.Source, route.Topic)
	return &transport.Problem{transport.Blocking, cause, rejectsBatches, strings.Join(commands, " && ")}
}

// mayBeOpen reports whether the gateway may administer a route's topic but not its source.
// It is then no super user, so either an ACL allows that, or the brokers allow it to everyone.
func (r Report) mayBeOpen() bool {
	administers := func(t *topic) bool { return t.allows(kmsg.ACLOperationAlter) && t.allows(kmsg.ACLOperationDelete) }
	return r.target.operations > 0 && administers(r.target) && !administers(r.source)
}

// openToEveryone finds a dead-letter topic that anyone can read under allow.everyone.if.no.acl.found,
// while ACLs guard its source. Brokers do not show that setting, so the gateway's own rights reveal it.
func (t *Topics) openToEveryone(r *Report, acls []acl) *transport.Problem {
	if !r.mayBeOpen() || aclsOn(r.Route.Topic, acls) != nil {
		return nil
	}
	onSource := aclsOn(r.Route.Source, acls)
	if onSource == nil || slices.ContainsFunc(onSource, acl.letsEveryoneRead) {
		return nil
	}
	arguments := []string{"--add", "--allow-principal", t.Principal}
	for _, operation := range []string{"Read", "Write", "Create", "DescribeConfigs", "AlterConfigs"} {
		arguments = append(arguments, "--operation", operation)
	}
	cause := fmt.Sprintf("topic %s has ACLs and its dead-letter topic %s has none, so the brokers would let every user read the letters",
		r.Route.Source, r.Route.Topic)
	return &transport.Problem{transport.Blocking, cause, rejectsBatches, t.Shell.Command("kafka-acls.sh", append(arguments, "--topic", r.Route.Topic)...)}
}
