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
	"contractgateway/internal/config"
	"contractgateway/internal/state/catalog"
	"contractgateway/internal/state/store"
)

// OverrideService sets and clears overrides of a topic's mode.
type OverrideService struct {
	Store   *store.Store
	Catalog *catalog.Catalog
	Actor   string
}

// Overrides returns the OverrideService.
func (o *Ops) Overrides() OverrideService {
	return OverrideService{o.Store, o.Catalog, o.Actor}
}

// maxOverrides bounds the stored overrides, each of which is tried on every topic.
const maxOverrides = 1000

// NewOverride asks for a mode, on one topic or on all.
type NewOverride struct {
	Topic  string        `json:"topic,omitempty" doc:"The topic's name, unless all is set"`
	All    bool          `json:"all,omitempty" doc:"Every topic that is not off"`
	Mode   contract.Mode `json:"mode" doc:"observe or off, or enforce for one topic that has a contract"`
	For    string        `json:"for" doc:"How long it lasts, such as 2h"`
	Reason string        `json:"reason,omitempty" maxLength:"500"`
}

// Override is a mode that beats the policy.
type Override struct {
	Match  string        `json:"match" doc:"A topic's name or a glob"`
	Mode   contract.Mode `json:"mode"`
	Until  time.Time     `json:"until,omitzero" doc:"Absent if it lasts until it is removed"`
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

// Overrides is all that have not ended.
type Overrides struct {
	Overrides []Override `json:"overrides" doc:"The first that matches a topic sets its mode"`
	Warnings  []string   `json:"warnings,omitempty"`
}

// Overrides falls back on the last known ones while the registry is down.
func (o OverrideService) Overrides(ctx context.Context) Overrides {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	stored, err := o.Store.Overrides(ctx, time.Now())
	if err != nil {
		return o.listOverrides(o.Catalog.Source().Stored.Overrides, "the registry is down, so its overrides are the last known: "+err.Error())
	}
	return o.listOverrides(stored)
}

func (o OverrideService) listOverrides(stored []store.Override, warnings ...string) Overrides {
	source, list := o.Catalog.Source(), Overrides{Overrides: []Override{}, Warnings: warnings}
	source.Stored.Overrides = stored
	for _, override := range source.Overrides() {
		if !override.Ended(time.Now()) {
			list.Overrides = append(list.Overrides, describeOverride(override))
		}
	}
	return list
}

// SetOverride replaces the stored override of the same topic, if there is one.
func (o OverrideService) SetOverride(ctx context.Context, asked NewOverride) (Overrides, error) {
	if err := checkScope(asked.Topic, asked.All); err != nil {
		return Overrides{}, err
	}
	length, err := positiveDuration("an override cannot last for", asked.For)
	if err != nil {
		return Overrides{}, err
	}
	warnings, err := o.vetOverride(asked)
	if err != nil {
		return Overrides{}, err
	}
	warnings = append(warnings, o.rewriteWarnings(asked)...)
	now := time.Now()
	detail := fmt.Sprintf("mode %s for %s", asked.Mode, text.Duration(length))
	if asked.Reason != "" {
		detail += ": " + asked.Reason
	}
	return o.changeOverrides(ctx, warnings, func(ctx context.Context, q store.Queries, stored []store.Override) error {
		if len(stored) >= maxOverrides && !asked.All && indexOfOverride(stored, asked.Topic) < 0 {
			return Refuse(Conflict, fmt.Errorf("there are %d overrides already", len(stored)),
				"use --all, or a glob under `overrides:` in gateway.yaml")
		}
		err := q.SetOverride(ctx, store.Override{
			Topic: asked.Topic, Mode: asked.Mode, Set: now, Until: now.Add(length), Actor: o.Actor, Reason: asked.Reason,
		})
		if err != nil {
			return err
		}
		return q.Audit(ctx, store.AuditEntry{At: now, Actor: o.Actor, Action: "override", Topic: asked.Topic, Detail: detail})
	})
}

// vetOverride refuses one that would divert good records, and warns of one that may do nothing.
func (o OverrideService) vetOverride(asked NewOverride) (warnings []string, err error) {
	source := o.Catalog.Source()
	governed := slices.ContainsFunc(source.Contracts, func(c *contract.Contract) bool { return c.Topic == asked.Topic })
	switch {
	case asked.Mode == contract.ModeEnforce && !governed:
		return nil, Refuse(Invalid, errors.New("only one topic that has a contract can be enforced by an override"),
			"without a contract every record would be a violation; use --mode observe, or apply the contract first")
	case !slices.Contains([]contract.Mode{contract.ModeObserve, contract.ModeOff, contract.ModeEnforce}, asked.Mode):
		return nil, Refuse(Invalid, fmt.Errorf("%q is not a mode", asked.Mode), "use observe, off or enforce")
	case asked.All:
		if slices.ContainsFunc(source.Rules.Overrides, func(file config.Override) bool {
			return file.Mode == contract.ModeEnforce && !file.Ended(time.Now())
		}) {
			warnings = append(warnings, "an override in gateway.yaml comes first, and keeps its topics enforced")
		}
		return warnings, nil
	}
	unbraked := source
	unbraked.Stored.Overrides = nil
	policy := unbraked.Policy().Resolve(asked.Topic, nil, time.Now())
	if policy.From.Mode == config.LevelOverride && policy.Mode != asked.Mode {
		warnings = append(warnings, fmt.Sprintf("an override in gateway.yaml comes first, and keeps %s in mode %s", asked.Topic, policy.Mode))
	}
	if !governed && policy.Mode != contract.ModeEnforce {
		warnings = append(warnings, asked.Topic+" has no contract and is not enforced; check the spelling")
	}
	return warnings, nil
}

// ClearOverride removes one topic's stored override, or the one of all topics.
func (o OverrideService) ClearOverride(ctx context.Context, topic string, all bool) (Overrides, error) {
	if err := checkScope(topic, all); err != nil {
		return Overrides{}, err
	}
	return o.changeOverrides(ctx, nil, func(ctx context.Context, q store.Queries, stored []store.Override) error {
		at := indexOfOverride(stored, topic)
		if at < 0 {
			return Refuse(NotFound, errors.New("the registry has no override of "+cmp.Or(topic, "all topics")),
				"see `gateway override list`; one whose source is the file is removed from gateway.yaml")
		}
		if err := q.ClearOverride(ctx, topic); err != nil {
			return err
		}
		return q.Audit(ctx, store.AuditEntry{
			At: time.Now(), Actor: o.Actor, Action: "override clear", Topic: topic, Detail: "mode " + string(stored[at].Mode),
		})
	})
}

// changeOverrides gives change the stored ones in a transaction, and lists what it leaves.
func (o OverrideService) changeOverrides(ctx context.Context, warnings []string, change func(context.Context, store.Queries, []store.Override) error) (Overrides, error) {
	ctx, cancel := context.WithTimeout(ctx, 2*patience) // It may queue behind an apply.
	defer cancel()
	var stored []store.Override
	err := o.Store.Tx(ctx, store.LockRules, func(q store.Queries) (err error) {
		if stored, err = q.Overrides(ctx, time.Now()); err != nil {
			return err
		}
		if err := change(ctx, q, stored); err != nil {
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
	return o.listOverrides(stored, warnings...), nil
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
	return checkTopicName(topic)
}
