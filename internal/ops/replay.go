package ops

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"time"

	"contractgateway/contract"
	"contractgateway/internal/base/text"
	"contractgateway/internal/gate"
	"contractgateway/internal/gate/dlq"
	"contractgateway/internal/state/store"
)

// ReplayService starts, stops and reports on replays.
type ReplayService struct {
	DeadLetterService
	Runner *ReplayRunner
	Log    *slog.Logger
	Actor  string
}

// Replays returns the ReplayService.
func (o *Ops) Replays() ReplayService {
	return ReplayService{o.DeadLetters(), o.Runner, o.Log, o.Actor}
}

// NewReplay asks for a replay.
type NewReplay struct {
	LetterFilter
	AsVersion     string `json:"as_version,omitempty" doc:"Validate and publish the records under this version, not their own"`
	DryRun        bool   `json:"dry_run,omitempty" doc:"Count what would happen, and write nothing to Kafka"`
	SkipIdentical bool   `json:"skip_identical,omitempty" doc:"Of letters with the same key, value and headers, publish one, whatever their ids"`

	Overtaken       contract.OnOvertaken `json:"overtaken,omitempty" enum:"publish,skip,hold" doc:"What to do with a letter whose key has had a later record, in place of the policy's on_overtaken"`
	FreshTimestamps bool                 `json:"fresh_timestamps,omitempty" doc:"Publish with the present time the records that would be held for their timestamp"`
	Again           bool                 `json:"again,omitempty" doc:"Also take the letters that an earlier replay published or skipped"`
	IncludeRejected bool                 `json:"include_rejected,omitempty" doc:"Also take the letters whose producer was told of the failure"`
}

// ReplayState is where a replay stands.
type ReplayState string

// The states. After any but ReplayDone, another replay does the rest.
const (
	ReplayRunning ReplayState = "running"
	ReplayDone    ReplayState = "done"
	ReplayStopped ReplayState = "stopped"
	ReplayFailed  ReplayState = "failed"
)

// Replay is one replay and its progress.
type Replay struct {
	ID      int64       `json:"id"`
	Topic   string      `json:"topic"`
	Actor   string      `json:"actor"`
	Request NewReplay   `json:"request"`
	State   ReplayState `json:"state" enum:"running,done,stopped,failed"`
	Cause   string      `json:"cause,omitempty" doc:"Why it stopped or failed"`
	Started time.Time   `json:"started"`
	Updated time.Time   `json:"updated"`
	dlq.Report
}

func (r Replay) row() store.Replay {
	detail, _ := json.Marshal(r) // Only a time beyond the year 9999 could fail, which no request can hold.
	return store.Replay{ID: r.ID, Topic: r.Topic, Updated: r.Updated, Running: r.State == ReplayRunning, Detail: detail}
}

func replayOf(row store.Replay) (r Replay, err error) {
	err = json.Unmarshal(row.Detail, &r)
	r.ID = row.ID
	if row.Running && time.Since(row.Updated) > replaySilence {
		r.State, r.Cause = ReplayFailed, "its gateway no longer reports on it, so it may have done more than is shown"
	}
	return r, err
}

// StartReplay returns at once. The replay goes on in this replica, and any replica can report on it.
func (o ReplayService) StartReplay(ctx context.Context, topic string, request NewReplay) (Replay, error) {
	if err := request.CheckOvertaken(); err != nil {
		return Replay{}, Refuse(Invalid, err, "")
	}
	selection, err := o.selectLetters(ctx, topic, request.LetterFilter)
	if err != nil || selection.noHistory != nil {
		return Replay{}, cmp.Or(err, selection.noHistory)
	}
	totals, err := o.Store.Totals(ctx, topic, store.Hours.Kept(), time.Now())
	if err != nil {
		return Replay{}, err
	}
	rules := o.storedRules(topic)
	current, _, err := rules(ctx)
	if err == nil && request.AsVersion != "" {
		request.AsVersion, err = liveVersion(current, request.AsVersion)
	}
	if err != nil {
		return Replay{}, err
	}
	select {
	case o.Runner.slots <- struct{}{}:
	default:
		return Replay{}, Refuse(Unavailable, fmt.Errorf("this gateway is running %d replays, or is stopping", maxReplays), "try again later, or on another replica")
	}
	now := stamp()
	r := Replay{Topic: topic, Actor: o.Actor, Request: request, State: ReplayRunning, Started: now, Updated: now}
	if err := o.Store.Tx(ctx, store.LockRules, func(q store.Queries) error { return r.register(ctx, q) }); err != nil {
		<-o.Runner.slots
		return Replay{}, err
	}
	go o.runReplay(r, dlq.Request{
		Selection: selection.Selection, AsVersion: request.AsVersion, DryRun: request.DryRun, SkipIdentical: request.SkipIdentical,
		Overtaken: request.Overtaken, FreshTimestamps: request.FreshTimestamps, Again: request.Again, IncludeRejected: request.IncludeRejected,
		CarriedTombstones: totals[topic].Tombstones > 0, Rules: rules,
	})
	return r, nil
}

// CheckOvertaken reports a value of Overtaken that is none of its words.
func (n NewReplay) CheckOvertaken() error {
	switch n.Overtaken {
	case "", contract.OvertakenPublish, contract.OvertakenSkip, contract.OvertakenHold:
		return nil
	}
	return fmt.Errorf("overtaken must be publish, skip or hold, not %s", text.Quote(string(n.Overtaken)))
}

func liveVersion(rules *gate.Rules, name string) (string, error) {
	version, err := parseVersion(name)
	if err != nil {
		return "", err
	}
	var live []string
	for _, v := range rules.Versions {
		live = append(live, v.Name)
	}
	if slices.Contains(live, version.String()) {
		return version.String(), nil
	}
	hint := "publish it with `gateway apply`"
	if live != nil {
		hint += ", or " + text.Suggest("", live)
	}
	return "", Refuse(Invalid, fmt.Errorf("%s has no live version %s", rules.Topic, version), hint)
}

// register keeps a second replay from ending the first. That is a courtesy:
// publishing once does not depend on it.
func (r *Replay) register(ctx context.Context, q store.Queries) error {
	rows, err := q.Replays(ctx, r.Topic)
	if err != nil {
		return err
	}
	for _, row := range rows {
		if other, _ := replayOf(row); other.State == ReplayRunning && !other.Request.DryRun && !r.Request.DryRun {
			return Refuse(Conflict, fmt.Errorf("replay %d of %s, started by %s, is still running", other.ID, r.Topic, other.Actor),
				fmt.Sprintf("wait for it, or end it with `gateway dlq stop %d`; if its gateway has died, try again in %s", other.ID, replaySilence))
		}
	}
	if r.ID, err = q.AddReplay(ctx, r.row()); err != nil {
		return err
	}
	return r.audit(ctx, q, "started"+r.Request.describe())
}

func (r *Replay) audit(ctx context.Context, q store.Queries, what string) error {
	if r.Request.DryRun {
		return nil
	}
	return q.Audit(ctx, store.AuditEntry{At: r.Updated, Actor: r.Actor, Action: "dlq replay", Topic: r.Topic, Detail: fmt.Sprintf("replay %d %s", r.ID, what)})
}

func (n NewReplay) describe() string {
	var text strings.Builder
	add := func(given bool, part string) {
		if given {
			text.WriteString(", " + part)
		}
	}
	add(n.Code != "", "code "+n.Code)
	add(n.Producer != "", "producer "+n.Producer)
	add(!n.Since.IsZero(), "since "+n.Since.UTC().Format(time.RFC3339))
	add(!n.Until.IsZero(), "until "+n.Until.UTC().Format(time.RFC3339))
	add(n.AsVersion != "", "as version "+n.AsVersion)
	add(n.SkipIdentical, "skipping identical letters")
	add(n.Overtaken != "", "overtaken "+string(n.Overtaken))
	add(n.FreshTimestamps, "with fresh timestamps")
	add(n.Again, "taking replayed letters again")
	add(n.IncludeRejected, "including rejected letters")
	return text.String()
}

// Replay returns one replay's progress.
func (o ReplayService) Replay(ctx context.Context, id int64) (Replay, error) {
	row, err := o.Store.Replay(ctx, id)
	if errors.Is(err, store.ErrNotFound) {
		err = Refuse(NotFound, fmt.Errorf("there is no replay %d", id), "`gateway dlq history TOPIC` lists a topic's replays")
	}
	if err != nil {
		return Replay{}, err
	}
	return replayOf(row)
}

// StopReplay asks a replay to end after its present transaction. One that has ended stays as it is.
func (o ReplayService) StopReplay(ctx context.Context, id int64) (Replay, error) {
	r, err := o.Replay(ctx, id)
	if err != nil || r.State != ReplayRunning {
		return r, err
	}
	return r, o.Store.Tx(ctx, store.LockRules, func(q store.Queries) error {
		if err := q.StopReplay(ctx, id); err != nil || r.Request.DryRun {
			return err
		}
		return q.Audit(ctx, store.AuditEntry{At: time.Now(), Actor: o.Actor, Action: "dlq stop", Topic: r.Topic, Detail: fmt.Sprintf("replay %d", id)})
	})
}

// ReplayList holds a topic's last 100 replays, newest first.
type ReplayList struct {
	Replays []Replay `json:"replays"`
}

// Replays returns a topic's history.
func (o ReplayService) Replays(ctx context.Context, topic string) (ReplayList, error) {
	rows, err := o.Store.Replays(ctx, topic)
	list := ReplayList{make([]Replay, len(rows))}
	for i := 0; i < len(rows) && err == nil; i++ {
		list.Replays[i], err = replayOf(rows[i])
	}
	return list, err
}
