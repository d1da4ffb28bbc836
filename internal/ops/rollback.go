package ops

import (
	"context"
	"errors"
	"fmt"

	"contractgateway/internal/base/text"
	"contractgateway/internal/state/revisions"
)

// NewRollback is a request to restore an earlier revision of a topic's contract.
type NewRollback struct {
	Version string `json:"version,omitempty" doc:"The version to roll back. The default is the live version that was changed last"`
	To      int    `json:"to,omitempty" minimum:"0" doc:"The revision to restore. The default is the one from before the last edit that is still in force"`
	DryRun  bool   `json:"dry_run,omitempty" doc:"Store nothing. If the rollback needs force, the response has status 200 and ok is false"`
	Force   bool   `json:"force,omitempty" doc:"Roll back even if that weakens the policy, or would block recent records that pass now"`
}

// RolledBack is the result of a rollback.
type RolledBack struct {
	revisions.Outcome
	OK     bool    `json:"ok" doc:"False if a dry run finds that the rollback needs force"`
	DryRun bool    `json:"dry_run"`
	Trials []Trial `json:"trials,omitempty" doc:"The result of testing the restored revision on recent records"`
	Folder string  `json:"folder,omitempty" doc:"The contracts folder that this gateway serves. A file in it replaces the restored revision when the folder is next published"`
}

// Rollback publishes an earlier revision of a topic's or a family's contract again.
func (s ContractService) Rollback(ctx context.Context, topic string, request NewRollback) (result RolledBack, err error) {
	target := revisions.RollbackTarget{Topic: topic, Revision: request.To}
	if request.Version != "" {
		version, err := parseVersion(request.Version)
		if err != nil {
			return result, err
		}
		target.Version = &version
	}
	result = RolledBack{DryRun: request.DryRun, Folder: s.Settings().Contracts}
	options := s.changeOptions(ctx, request.DryRun, request.Force, &result.Trials, blockedError)
	result.Outcome, err = revisions.New(s.Store).Rollback(ctx, target, options)
	result.OK = err == nil && (request.Force || blockedError(result.Trials) == nil)
	switch {
	case err == nil, errors.Is(err, revisions.ErrBreaking) && request.DryRun:
		return result, nil
	case errors.Is(err, revisions.ErrNotFound):
		err = s.notPublishedError(ctx, topic, target.Version)
	case errors.Is(err, revisions.ErrBreaking):
		err = Refuse(Conflict, err, "nothing was stored; to weaken the policy, force the rollback")
	case errors.Is(err, revisions.ErrCannotRollBack):
		err = Refuse(Conflict, err, "")
	case errors.Is(err, revisions.ErrInvalid):
		err = Refuse(Invalid, err, "nothing was stored")
	}
	return RolledBack{}, err
}

// blockedError is trialError without a tolerance. A rollback skips the check for breaking edits, so any record counts.
func blockedError(trials []Trial) error {
	var blocked []error
	for _, t := range trials {
		if t.Diverted > 0 {
			blocked = append(blocked, fmt.Errorf("%s: the rollback would start diverting %s of %s, first because %s",
				t.Topic, text.Number(t.Diverted), text.Count(t.Records, "recent record"), t.Causes[0].Message))
		}
	}
	return errors.Join(blocked...)
}
