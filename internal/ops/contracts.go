package ops

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"contractgateway/contract"
	"contractgateway/internal/config"
	"contractgateway/internal/gate"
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
	Settings  func() *config.Config
}

// Contracts returns the service for contracts.
func (o *Ops) Contracts() ContractService {
	return ContractService{o.Store, o.Catalog, o.Transport, o.Log, o.Actor, o.Settings}
}

// ContractFile is the text of one contract.
type ContractFile struct {
	Name   string `json:"name,omitempty" maxLength:"4096" doc:"The file's name, which is used in error messages"`
	Source string `json:"source" doc:"The contract as YAML or JSON, with any schema inline"`
}

// Application is a request to publish contracts.
type Application struct {
	Contracts []ContractFile `json:"contracts" minItems:"1" maxItems:"10000"`
	Replace   []string       `json:"replace,omitempty" maxItems:"1000" doc:"The globs of families to retire in the same step. Each must overlap the glob of one of the contracts"`
	DryRun    bool           `json:"dry_run,omitempty" doc:"Store nothing. If the change needs force, the response has status 200 and ok is false"`
	Force     bool           `json:"force,omitempty" doc:"Allow a change that breaks a published version, weakens a policy, restores a retired version, or would newly block over 1% of a topic's recent records"`
}

// Applied is the result of an Application.
type Applied struct {
	OK       bool                `json:"ok" doc:"False if any contract is refused. No contract is stored in that case"`
	DryRun   bool                `json:"dry_run"`
	Outcomes []revisions.Outcome `json:"outcomes"`
	Trials   []Trial             `json:"trials,omitempty" doc:"The result of testing the change on recent records, for each topic whose contracts change"`
}

// Apply stores the contracts in the registry. If any contract is refused, none is stored.
func (s ContractService) Apply(ctx context.Context, request Application) (Applied, error) {
	var contracts []*contract.Contract
	for i, file := range request.Contracts {
		c, _, err := contract.Parse(cmp.Or(file.Name, fmt.Sprintf("contracts[%d]", i)), []byte(file.Source))
		if err != nil {
			return Applied{}, Refuse(Invalid, err, "nothing was stored; `gateway lint` finds the mistakes of every file")
		}
		contracts = append(contracts, c)
	}
	var trials []Trial
	options := s.changeOptions(ctx, request.DryRun, request.Force, &trials, trialError)
	options.Replace = request.Replace
	outcomes, err := revisions.New(s.Store).Apply(ctx, contracts, options)
	breaking := errors.Is(err, revisions.ErrBreaking)
	switch {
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

// changeOptions returns the registry options for an apply or a retirement. Their Check refuses
// contracts that this replica could not put in force. It also runs the trials and stores their
// results in trials. An error from judge refuses the change, unless the change is forced or is a dry run.
func (s ContractService) changeOptions(ctx context.Context, dryRun, force bool, trials *[]Trial, judge func([]Trial) error) revisions.Options {
	policy := s.Catalog.Source().Policy()
	return revisions.Options{Actor: s.Actor, DryRun: dryRun, Force: force, Policy: policy, Check: func(proposed []*contract.Contract) error {
		stored, err := revisions.New(s.Store).Live(ctx)
		if err != nil {
			return err
		}
		live := s.Catalog.KeepLastUsable(s.Catalog.Source(), stored, proposed)
		if err := s.Catalog.Check(live); err != nil {
			return Refuse(Invalid, fmt.Errorf("the rules would not hold together afterwards: %w", err), "nothing was stored")
		}
		if err := s.checkNewDeadLetterTopics(ctx, live); err != nil {
			return err
		}
		if *trials, err = s.runTrials(ctx, live); err != nil {
			return err
		}
		if err := judge(*trials); err != nil && !force && !dryRun {
			return Refuse(Conflict, err, "nothing was stored; fix the producers first, or force the change")
		}
		return nil
	}}
}

// Retirement is the result of retiring a contract version.
type Retirement struct {
	revisions.Outcome
	OK        bool               `json:"ok" doc:"False if a dry run finds that retiring the version needs force"`
	Trials    []Trial            `json:"trials,omitempty"`
	DryRun    bool               `json:"dry_run"`
	StillLive []contract.Version `json:"still_live" doc:"The topic's other live versions"`
	Family    string             `json:"family,omitempty" doc:"The glob of the family whose contracts the topic has afterwards"`
}

// Retire takes one version of a topic's contract out of force.
func (s ContractService) Retire(ctx context.Context, topic, version string, dryRun, force bool) (Retirement, error) {
	history, err := s.Revisions(ctx, topic, version)
	if err != nil {
		return Retirement{}, err
	}
	live, err := revisions.New(s.Store).Live(ctx)
	if err != nil {
		return Retirement{}, err
	}
	result := Retirement{DryRun: dryRun, StillLive: []contract.Version{}}
	live = slices.DeleteFunc(live, func(v revisions.Revision) bool { return v.Topic == topic && v.Version == history.Revisions[0].Version })
	for _, other := range live {
		if other.Topic == topic {
			result.StillLive = append(result.StillLive, other.Version)
		}
	}
	result.Family = s.familyOf(live, topic)
	result.Outcome, err = revisions.New(s.Store).Retire(ctx, topic, history.Revisions[0].Version, s.changeOptions(ctx, dryRun, force, &result.Trials, trialError))
	result.OK = err == nil && (force || trialError(result.Trials) == nil)
	switch {
	case errors.Is(err, revisions.ErrCannotRetire):
		return result, Refuse(Invalid, err, "nothing was stored")
	case !errors.Is(err, revisions.ErrBreaking):
		return result, err
	case dryRun:
		return result, nil
	}
	return result, Refuse(Conflict, err, "nothing was stored; give the remaining versions the same policy first, or force the change")
}

// checkNewDeadLetterTopics refuses contracts that would send dead letters to an application's topic, or to a topic
// that Kafka cannot create. A dead-letter topic that the same source topic already uses is not checked again.
func (s ContractService) checkNewDeadLetterTopics(ctx context.Context, live []*contract.Contract) error {
	source := s.Catalog.Source()
	before, err := s.Catalog.Preview(source, time.Now())
	if err != nil {
		return err
	}
	source.Contracts = live
	after, err := s.Catalog.Preview(source, time.Now())
	if err != nil {
		return err
	}
	var existing []string
	if len(after.Families()) > 0 {
		existing, _ = listStreams(ctx, s.Transport) // While Kafka is down, the trials say that no member was checked.
	}
	used := map[[2]string]bool{}
	for _, route := range routesOf(before, existing) {
		used[[2]string{route.Source, route.Topic}] = true
	}
	added := slices.DeleteFunc(routesOf(after, existing), func(route dlq.Route) bool { return used[[2]string{route.Source, route.Topic}] })
	added = append(added, routesWithoutMember(before, after, existing, added)...)
	ctx, cancel := context.WithTimeout(ctx, outageTimeout)
	defer cancel()
	if err := s.Transport.CheckNames(ctx, added); err != nil {
		return Refuse(Invalid, fmt.Errorf("a dead-letter topic cannot be used: %w", err), "nothing was stored")
	}
	return nil
}

// InForce returns the contracts and policy that this replica applies to a topic now. It works while the registry is down.
func (s ContractService) InForce(topic string) *gate.Rules { return s.Catalog.Snapshot().Topic(topic) }

// preview compiles the given contracts with the registry's other current rules, without putting the result in force.
func preview(ctx context.Context, db *store.Store, rules *catalog.Catalog, contracts []*contract.Contract) (_ *catalog.Snapshot, err error) {
	source, now := rules.Source(), time.Now()
	source.Contracts = contracts
	if source.Stored, err = db.Rules(ctx, now); err != nil {
		return nil, err
	}
	return rules.Preview(source, now)
}

// liveContracts returns the registry's live contracts. If this replica cannot load a topic's
// contracts, the result has the last contracts that it could load for that topic.
func liveContracts(ctx context.Context, db *store.Store, rules *catalog.Catalog) ([]*contract.Contract, error) {
	live, err := revisions.New(db).Live(ctx)
	if err != nil {
		return nil, err
	}
	return rules.KeepLastUsable(rules.Source(), live, revisions.Contracts(live)), nil
}
