package ops

import (
	"context"
	"slices"

	"contractgateway/internal/base/yamlfile/policyfile"
	"contractgateway/internal/gate"
	"contractgateway/internal/gate/dlq"
	"contractgateway/internal/state/catalog"
	"contractgateway/internal/state/revisions"
)

// trialTopics replaces each glob among the changed topics by the existing topics that are its members before or after
// the change. untested explains each glob for which there is no member to test, and the topics that a family leaves out.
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
		leftOut := after.LeftOut(topic, existing)
		if leftOut != nil {
			untested = append(untested, Trial{Topic: topic, Untested: leftOutNote(topic, leftOut)})
		}
	}
	slices.Sort(topics)
	return slices.Compact(topics), untested
}

func leftOutNote(glob string, topics []string) string {
	return someTopics(topics) + ": the family " + glob + " does not check a topic whose name looks internal; " +
		"give such a topic a contract of its own, or a `topics` rule with `mode: \"off\"` if it is internal"
}

// leftOutNotes has a note for each of the families that leaves out existing topics. It has none while Kafka is down.
func (s StatusService) leftOutNotes(ctx context.Context, snapshot *catalog.Snapshot, families []*gate.Rules) (notes []string) {
	if len(families) == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, deadLetterCheckTimeout)
	defer cancel()
	existing, _ := s.Transport.Streams(ctx)
	for _, family := range families {
		leftOut := snapshot.LeftOut(family.Topic, existing)
		if leftOut != nil {
			notes = append(notes, leftOutNote(family.Topic, leftOut))
		}
	}
	return notes
}

// routesOf returns the dead-letter routes of the topics that contracts name, and of the existing members of families.
func routesOf(snapshot *catalog.Snapshot, existing []string) []dlq.Route {
	return dlq.Routes(slices.Concat(snapshot.WithContracts(), snapshot.Members(existing))...)
}

// routesWithoutMember returns a route for each existing topic that a change makes a dead-letter topic, unless known has one.
// Clients cannot write to a family's dead-letter topic even before the member that would use it exists.
func routesWithoutMember(before, after *catalog.Snapshot, existing []string, known []dlq.Route) (routes []dlq.Route) {
	ofFamilies := dlq.Routes(after.Families()...)
	for _, name := range existing {
		endsThere := func(route dlq.Route) bool { return route.Topic == name }
		if after.HoldsDeadLetters(name) && !before.HoldsDeadLetters(name) && !slices.ContainsFunc(known, endsThere) {
			routes = append(routes, dlq.Route{Source: name, Topic: name, PerTopic: !slices.ContainsFunc(ofFamilies, endsThere)})
		}
	}
	return routes
}

// familyOf returns the glob of the live family among the versions that covers a topic, or "".
func (s ContractService) familyOf(versions []revisions.Revision, topic string) string {
	glob := revisions.FamilyOf(versions, topic)
	if glob != "" && s.Catalog.Snapshot().HoldsDeadLetters(topic) {
		return ""
	}
	return glob
}
