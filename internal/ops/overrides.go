package ops

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"contractgateway/contract"
	"contractgateway/internal/base/text"
	"contractgateway/internal/base/yamlfile/policyfile"
	"contractgateway/internal/config"
	"contractgateway/internal/gate"
	"contractgateway/internal/state/catalog"
	"contractgateway/internal/state/store"
)

// OverrideService sets and clears overrides of a topic's mode.
type OverrideService struct {
	Store   *store.Store
	Catalog *catalog.Catalog
	Actor   string
}

// Overrides returns the service for overrides.
func (o *Ops) Overrides() OverrideService {
	return OverrideService{o.Store, o.Catalog, o.Actor}
}

// maxOverrides limits the stored overrides, because every override is matched against every topic.
const maxOverrides = 1000

// NewOverride is a request to set the mode of one topic, of those that match a glob, or of all, for a limited time.
type NewOverride struct {
	Topic  string        `json:"topic,omitempty" doc:"A topic's name, or a glob for the matching topics whose mode is not off. Set either topic or all"`
	All    bool          `json:"all,omitempty" doc:"Override every topic whose mode is not off"`
	Mode   contract.Mode `json:"mode" doc:"The mode: observe, off or enforce. enforce applies only to topics that have a contract, and not with all"`
	For    string        `json:"for" doc:"How long the override lasts, such as 2h"`
	Reason string        `json:"reason,omitempty" maxLength:"500"`
}

// Override sets the mode of the matching topics, whatever their policy says.
type Override struct {
	Match  string        `json:"match" doc:"A topic's name or a glob"`
	Mode   contract.Mode `json:"mode"`
	Until  time.Time     `json:"until,omitzero" doc:"When the override ends. Absent if it lasts until it is removed"`
	Source string        `json:"source" enum:"file,registry"`
	Actor  string        `json:"actor,omitempty"`
	Reason string        `json:"reason,omitempty"`
}

func describeOverride(o config.Override) Override {
	source := "registry"
	if o.By == "" {
		source = "file"
	}
	return Override{o.Match, o.Mode, o.Until, source, o.By, o.Reason}
}

// Overrides lists the overrides that have not ended.
type Overrides struct {
	Overrides []Override `json:"overrides" doc:"The first override that matches a topic sets the topic's mode"`
	Warnings  []string   `json:"warnings,omitempty"`
}

// List returns the current overrides. While the registry is down, it returns the last known overrides, with a warning.
func (s OverrideService) List(ctx context.Context) Overrides {
	ctx, cancel := context.WithTimeout(ctx, outageTimeout)
	defer cancel()
	stored, err := s.Store.Overrides(ctx, time.Now())
	if err != nil {
		return s.describe(s.Catalog.Source().Stored.Overrides, "the registry is down, so its overrides are the last known: "+err.Error())
	}
	return s.describe(stored)
}

func (s OverrideService) describe(stored []store.Override, warnings ...string) Overrides {
	source, list := s.Catalog.Source(), Overrides{Overrides: []Override{}, Warnings: warnings}
	source.Stored.Overrides = stored
	for _, override := range source.Overrides() {
		if !override.Ended(time.Now()) {
			list.Overrides = append(list.Overrides, describeOverride(override))
		}
	}
	return list
}

// Set stores an override. It replaces any stored override of the same topic.
func (s OverrideService) Set(ctx context.Context, request NewOverride) (Overrides, error) {
	if err := checkScope(request.Topic, request.All); err != nil {
		return Overrides{}, err
	}
	length, err := positiveDuration("an override cannot last for", request.For)
	if err != nil {
		return Overrides{}, err
	}
	warnings, err := s.check(request)
	if err != nil {
		return Overrides{}, err
	}
	warnings = append(warnings, s.rewriteWarnings(request)...)
	now := time.Now()
	detail := fmt.Sprintf("mode %s for %s", request.Mode, text.Duration(length))
	if request.Reason != "" {
		detail += ": " + request.Reason
	}
	return s.change(ctx, warnings, func(ctx context.Context, q store.Queries, stored []store.Override) error {
		if len(stored) >= maxOverrides && !request.All && indexOfOverride(stored, request.Topic) < 0 {
			return Refuse(Conflict, fmt.Errorf("there are %d overrides already", len(stored)),
				"replace some of them by one for a glob, or use --all")
		}
		err := q.SetOverride(ctx, store.Override{
			Topic: request.Topic, Mode: request.Mode, Set: now, Until: now.Add(length), Actor: s.Actor, Reason: request.Reason,
		})
		if err != nil {
			return err
		}
		return q.Audit(ctx, store.AuditEntry{At: now, Actor: s.Actor, Action: "override", Topic: request.Topic, Detail: detail})
	})
}

// check refuses an override that would divert good records, and returns warnings if the override may have no effect.
func (s OverrideService) check(request NewOverride) (warnings []string, err error) {
	source := s.Catalog.Source()
	hasContract := !request.All && len(s.contractTopics(request)) > 0
	switch {
	case request.Mode == contract.ModeEnforce && !hasContract:
		return nil, Refuse(Invalid, errors.New("only a topic that has a contract can be enforced by an override"),
			"without a contract every record would be a violation; use --mode observe, or apply the contract first")
	case !slices.Contains([]contract.Mode{contract.ModeObserve, contract.ModeOff, contract.ModeEnforce}, request.Mode):
		return nil, Refuse(Invalid, fmt.Errorf("%q is not a mode", request.Mode), "use observe, off or enforce")
	case request.All, policyfile.IsGlob(request.Topic):
		if !request.All && !hasContract {
			warnings = append(warnings, "no topic that matches "+request.Topic+" has a contract; check the spelling")
		}
		if slices.ContainsFunc(source.Rules.Overrides, func(file config.Override) bool {
			return file.Mode == contract.ModeEnforce && request.Mode != file.Mode && !file.Ended(time.Now()) &&
				policyfile.Overlap(file.Match, cmp.Or(request.Topic, "*")) != ""
		}) {
			warnings = append(warnings, "an override in gateway.yaml comes first, and keeps its topics enforced")
		}
		return warnings, nil
	}
	source.Stored.Overrides = nil
	policy := source.Policy().Resolve(request.Topic, nil, time.Now())
	if policy.From.Mode == config.LevelOverride && policy.Mode != request.Mode {
		warnings = append(warnings, fmt.Sprintf("an override in gateway.yaml comes first, and keeps %s in mode %s", request.Topic, policy.Mode))
	}
	if !hasContract && policy.Mode != contract.ModeEnforce {
		warnings = append(warnings, request.Topic+" has no contract and is not enforced; check the spelling")
	}
	return warnings, nil
}

// contractTopics returns the topics with a contract, and the globs of the families, that an override reaches.
func (s OverrideService) contractTopics(request NewOverride) (topics []string) {
	match, contracts := cmp.Or(request.Topic, "*"), s.Catalog.Source().Contracts
	if !policyfile.IsGlob(match) && config.FamiliesOf(contracts).Of(match) != "" && !s.Catalog.Snapshot().HoldsDeadLetters(match) {
		return []string{match}
	}
	for _, c := range contracts {
		if c.Topic == match || policyfile.IsGlob(match) && policyfile.Overlap(match, c.Topic) != "" {
			topics = append(topics, c.Topic)
		}
	}
	return slices.Compact(topics)
}

// Clear removes the stored override of one topic or one glob, or the stored override that covers all topics.
func (s OverrideService) Clear(ctx context.Context, topic string, all bool) (Overrides, error) {
	if err := checkScope(topic, all); err != nil {
		return Overrides{}, err
	}
	return s.change(ctx, nil, func(ctx context.Context, q store.Queries, stored []store.Override) error {
		at := indexOfOverride(stored, topic)
		if at < 0 {
			return Refuse(NotFound, errors.New("the registry has no override of "+cmp.Or(topic, "all topics")),
				"see `gateway override list`; one whose source is the file is removed from gateway.yaml")
		}
		if err := q.ClearOverride(ctx, topic); err != nil {
			return err
		}
		return q.Audit(ctx, store.AuditEntry{
			At: time.Now(), Actor: s.Actor, Action: "override clear", Topic: topic, Detail: "mode " + string(stored[at].Mode),
		})
	})
}

// change calls edit with the stored overrides in a transaction, and returns the overrides that exist afterwards.
func (s OverrideService) change(ctx context.Context, warnings []string, edit func(context.Context, store.Queries, []store.Override) error) (Overrides, error) {
	ctx, cancel := context.WithTimeout(ctx, 2*outageTimeout) // The transaction may wait for the lock that an apply holds.
	defer cancel()
	var stored []store.Override
	err := s.Store.Tx(ctx, store.LockRules, func(q store.Queries) (err error) {
		if stored, err = q.Overrides(ctx, time.Now()); err != nil {
			return err
		}
		if err := edit(ctx, q, stored); err != nil {
			return err
		}
		stored, err = q.Overrides(ctx, time.Now())
		return err
	})
	if _, down := errors.AsType[*store.Error](err); down {
		err = Refuse(Unavailable, fmt.Errorf("the registry is down: %w", err),
			"put `overrides: [{match: TOPIC, mode: observe}]` in each replica's gateway.yaml, which needs no registry and no restart")
	}
	if err != nil {
		return Overrides{}, err
	}
	return s.describe(stored, warnings...), nil
}

func indexOfOverride(stored []store.Override, topic string) int {
	return slices.IndexFunc(stored, func(o store.Override) bool { return o.Topic == topic })
}

func checkScope(topic string, all bool) error {
	switch {
	case all == (topic != ""):
		return Refuse(Invalid, errors.New("an override is of one topic, or of all"), "name a topic or pass --all, but not both")
	case all:
		return nil
	}
	return checkTopicOrGlob(topic)
}

// rewriteWarnings explains how an override affects topics whose records have fields stripped or renamed.
func (s OverrideService) rewriteWarnings(request NewOverride) []string {
	var stripped, rewritten []string
	snapshot := s.Catalog.Snapshot()
	for _, topic := range s.contractTopics(request) {
		rules := snapshot.Topic(topic)
		if !rules.Rewrites() {
			continue
		}
		if strips(rules) {
			stripped = append(stripped, topic)
		}
		if strips(rules) || slices.ContainsFunc(rules.Contracts(), renames) {
			rewritten = append(rewritten, topic)
		}
	}
	switch {
	case request.Mode == contract.ModeOff && rewritten != nil:
		return []string{"mode off also stops `strip` and aliases on " + someTopics(rewritten) +
			", so every field is written as it is sent; mode observe keeps them"}
	case request.Mode == contract.ModeObserve && stripped != nil:
		return []string{"`strip` goes on for " + someTopics(stripped) + ", in bad records too, and what it removes is kept nowhere; " +
			"a record that cannot be stripped, such as one that is not JSON or has a schema id, is written whole"}
	}
	return nil
}

func strips(rules *gate.Rules) bool {
	return slices.ContainsFunc(rules.Versions, func(v gate.Version) bool { return rules.PolicyOf(&v).UnknownFields == contract.UnknownStrip })
}

func renames(c *contract.Contract) bool {
	for _, one := range c.ByEvent() {
		if hasAliases(one.Root) {
			return true
		}
	}
	return false
}

func hasAliases(f *contract.Field) bool {
	return f != nil && (len(f.Aliases) > 0 || slices.ContainsFunc(f.Fields, hasAliases) || hasAliases(f.Items) || hasAliases(f.Values))
}

// someTopics lists the first few distinct topic names, for a message.
func someTopics(topics []string) string {
	return text.Some(slices.Compact(slices.Sorted(slices.Values(topics))), maxNames)
}
