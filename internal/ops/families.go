package ops

import (
	"context"
	"slices"

	"contractgateway/internal/base/yamlfile/policyfile"
	"contractgateway/internal/gate/dlq"
	"contractgateway/internal/state/catalog"
	"contractgateway/internal/state/revisions"
)

// trialTopics replaces each glob among the changed topics by the existing topics that are its members before or after
// the change. untested explains each glob for which there is no member to test.
func (s ContractService) trialTopics(ctx context.Context, changed []string, before, after *catalog.Snapshot) (topics []string, untested []Trial) {
	if !slices.ContainsFunc(changed, policyfile.IsGlob) {
		return changed, nil
	}
	existing, err := listStreams(ctx, s.Transport)
	members := map[string][]string{}
	for _, rules := range slices.Concat(before.Members(existing), after.Members(existing)) {
		members[rules.Family] = append(members[rules.Family], rules.Topic)
	}
	for _, topic := range changed {
		switch {
		case !policyfile.IsGlob(topic):
			topics = append(topics, topic)
		case err != nil:
			untested = append(untested, Trial{Topic: topic, Untested: "Kafka did not list its topics: " + err.Error()})
		case members[topic] == nil:
			untested = append(untested, Trial{Topic: topic, Untested: "no topic belongs to the family yet"})
		}
		topics = append(topics, members[topic]...)
	}
	slices.Sort(topics)
	return slices.Compact(topics), untested
}

// routesOf returns the dead-letter routes of the topics that contracts name, and of the existing members of families.
func routesOf(snapshot *catalog.Snapshot, existing []string) []dlq.Route {
	return dlq.Routes(slices.Concat(snapshot.WithContracts(), snapshot.Members(existing))...)
}

// familyOf returns the glob of the live family among the versions that covers a topic, or "".
func (s ContractService) familyOf(versions []revisions.Revision, topic string) string {
	glob := revisions.FamilyOf(versions, topic)
	if glob != "" && s.Catalog.Snapshot().HoldsDeadLetters(topic) {
		return ""
	}
	return glob
}
