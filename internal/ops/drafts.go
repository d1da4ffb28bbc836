package ops

import (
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

// DraftService turns profiles of traffic into drafts of contracts.
type DraftService struct {
	Store     *store.Store
	Catalog   *catalog.Catalog
	Transport transport.Transport
}

// Drafts returns the DraftService.
func (o *Ops) Drafts() DraftService {
	return DraftService{o.Store, o.Catalog, o.Transport}
}

// ProfiledTopics is the topics of which the gateway has seen traffic lately.
type ProfiledTopics struct {
	Topics []string `json:"topics"`
}

// ProfiledTopics lists the topics that have a profile.
func (o DraftService) ProfiledTopics(ctx context.Context) (ProfiledTopics, error) {
	topics, err := o.Store.ProfiledTopics(ctx)
	return ProfiledTopics{topics}, err
}

// TopicProfiles is a topic's traffic, by version and producer. It holds values
// from records, so it is for admins only.
type TopicProfiles struct {
	Topic    string            `json:"topic"`
	Profiles []profile.Summary `json:"profiles"`
}

// Profiles describes a topic's traffic.
func (o DraftService) Profiles(ctx context.Context, topic string) (TopicProfiles, error) {
	windows, err := o.profiles(ctx, topic)
	profiles := TopicProfiles{Topic: topic}
	for _, w := range windows {
		profiles.Profiles = append(profiles.Profiles, w.Summary())
	}
	return profiles, err
}

func (o DraftService) profiles(ctx context.Context, topic string) ([]profile.Window, error) {
	windows, err := o.Store.Profiles(ctx, topic)
	if err != nil || len(windows) > 0 {
		return windows, err
	}
	hint := "check its spelling, and that its producers send through the gateway; new traffic shows after a few seconds"
	if !o.Catalog.Snapshot().Topic(topic).Inspected() {
		hint = "its mode is off; set mode: observe for it"
	}
	return nil, Refuse(NotFound, fmt.Errorf("the gateway has seen no records of topic %s", text.Quote(topic)), hint)
}

// LiveDraft is a draft from the traffic through the gateway.
type LiveDraft struct {
	draft.Draft
	HasContract bool `json:"has_contract" doc:"Whether this version has a contract already"`
}

// TopicDrafts is a draft for each of a topic's versions, lowest first. Like
// TopicProfiles it is for admins only.
type TopicDrafts struct {
	Drafts []LiveDraft `json:"drafts" doc:"Empty if the topic has had only tombstones"`
}

// Drafts writes contracts for a topic. Without an owner they name the one who is paged for it now.
func (o DraftService) Drafts(ctx context.Context, topic string, options draft.Options) (TopicDrafts, error) {
	windows, err := o.profiles(ctx, topic)
	if err != nil {
		return TopicDrafts{}, err
	}
	rules := o.Catalog.Snapshot().Topic(topic)
	if options.Owner == "" {
		options.Owner = rules.Policy.Owner
	}
	drafts, err := draft.FromWindows(windows, options)
	if err != nil && !errors.Is(err, draft.ErrNoRecords) {
		return TopicDrafts{}, Refuse(Invalid, err, "")
	}
	live := TopicDrafts{[]LiveDraft{}}
	for _, d := range drafts {
		live.Drafts = append(live.Drafts, LiveDraft{d, slices.ContainsFunc(rules.Versions, func(v gate.Version) bool { return v.Name == d.Version })})
	}
	return live, nil
}

// TryDrafts tests a topic's recent records as if its drafts were applied and enforced.
func (o DraftService) TryDrafts(ctx context.Context, topic string, drafts TopicDrafts) Trial {
	ctx, cancel := context.WithTimeout(ctx, trialTimeout)
	defer cancel()
	untested := func(err error) Trial { return Trial{Topic: topic, Untested: err.Error()} }
	proposed := slices.Clone(o.Catalog.Source().Contracts)
	for _, d := range drafts.Drafts {
		drafted, _, err := contract.Parse("the draft of version "+d.Version, []byte(d.YAML))
		if err != nil {
			return untested(err)
		}
		proposed = append(slices.DeleteFunc(proposed, func(c *contract.Contract) bool { return c.Topic == topic && c.Version == drafted.Version }), drafted)
	}
	snapshot, err := preview(ctx, o.Store, o.Catalog, proposed)
	if err != nil {
		return untested(err)
	}
	enforced := *snapshot.Topic(topic)
	enforced.Policy.Mode = contract.ModeEnforce
	// Against rules that refuse nothing, every record that the drafts would reject counts.
	trial := tryTopic(ctx, o.Transport, &gate.Rules{Topic: topic}, &enforced)
	if rules := o.Catalog.Snapshot().Topic(topic); rules.Enforced() {
		trial.Inconclusive = true
		trial.Untested = "the records that are being refused, which never reach the topic"
	}
	return trial
}
