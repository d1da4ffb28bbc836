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
	"contractgateway/internal/base/yamlfile/policyfile"
	"contractgateway/internal/gate/dlq"
	"contractgateway/internal/state/catalog"
	"contractgateway/internal/state/store"
	"contractgateway/internal/transport"
)

// ReplayService starts, stops and reports on replays.
type ReplayService struct {
	Store       *store.Store
	Catalog     *catalog.Catalog
	Transport   transport.Transport
	DeadLetters DeadLetterService
	Runner      *ReplayRunner
	Log         *slog.Logger
	Actor       string
}

// Replays returns the service for replays.
func (o *Ops) Replays() ReplayService {
	return ReplayService{o.Store, o.Catalog, o.Transport, o.DeadLetters(), o.Runner, o.Log, o.Actor}
}

// NewReplay is a request to replay a topic's dead letters.
type NewReplay struct {
	LetterFilter
	AsVersion     string `json:"as_version,omitempty" doc:"Validate and publish the records as this contract version, instead of the version that each was sent with"`
	DryRun        bool   `json:"dry_run,omitempty" doc:"Count what would happen, and write nothing to Kafka"`
	SkipIdentical bool   `json:"skip_identical,omitempty" doc:"Publish only one of the dead letters that have the same key, value and headers, even if their ids differ"`

	Overtaken       contract.OnOvertaken `json:"overtaken,omitempty" enum:"publish,skip,hold" doc:"What to do with a dead letter if the topic has a later record with the same key. The default is the policy's on_overtaken"`
	FreshTimestamps bool                 `json:"fresh_timestamps,omitempty" doc:"Give the current time to records that would otherwise be held back because of their timestamp"`
	Again           bool                 `json:"again,omitempty" doc:"Also replay dead letters that an earlier replay published or skipped"`
	IncludeRejected bool                 `json:"include_rejected,omitempty" doc:"Also replay rejected records, whose producer received an error"`
}

// ReplayState says whether a replay is running, or how it ended.
type ReplayState string

// The states of a replay. If a replay stops or fails, a new replay handles the remaining dead letters.
const (
	ReplayRunning ReplayState = "running"
	ReplayDone    ReplayState = "done"
	ReplayStopped ReplayState = "stopped"
	ReplayFailed  ReplayState = "failed"
)

// Replay is one replay and its progress.
type Replay struct {
	ID      int64       `json:"id"`
	Topic   string      `json:"topic" doc:"A topic's name or a glob"`
	Actor   string      `json:"actor"`
	Request NewReplay   `json:"request"`
	State   ReplayState `json:"state" enum:"running,done,stopped,failed"`
	Cause   string      `json:"cause,omitempty" doc:"Why the replay stopped or failed"`
	Started time.Time   `json:"started"`
	Updated time.Time   `json:"updated"`
	// Report has the totals of a glob's topics.
	dlq.Report

	TopicsMatched int           `json:"topics_matched,omitempty" doc:"How many topics match the glob"`
	TopicsDone    int           `json:"topics_done,omitempty" doc:"How many of them the replay has finished without a failure"`
	Topics        []TopicReplay `json:"topics,omitempty" doc:"The progress on each topic of a glob that has dead letters or a failure, with its first five obstacles"`
}

func (r Replay) row() store.Replay {
	detail, _ := json.Marshal(r) // It fails only for a time after the year 9999, which no request can hold.
	return store.Replay{ID: r.ID, Topic: r.Topic, Updated: r.Updated, Running: r.State == ReplayRunning, Detail: detail}
}

func replayOf(row store.Replay) (r Replay, err error) {
	err = json.Unmarshal(row.Detail, &r)
	r.ID = row.ID
	if row.Running && time.Since(row.Updated) > replayTimeout {
		r.State, r.Cause = ReplayFailed, "its gateway no longer reports on it, so it may have done more than is shown"
	}
	return r, err
}

// Start begins a replay of a topic or a glob, and returns immediately. The replay
// runs on this replica, but any replica can report its progress.
func (s ReplayService) Start(ctx context.Context, topic string, request NewReplay) (Replay, error) {
	if err := request.CheckOvertaken(); err != nil {
		return Replay{}, Refuse(Invalid, err, "")
	}
	selected, err := s.selectTopics(ctx, topic, request.LetterFilter)
	if err != nil || selected.historyErr != nil {
		return Replay{}, cmp.Or(err, selected.historyErr)
	}
	selections, rules := slices.Concat(selected.withLetters, selected.idle), &storedRules{service: s}
	newest, _, err := rules.read(ctx)
	if err == nil && request.AsVersion != "" {
		request.AsVersion, err = liveVersion(newest, topic, selections, request.AsVersion)
	}
	if err != nil {
		return Replay{}, err
	}
	requests, err := s.requestsFor(ctx, selections, request, rules)
	if err != nil {
		return Replay{}, err
	}
	select {
	case s.Runner.slots <- struct{}{}:
	default:
		return Replay{}, Refuse(Unavailable, fmt.Errorf("this gateway is running %d replays, or is stopping", maxReplays), "try again later, or on another replica")
	}
	now := storeNow()
	r := Replay{Topic: topic, Actor: s.Actor, Request: request, State: ReplayRunning, Started: now, Updated: now}
	if policyfile.IsGlob(topic) {
		r.TopicsMatched = len(requests)
	}
	if err := s.Store.Tx(ctx, store.LockRules, func(q store.Queries) error { return r.register(ctx, q) }); err != nil {
		<-s.Runner.slots
		return Replay{}, err
	}
	go s.run(r, func(ctx context.Context, progress *replayProgress) error {
		if policyfile.IsGlob(topic) {
			return s.replayMatching(ctx, requests, len(selected.withLetters), progress)
		}
		return s.replayTopic(ctx, requests[0], progress.set)
	})
	return r, nil
}

// selectTopics selects the dead letters of one topic, or of each topic that matches a glob.
func (s ReplayService) selectTopics(ctx context.Context, topic string, filter LetterFilter) (globSelection, error) {
	if policyfile.IsGlob(topic) {
		return s.DeadLetters.selectMatching(ctx, topic, filter)
	}
	one, err := s.DeadLetters.selectLetters(ctx, topic, filter)
	return globSelection{withLetters: []dlq.Selection{one.Selection}, historyErr: one.historyErr}, err
}

func (s ReplayService) requestsFor(ctx context.Context, selections []dlq.Selection, n NewReplay, rules *storedRules) (requests []dlq.Request, _ error) {
	onlyTopic := ""
	if len(selections) == 1 {
		onlyTopic = selections[0].Topic
	}
	totals, err := s.Store.Totals(ctx, onlyTopic, store.Hours.Retention(), time.Now())
	for _, selection := range selections {
		requests = append(requests, dlq.Request{
			Selection: selection, AsVersion: n.AsVersion, DryRun: n.DryRun, SkipIdentical: n.SkipIdentical,
			Overtaken: n.Overtaken, FreshTimestamps: n.FreshTimestamps, Again: n.Again, IncludeRejected: n.IncludeRejected,
			CarriedTombstones: totals[selection.Topic].Tombstones > 0, Rules: rules.of(selection.Topic),
		})
	}
	return requests, err
}

// CheckOvertaken returns an error unless Overtaken is empty or a known value.
func (n NewReplay) CheckOvertaken() error {
	switch n.Overtaken {
	case "", contract.OvertakenPublish, contract.OvertakenSkip, contract.OvertakenHold:
		return nil
	}
	return fmt.Errorf("overtaken must be publish, skip or hold, not %s", text.Quote(string(n.Overtaken)))
}

// liveVersion returns a version's usual spelling, if any of the selected topics has it. The others' dead letters are left.
func liveVersion(rules *catalog.Snapshot, topic string, selections []dlq.Selection, name string) (string, error) {
	version, err := parseVersion(name)
	if err != nil {
		return "", err
	}
	var live []string
	for _, selection := range selections {
		for _, v := range rules.Topic(selection.Topic).Versions {
			if !slices.Contains(live, v.Name) {
				live = append(live, v.Name)
			}
		}
	}
	if slices.Contains(live, version.String()) {
		return version.String(), nil
	}
	hint := "publish it with `gateway apply`"
	if live != nil {
		hint += ", or " + text.Suggest("", live)
	}
	return "", Refuse(Invalid, fmt.Errorf("%s has no live version %s", topic, version), hint)
}

// register stores a new replay. It refuses if one of its topics has a running replay, which the new one
// would abort. The guarantee that each dead letter is published once does not depend on this check.
func (r *Replay) register(ctx context.Context, q store.Queries) error {
	headings, err := q.Replays(ctx, r.Topic)
	if err != nil {
		return err
	}
	for _, heading := range headings {
		if !heading.Running || !shareTopics(heading.Topic, r.Topic) {
			continue
		}
		other, err := readReplay(ctx, q, heading.ID)
		if store.IsFailure(err) {
			return err
		}
		if other.State == ReplayRunning && !other.Request.DryRun && !r.Request.DryRun {
			return Refuse(Conflict, fmt.Errorf("replay %d of %s, started by %s, is still running", other.ID, other.Topic, other.Actor),
				fmt.Sprintf("wait for it, or end it with `gateway dlq stop %d`; if its gateway has died, try again in %s", other.ID, replayTimeout))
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

// Get returns a replay and its progress.
func (s ReplayService) Get(ctx context.Context, id int64) (Replay, error) {
	r, err := readReplay(ctx, s.Store.Queries, id)
	if errors.Is(err, store.ErrNotFound) {
		err = Refuse(NotFound, fmt.Errorf("there is no replay %d", id), "`gateway dlq history TOPIC` lists a topic's replays")
	}
	return r, err
}

// Stop tells a replay to end after its current transaction. It does nothing to a replay that has already ended.
func (s ReplayService) Stop(ctx context.Context, id int64) (Replay, error) {
	r, err := s.Get(ctx, id)
	if err != nil || r.State != ReplayRunning {
		return r, err
	}
	return r, s.Store.Tx(ctx, store.LockRules, func(q store.Queries) error {
		if err := q.StopReplay(ctx, id); err != nil || r.Request.DryRun {
			return err
		}
		return q.Audit(ctx, store.AuditEntry{At: time.Now(), Actor: s.Actor, Action: "dlq stop", Topic: r.Topic, Detail: fmt.Sprintf("replay %d", id)})
	})
}
