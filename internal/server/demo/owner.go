package demo

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"contractgateway/contract"
	"contractgateway/internal/ops"
	"contractgateway/internal/web/api"
)

// What an owner would do by hand, the demo does through the API.

// draftFrom is how many records a draft should rest on before it is shown.
const draftFrom = 100

func ask[In, Out any](ctx context.Context, d *Demo, route api.Route[In, Out], in In) (out Out, err error) {
	client, err := api.NewClient(d.HTTPAddr(), "")
	if err != nil {
		return out, err
	}
	return route.Call(ctx, client, in)
}

func (d *Demo) awaitDraft(ctx context.Context, topic string) (string, error) {
	for {
		live, refusal := ask(ctx, d, api.GetDrafts, api.DraftsRequest{Topic: topic})
		if refusal == nil && len(live.Drafts) > 0 && live.Drafts[0].Records >= draftFrom {
			return live.Drafts[0].YAML, nil
		}
		if err := pause(ctx, 5*pagePoll); err != nil {
			return "", fmt.Errorf("waiting for a draft: %w", errors.Join(err, refusal))
		}
	}
}

// enforce puts a contract into the folder, and waits until it is in force.
func (d *Demo) enforce(ctx context.Context, topic, text string) error {
	if err := os.WriteFile(filepath.Join(d.Folder, topic+".yaml"), []byte(text), 0o600); err != nil {
		return err
	}
	for {
		status, err := ask(ctx, d, api.GetTopicStatus, api.TopicRequest{Topic: topic})
		if err != nil || status.Mode == contract.ModeEnforce {
			return err
		}
		if err := pause(ctx, 5*pagePoll); err != nil {
			return fmt.Errorf("waiting for the draft to come into force: %w", err)
		}
	}
}

func (d *Demo) acceptRename(ctx context.Context, topic string) error {
	open, err := ask(ctx, d, api.ListDrift, api.ListDriftRequest{Topic: topic})
	if err != nil {
		return err
	} else if len(open.Events) == 0 {
		return errors.New("the rename was paged, but is no drift event")
	}
	_, err = ask(ctx, d, api.AcceptDrift, api.AcceptDriftRequest{ID: open.Events[0].ID, Body: ops.DriftAcceptance{Remap: true}})
	return err
}
