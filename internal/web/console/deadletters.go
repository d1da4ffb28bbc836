package console

import (
	"fmt"
	"strings"
	"time"

	"contractgateway/contract"
	"contractgateway/internal/base/yamlfile/policyfile"
	"contractgateway/internal/gate/dlq"
	"contractgateway/internal/ops"
)

// lettersPerPage is small, because each page is read from Kafka.
const lettersPerPage = 25

func letterTopicsPage(req *request) error {
	topics, err := req.ops.DeadLetters().Topics(req.ctx)
	if err != nil {
		return err
	}
	return req.render("letter-topics", frame{Title: "Dead letters", Section: "Dead letters"},
		paginate(req, topics, func(t ops.LetterTopic) (string, string) { return t.Owner, t.Topic }))
}

type lettersView struct {
	ops.LetterPage
	Filter ops.LetterFilter
	Search ops.LetterSearch
	// Waiting counts the dead letters that match Filter and are waiting for a replay.
	Waiting  ops.WaitingLetters
	States   []dlq.State
	Codes    []string
	Cursor   string
	Mode     contract.Mode
	Versions []*contract.Contract
	Replays  []ops.Replay
	// ReplaysError is the title of the error, if the replays could not be read from the registry.
	ReplaysError string
}

// Unreplayable reports whether a replay would publish nothing, because the topic is enforced without a contract.
func (view lettersView) Unreplayable() bool {
	return view.Mode == contract.ModeEnforce && len(view.Versions) == 0 && !view.Glob()
}

// Glob reports whether the page has the dead letters of all the topics that match a glob.
func (view lettersView) Glob() bool { return policyfile.IsGlob(view.Topic) }

// letterFilter reads the filter fields that the search form and the replay form share.
func (req *request) letterFilter() ops.LetterFilter {
	return ops.LetterFilter{Code: req.r.FormValue("code"), Producer: strings.TrimSpace(req.r.FormValue("producer"))}
}

func lettersPage(req *request) (err error) {
	view := lettersView{
		Filter: req.letterFilter(), Codes: ops.ViolationCodes, Cursor: req.r.FormValue("cursor"),
		Search: ops.LetterSearch{State: dlq.State(req.r.FormValue("state")), Key: req.r.FormValue("key")}, States: dlq.States(),
		Mode: req.ops.Contracts().InForce(req.topic()).Policy.Mode, Versions: req.ops.Contracts().InForce(req.topic()).Contracts(),
	}
	if view.Search.Key != "" && !req.admin() {
		return ops.ErrKeySearch
	}
	if view.LetterPage, err = req.ops.DeadLetters().List(req.ctx, req.topic(), view.Filter, view.Search, view.Cursor, lettersPerPage); err != nil {
		return err
	}
	if view.Waiting, err = req.ops.DeadLetters().CountWaiting(req.ctx, req.topic(), view.Filter); err != nil {
		return err
	}
	history, err := req.ops.Replays().List(req.ctx, req.topic())
	view.Replays = history.Replays[:min(len(history.Replays), 10)]
	if err != nil {
		view.Replays, view.ReplaysError = nil, req.explain(err).Title
	}
	return req.render("letters", req.topicFrame("Dead letters"), view)
}

type letterView struct {
	ops.LetterDetail
	// Value is set only for admins.
	Value []recordLine
	// Base64 is set if the value is not text, and is shown in base64.
	Base64 bool
}

func letterPage(req *request) error {
	letter, err := req.ops.DeadLetters().Get(req.ctx, req.topic(), req.r.PathValue("letter"), req.admin())
	if err != nil {
		return err
	}
	view := letterView{LetterDetail: letter}
	if letter.Record != nil && letter.Record.Value != nil {
		view.Value, view.Base64 = markValue(*letter.Record.Value, letter.Violations, aliasesOf(req.ops.Contracts().InForce(letter.Topic).Contracts(), letter.Version))
	}
	return req.render("letter", req.topicFrame("Dead letters"), view)
}

func startReplay(req *request) error {
	options := ops.NewReplay{
		LetterFilter: req.letterFilter(), AsVersion: req.r.FormValue("as_version"),
		DryRun: req.r.FormValue("dry_run") != "", SkipIdentical: req.r.FormValue("skip_identical") != "",
		Overtaken: contract.OnOvertaken(req.r.FormValue("overtaken")), FreshTimestamps: req.r.FormValue("fresh_timestamps") != "",
		Again: req.r.FormValue("again") != "", IncludeRejected: req.r.FormValue("include_rejected") != "",
	}
	// The console has no inputs for these times. They come from repeating a replay that was started through the API.
	for name, bound := range map[string]*time.Time{"since": &options.Since, "until": &options.Until} {
		text := req.r.FormValue(name)
		if text != "" && bound.UnmarshalText([]byte(text)) != nil {
			return ops.Refuse(ops.Invalid, fmt.Errorf("%s is not a time", name), "write it as in 2027-03-01T18:00:00Z")
		}
	}
	replay, err := req.ops.Replays().Start(req.ctx, req.topic(), options)
	if err == nil {
		req.redirect(fmt.Sprint("replays/", replay.ID))
	}
	return err
}

func replayPage(req *request) error {
	replay, err := req.ops.Replays().Get(req.ctx, req.id)
	if err != nil {
		return err
	}
	if replay.State == ops.ReplayRunning {
		req.w.Header().Set("Refresh", "2")
	}
	return req.render("replay", frame{Title: fmt.Sprint("Replay ", req.id, " of ", replay.Topic), Topic: replay.Topic, Tab: "Dead letters"}, replay)
}

func stopReplay(req *request) error { return actOnID(req, "stopping", req.ops.Replays().Stop) }
