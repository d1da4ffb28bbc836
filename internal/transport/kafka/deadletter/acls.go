package deadletter

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"contractgateway/internal/gate/dlq"
	"contractgateway/internal/transport"
	"contractgateway/internal/transport/kafka/client"
)

// everyone is the principal that stands for all users.
const everyone = "User:*"

// errACLsHidden means that the gateway cannot list the ACLs, because it is denied or the brokers do not support that.
var errACLsHidden = errors.New("the gateway may not see Kafka's ACLs")

// acl is one Kafka ACL entry on topics.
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

// stopsConsumers reports whether an ACL denies Read or Describe. Ordinary consumers need
// Describe, though Fetch does not.
func (a acl) stopsConsumers() bool {
	return !a.allow && (a.coversRead() || a.operation == kmsg.ACLOperationDescribe)
}

// includes reports whether a denies access to every consumer that other denies.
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

// aclsFor lists the topic ACLs that the route checks need. A cluster without an authorizer has none.
func (t *Topics) aclsFor(ctx context.Context, checks []routeCheck) ([]acl, error) {
	// A broker logs a stack trace for each DescribeAcls request that it denies, so avoid sending another.
	if t.aclsHidden.Load() && t.lacksDescribeOnCluster(ctx) {
		return nil, errACLsHidden
	}
	// A large cluster has thousands of ALLOW ACLs, so read them only if openToEveryone needs them.
	permission := kmsg.ACLPermissionTypeDeny
	if slices.ContainsFunc(checks, routeCheck.mayBeOpen) {
		permission = kmsg.ACLPermissionTypeAny
	}
	acls, err := t.readACLs(ctx, permission)
	if err == nil || errors.Is(err, errACLsHidden) {
		t.aclsHidden.Store(err != nil)
	}
	return acls, err
}

// lacksDescribeOnCluster returns true only if a broker confirms that the gateway may not describe the cluster.
func (t *Topics) lacksDescribeOnCluster(ctx context.Context) bool {
	request := kmsg.NewPtrDescribeClusterRequest()
	request.IncludeClusterAuthorizedOperations = true
	response, err := request.RequestWith(ctx, t.client)
	return err == nil && response.ErrorCode == 0 && !client.Allows(response.ClusterAuthorizedOperations, kmsg.ACLOperationDescribe)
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
	err = kerr.ErrorForCode(response.ErrorCode)
	switch {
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

// servesACLs returns false only if no broker supports DescribeAcls, as in some Kafka-compatible services.
func (t *Topics) servesACLs(ctx context.Context) bool {
	versions, err := kadm.NewClient(t.client).ApiVersions(ctx)
	return err != nil || slices.ContainsFunc(versions.Sorted(), func(broker kadm.BrokerApiVersions) bool {
		_, served := broker.KeyMaxVersion(kmsg.DescribeACLs.Int16())
		return served || broker.Err != nil
	})
}

// aclGap returns a problem if a principal is denied reading a route's source topic, but not its
// dead-letter topic. The gateway never creates ACLs, so the remedy is a command for an administrator.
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
	return blocking(cause, strings.Join(commands, " && "))
}

// mayBeOpen reports whether the gateway may alter and delete the dead-letter topic, but not the source topic.
// The gateway is then no super user, so either an ACL grants it that access or the topic is open to everyone.
func (r routeCheck) mayBeOpen() bool {
	administers := func(t *topic) bool { return t.allows(kmsg.ACLOperationAlter) && t.allows(kmsg.ACLOperationDelete) }
	return r.target.Operations > 0 && administers(r.target) && !administers(r.source)
}

// openToEveryone returns a problem if ACLs protect a source topic, while allow.everyone.if.no.acl.found lets anyone
// read its dead-letter topic. Brokers do not report that setting, so it is inferred from the gateway's own permissions.
func (t *Topics) openToEveryone(r *routeCheck, acls []acl) *transport.Problem {
	if !r.mayBeOpen() || aclsOn(r.Route.Topic, acls) != nil {
		return nil
	}
	onSource := aclsOn(r.Route.Source, acls)
	if onSource == nil || slices.ContainsFunc(onSource, acl.letsEveryoneRead) {
		return nil
	}
	operations := []string{"Read", "Write", "Create", "DescribeConfigs", "AlterConfigs"}
	cause := fmt.Sprintf("topic %s has ACLs and its dead-letter topic %s has none, so the brokers would let every user read the letters",
		r.Route.Source, r.Route.Topic)
	return blocking(cause, t.Shell.Grant(t.Principal, operations, "--topic", r.Route.Topic))
}
