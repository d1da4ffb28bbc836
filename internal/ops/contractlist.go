package ops

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"contractgateway/contract"
	"contractgateway/internal/base/text"
	"contractgateway/internal/base/yamlfile/policyfile"
	"contractgateway/internal/state/revisions"
	"contractgateway/internal/state/store"
)

// ContractList holds the newest revision of each contract version.
type ContractList struct {
	Contracts []revisions.Revision `json:"contracts"`
}

// List returns the contract versions of one topic, or of all topics if topic is empty.
func (s ContractService) List(ctx context.Context, topic string, includeRetired bool) (ContractList, error) {
	versions, err := revisions.New(s.Store).Versions(ctx)
	return ContractList{slices.DeleteFunc(versions, func(v revisions.Revision) bool {
		return topic != "" && v.Topic != topic || !includeRetired && !v.RetiredAt.IsZero()
	})}, err
}

// ListWithFamily is List, but for a member of a family it returns the family's versions, after any retired ones of its own.
func (s ContractService) ListWithFamily(ctx context.Context, topic string, includeRetired bool) (ContractList, error) {
	all, err := s.List(ctx, "", includeRetired)
	if err != nil || topic == "" {
		return all, err
	}
	list := ContractList{[]revisions.Revision{}}
	for _, name := range []string{topic, s.familyOf(all.Contracts, topic)} {
		for _, v := range all.Contracts {
			if v.Topic == name {
				list.Contracts = append(list.Contracts, v)
			}
		}
	}
	return list, nil
}

// RevisionList holds the revisions of one contract version, newest first. It is never empty.
type RevisionList struct {
	Revisions []revisions.Revision `json:"revisions"`
}

// Revisions returns every revision of one contract version.
func (s ContractService) Revisions(ctx context.Context, topic, version string) (RevisionList, error) {
	parsed, err := parseVersion(version)
	if err != nil {
		return RevisionList{}, err
	}
	history, err := revisions.New(s.Store).Revisions(ctx, topic, parsed)
	if err == nil && len(history) == 0 {
		err = s.notPublishedError(ctx, topic, &parsed)
	}
	return RevisionList{history}, err
}

// RevisionsWithFamily is Revisions, but for a member of a family it returns the revisions of the family's version.
func (s ContractService) RevisionsWithFamily(ctx context.Context, topic, version string) (RevisionList, error) {
	live, err := revisions.New(s.Store).Live(ctx)
	if err != nil {
		return RevisionList{}, err
	}
	return s.Revisions(ctx, cmp.Or(s.familyOf(live, topic), topic), version)
}

// notPublishedError explains why a topic has no live version to change. version is nil if any would do.
func (s ContractService) notPublishedError(ctx context.Context, topic string, version *contract.Version) error {
	all, err := s.List(ctx, "", true)
	if err != nil {
		return err
	}
	glob := s.familyOf(all.Contracts, topic)
	if glob != "" {
		return Refuse(NotFound, fmt.Errorf("%s has no contract of its own, but belongs to the family %s", topic, glob),
			"to change the contract of all its topics, name "+policyfile.ShellWord(glob))
	}
	var topics, versions []string
	for _, v := range all.Contracts {
		topics = append(topics, v.Topic)
		if v.Topic == topic {
			versions = append(versions, v.Version.String())
		}
	}
	switch {
	case versions == nil:
	case version == nil:
		return Refuse(NotFound, fmt.Errorf("%s has no live version", topic), "`gateway apply --force` brings one back")
	case slices.Contains(versions, version.String()):
		return Refuse(NotFound, fmt.Errorf("version %s of %s is retired", version, topic), "`gateway apply --force` brings it back")
	default:
		return Refuse(NotFound, fmt.Errorf("%s has no version %s", topic, version), text.Suggest("", versions))
	}
	hint := "publish one with `gateway apply`"
	if topics != nil {
		hint = text.Suggest(topic, slices.Compact(topics))
	}
	return Refuse(NotFound, fmt.Errorf("the topic %s has no contract", text.Quote(topic)), hint)
}

// AuditLog lists who changed what, newest first.
type AuditLog struct {
	Entries []store.AuditEntry `json:"entries"`
}

// AuditLog returns the newest audit entries of one topic, or of all topics if topic is empty.
// A member's entries include those of its family.
func (s ContractService) AuditLog(ctx context.Context, topic string, limit int) (AuditLog, error) {
	entries, err := s.Store.AuditLog(ctx, topic, limit)
	glob := s.InForce(topic).Family
	if err != nil || glob == "" || glob == topic {
		return AuditLog{entries}, err
	}
	shared, err := s.Store.AuditLog(ctx, glob, limit)
	entries = append(entries, shared...)
	slices.SortFunc(entries, func(a, b store.AuditEntry) int { return cmp.Compare(b.ID, a.ID) })
	return AuditLog{entries[:min(len(entries), limit)]}, err
}
