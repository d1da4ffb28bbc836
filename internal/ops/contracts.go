package ops

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"contractgateway/contract"
	"contractgateway/internal/base/text"
	"contractgateway/internal/config"
	"contractgateway/internal/gate/dlq"
	"contractgateway/internal/state/catalog"
	"contractgateway/internal/state/revisions"
	"contractgateway/internal/state/store"
	"contractgateway/internal/transport"
)

// ContractService applies, retires and lists contracts.
type ContractService struct {
	Store     *store.Store
	Catalog   *catalog.Catalog
	Transport transport.Transport
	Log       *slog.Logger
	Actor     string
}

// Contracts returns the ContractService.
func (o *Ops) Contracts() ContractService {
	return ContractService{o.Store, o.Catalog, o.Transport, o.Log, o.Actor}
}

// ContractFile is the text of one contract.
type ContractFile struct {
	Name   string `json:"name,omitempty" maxLength:"4096" doc:"The file's name, for messages"`
	Source string `json:"source" doc:"The contract as YAML or JSON, with any schema inline"`
}

// Application is a request to publish contracts.
type Application struct {
	Contracts []ContractFile `json:"contracts" minItems:"1" maxItems:"10000"`
	DryRun    bool           `json:"dry_run,omitempty" doc:"Store nothing, and answer 200 with ok false for what needs force"`
	Force     bool           `json:"force,omitempty" doc:"Store breaking edits, weaken a policy, bring back retired versions, and start diverting over 1% of a topic's recent records"`
}

// Applied is the answer to an Application.
type Applied struct {
	OK       bool                `json:"ok" doc:"False if any contract is refused, so that none is stored"`
	DryRun   bool                `json:"dry_run"`
	Outcomes []revisions.Outcome `json:"outcomes"`
	Trials   []Trial             `json:"trials,omitempty" doc:"One for each topic whose contracts change"`
}

// Apply publishes all of the contracts or none.
func (o ContractService) Apply(ctx context.Context, request Application) (Applied, error) {
	var contracts []*contract.Contract
	for i, file := range request.Contracts {
		if file.Name == "" {
			file.Name = fmt.Sprintf("contracts[%d]", i)
		}
		c, _, err := contract.Parse(file.Name, []byte(file.Source))
		if err != nil {
			return Applied{}, Refuse(Invalid, err, "nothing was stored; `gateway lint` finds the mistakes of every file")
		}
		contracts = append(contracts, c)
	}
	var trials []Trial
	outcomes, err := revisions.New(o.Store).Apply(ctx, contracts, o.change(ctx, request.DryRun, request.Force, &trials))
	switch breaking := errors.Is(err, revisions.ErrBreaking); {
	case err == nil, breaking && request.DryRun:
		ok := err == nil && (request.Force || trialError(trials) == nil)
		return Applied{OK: ok, DryRun: request.DryRun, Outcomes: outcomes, Trials: trials}, nil
	case breaking && slices.ContainsFunc(outcomes, revisions.Outcome.Weakens):
		return Applied{}, Refuse(Conflict, err, "nothing was stored; keep the policy as it was, or force the change")
	case breaking:
		return Applied{}, Refuse(Conflict, err, "nothing was stored; to change the published version in place, force it")
	case errors.Is(err, revisions.ErrInvalid):
		return Applied{}, Refuse(Invalid, err, "nothing was stored")
	}
	return Applied{}, err
}

// change refuses contracts that this replica could not put in force, and unless
// forced, those that fail their trials. A dry run only reports the trials.
func (o ContractService) change(ctx context.Context, dryRun, force bool, trials *[]Trial) revisions.Options {
	policy := o.Catalog.Source().Policy()
	return revisions.Options{Actor: o.Actor, DryRun: dryRun, Force: force, Policy: policy, Check: func(proposed []*contract.Contract) error {
		stored, err := revisions.New(o.Store).Live(ctx)
		if err != nil {
			return err
		}
		live := o.Catalog.WithoutHeld(o.Catalog.Source(), stored, proposed)
		if err := o.Catalog.Check(live); err != nil {
			return Refuse(Invalid, fmt.Errorf("the rules would not hold together afterwards: %w", err), "nothing was stored")
		}
		if err := o.checkNewLetterTopics(ctx, live); err != nil {
			return err
		}
		if *trials, err = o.try(ctx, live); err != nil {
			return err
		}
		if err := trialError(*trials); err != nil && !force && !dryRun {
			return Refuse(Conflict, err, "nothing was stored; mend the producers first, or force the change")
		}
		return nil
	}}
}

// Retirement is what retiring a version did.
type Retirement struct {
	revisions.Outcome
	OK        bool               `json:"ok" doc:"False if a dry run finds that it needs force"`
	Trials    []Trial            `json:"trials,omitempty"`
	DryRun    bool               `json:"dry_run"`
	StillLive []contract.Version `json:"still_live" doc:"The topic's other live versions"`
}

// Retire takes one version out of force.
func (o ContractService) Retire(ctx context.Context, topic, version string, dryRun, force bool) (Retirement, error) {
	history, err := o.Revisions(ctx, topic, version)
	if err != nil {
		return Retirement{}, err
	}
	others, err := o.Contracts(ctx, topic, false)
	if err != nil {
		return Retirement{}, err
	}
	result := Retirement{DryRun: dryRun, StillLive: []contract.Version{}}
	for _, other := range others.Contracts {
		if other.Version != history.Revisions[0].Version {
			result.StillLive = append(result.StillLive, other.Version)
		}
	}
	result.Outcome, err = revisions.New(o.Store).Retire(ctx, topic, history.Revisions[0].Version, o.change(ctx, dryRun, force, &result.Trials))
	result.OK = err == nil && (force || trialError(result.Trials) == nil)
	switch {
	case !errors.Is(err, revisions.ErrBreaking):
		return result, err
	case dryRun:
		return result, nil
	}
	return result, Refuse(Conflict, err, "nothing was stored; give the remaining versions the same policy first, or force the change")
}

// ContractList holds the newest revision of each version.
type ContractList struct {
	Contracts []revisions.Revision `json:"contracts"`
}

// Contracts lists one topic's versions, or all if topic is empty.
func (o ContractService) Contracts(ctx context.Context, topic string, retiredToo bool) (ContractList, error) {
	versions, err := revisions.New(o.Store).Versions(ctx)
	return ContractList{slices.DeleteFunc(versions, func(v revisions.Revision) bool {
		return topic != "" && v.Topic != topic || !retiredToo && !v.RetiredAt.IsZero()
	})}, err
}

// RevisionList holds one version's revisions, newest first. It has at least one.
type RevisionList struct {
	Revisions []revisions.Revision `json:"revisions"`
}

// Revisions returns a version's history.
func (o ContractService) Revisions(ctx context.Context, topic, version string) (RevisionList, error) {
	parsed, err := parseVersion(version)
	if err != nil {
		return RevisionList{}, err
	}
	revisions, err := revisions.New(o.Store).Revisions(ctx, topic, parsed)
	if err == nil && len(revisions) == 0 {
		err = o.unpublished(ctx, topic, parsed)
	}
	return RevisionList{revisions}, err
}

func (o ContractService) unpublished(ctx context.Context, topic string, version contract.Version) error {
	all, err := o.Contracts(ctx, "", true)
	if err != nil {
		return err
	}
	var topics, versions []string
	for _, v := range all.Contracts {
		topics = append(topics, v.Topic)
		if v.Topic == topic {
			versions = append(versions, v.Version.String())
		}
	}
	hint := "publish one with `gateway apply`"
	if versions != nil {
		return Refuse(NotFound, fmt.Errorf("%s has no version %s", topic, version), text.Suggest("", versions))
	} else if topics != nil {
		hint = text.Suggest(topic, slices.Compact(topics))
	}
	return Refuse(NotFound, fmt.Errorf("the topic %s has no contract", text.Quote(topic)), hint)
}

// checkNewLetterTopics refuses contracts that would send letters to an application's
// topic, or to one that Kafka cannot create. Routes that are in use already pass.
func (o ContractService) checkNewLetterTopics(ctx context.Context, live []*contract.Contract) error {
	source := o.Catalog.Source()
	before, err := o.Catalog.Preview(source, time.Now())
	if err != nil {
		return err
	}
	source.Contracts = live
	after, err := o.Catalog.Preview(source, time.Now())
	if err != nil {
		return err
	}
	used := map[[2]string]bool{}
	for _, route := range dlq.Routes(before.Governed()...) {
		used[[2]string{route.Source, route.Topic}] = true
	}
	added := slices.DeleteFunc(dlq.Routes(after.Governed()...), func(route dlq.Route) bool { return used[[2]string{route.Source, route.Topic}] })
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if err := o.Transport.CheckNames(ctx, added); err != nil {
		return Refuse(Invalid, fmt.Errorf("a dead-letter topic cannot be used: %w", err), "nothing was stored")
	}
	return nil
}

// ContractsInForce returns a topic's, lowest first. It needs no registry.
func (o ContractService) ContractsInForce(topic string) []*contract.Contract {
	return o.Catalog.Snapshot().Topic(topic).Contracts()
}

// PolicyInForce needs no registry.
func (o ContractService) PolicyInForce(topic string) config.Effective {
	return o.Catalog.Snapshot().Topic(topic).Policy
}
