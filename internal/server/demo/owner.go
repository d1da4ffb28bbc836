package demo

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"contractgateway/contract"
	"contractgateway/internal/base/wait"
	"contractgateway/internal/ops"
	"contractgateway/internal/web/api"
)

// minDraftRecords is how many records the gateway must have profiled before the demo shows a draft.
const minDraftRecords = 100

// call sends one request to the gateway's API, where a topic's owner would run a command.
func call[In, Out any](ctx context.Context, d *Demo, route api.Route[In, Out], in In) (out Out, err error) {
	client, err := api.NewClient(d.HTTPAddr(), "")
	if err != nil {
		return out, err
	}
	return route.Call(ctx, client, in)
}

func (d *Demo) awaitDraft(ctx context.Context, topic string) (string, error) {
	for {
		live, err := call(ctx, d, api.GetDrafts, api.DraftsRequest{Topic: topic})
		if err == nil && len(live.Drafts) > 0 && live.Drafts[0].Records >= minDraftRecords {
			return live.Drafts[0].YAML, nil
		}
		if !wait.For(ctx, 5*pollInterval) {
			return "", fmt.Errorf("waiting for a draft: %w", errors.Join(context.Cause(ctx), err))
		}
	}
}

// enforce writes a contract to the contracts folder, and waits until the gateway enforces it.
func (d *Demo) enforce(ctx context.Context, topic, text string) error {
	if err := os.WriteFile(filepath.Join(d.Folder, topic+".yaml"), []byte(text), 0o600); err != nil {
		return err
	}
	for wait.For(ctx, 5*pollInterval) {
		status, err := call(ctx, d, api.GetTopicStatus, api.TopicRequest{Topic: topic})
		if err != nil || status.Mode == contract.ModeEnforce {
			return err
		}
	}
	return fmt.Errorf("waiting for the draft to be enforced: %w", context.Cause(ctx))
}

func (d *Demo) acceptRename(ctx context.Context, topic string) error {
	open, err := call(ctx, d, api.ListDrift, api.ListDriftRequest{Topic: topic})
	if err != nil {
		return err
	} else if len(open.Events) == 0 {
		return errors.New("the rename was paged, but there is no drift event for it")
	}
	_, err = call(ctx, d, api.AcceptDrift, api.AcceptDriftRequest{ID: open.Events[0].ID, Body: ops.DriftAcceptance{Remap: true}})
	return err
}
