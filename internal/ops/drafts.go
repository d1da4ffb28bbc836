package ops

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"contractgateway/contract"
	"contractgateway/internal/base/text"
	"contractgateway/internal/gate"
	"contractgateway/internal/health/draft"
	"contractgateway/internal/health/profile"
	"contractgateway/internal/state/catalog"
	"contractgateway/internal/state/store"
	"contractgateway/internal/transport"
)

// DraftService drafts contracts from the profiles of live traffic.
type DraftService struct {
	Store     *store.Store
	Catalog   *catalog.Catalog
	Transport transport.Transport
}

// Drafts returns the service for profiles and drafts.
func (o *Ops) Drafts() DraftService {
	return DraftService{o.Store, o.Catalog, o.Transport}
}

// ProfiledTopics names the topics whose records have passed through the gateway recently.
type ProfiledTopics struct {
	Topics []string `json:"topics"`
}

// Topics lists the topics that have a profile.
func (s DraftService) Topics(ctx context.Context) (ProfiledTopics, error) {
	topics, err := s.Store.ProfiledTopics(ctx)
	return ProfiledTopics{topics}, err
}

// TopicProfiles describes a topic's traffic by version and producer. It holds values from records, so only admins may see it.
type TopicProfiles struct {
	Topic    string            `json:"topic"`
	Profiles []profile.Summary `json:"profiles"`
}

// Profiles returns a summary of each of a topic's profiles.
func (s DraftService) Profiles(ctx context.Context, topic string) (TopicProfiles, error) {
	windows, err := s.windows(ctx, topic)
	profiles := TopicProfiles{Topic: topic}
	for _, w := range windows {
		profiles.Profiles = append(profiles.Profiles, w.Summary())
	}
	return profiles, err
}

func (s DraftService) windows(ctx context.Context, topic string) ([]profile.Window, error) {
	windows, err := s.Store.Profiles(ctx, topic)
	if err != nil || len(windows) > 0 {
		return windows, err
	}
	hint := "check its spelling, and that its producers send through the gateway; new traffic shows after a few seconds"
	if !s.Catalog.Snapshot().Topic(topic).Inspected() {
		hint = "its mode is off; set mode: observe for it"
	}
	return nil, Refuse(NotFound, fmt.Errorf("the gateway has seen no records of topic %s", text.Quote(topic)), hint)
}

// LiveDraft is a contract drafted from the traffic through the gateway.
type LiveDraft struct {
	draft.Draft
	HasContract bool `json:"has_contract" doc:"Whether this version has a contract already"`
}

// TopicDrafts holds a draft for each version in a topic's traffic, lowest version first. Only admins may see it.
type TopicDrafts struct {
	Drafts []LiveDraft `json:"drafts" doc:"Empty if the topic has had only tombstones"`
	Family string      `json:"family,omitempty" doc:"The glob of the contracts that the topic has as a member of a family"`
}

// Generate drafts a contract for each version in a topic's traffic. The owner defaults to the topic's current owner.
func (s DraftService) Generate(ctx context.Context, topic string, options draft.Options) (TopicDrafts, error) {
	windows, err := s.windows(ctx, topic)
	if err != nil {
		return TopicDrafts{}, err
	}
	rules := s.Catalog.Snapshot().Topic(topic)
	options.Owner = cmp.Or(options.Owner, rules.Policy.Owner)
	drafts, err := draft.FromWindows(windows, options)
	if err != nil && !errors.Is(err, draft.ErrNoRecords) {
		return TopicDrafts{}, Refuse(Invalid, err, "")
	}
	live := TopicDrafts{[]LiveDraft{}, rules.Family}
	for _, d := range drafts {
		live.Drafts = append(live.Drafts, LiveDraft{d, slices.ContainsFunc(rules.Versions, func(v gate.Version) bool { return v.Name == d.Version })})
	}
	return live, nil
}

// Try validates a topic's recent records as if the drafts were applied and enforced.
func (s DraftService) Try(ctx context.Context, topic string, drafts TopicDrafts) Trial {
	ctx, cancel := context.WithTimeout(ctx, trialTimeout)
	defer cancel()
	untested := func(err error) Trial { return Trial{Topic: topic, Untested: err.Error()} }
	proposed := slices.Clone(s.Catalog.Source().Contracts)
	for _, d := range drafts.Drafts {
		drafted, _, err := contract.Parse("the draft of version "+d.Version, []byte(d.YAML))
		if err != nil {
			return untested(err)
		}
		proposed = append(slices.DeleteFunc(proposed, func(c *contract.Contract) bool { return c.Topic == topic && c.Version == drafted.Version }), drafted)
	}
	snapshot, err := preview(ctx, s.Store, s.Catalog, proposed)
	if err != nil {
		return untested(err)
	}
	enforced := *snapshot.Topic(topic)
	enforced.Policy.Mode = contract.ModeEnforce
	// The comparison is with empty rules, which block nothing, so every record that the drafts would block is counted.
	trial := tryTopic(ctx, s.Transport, &gate.Rules{Topic: topic}, &enforced)
	if s.Catalog.Snapshot().Topic(topic).Enforced() {
		trial.Inconclusive = true
		trial.Untested = "the records that are being refused, which never reach the topic"
	}
	return trial
}
