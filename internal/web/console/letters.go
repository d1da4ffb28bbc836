package console

import (
	"strings"

	"contractgateway/contract"
	"contractgateway/internal/gate/dlq"
	"contractgateway/internal/ops"
)

// lettersPerPage is small, since a page is read from Kafka.
const lettersPerPage = 25

func letterTopicsPage(v *visit) error {
	topics, err := v.ops.DeadLetters().LetterTopics(v.ctx)
	if err != nil {
		return err
	}
	return v.render("letter-topics", frame{Title: "Dead letters", Section: "Dead letters"},
		list(v, topics, func(t ops.LetterTopic) (string, string) { return t.Owner, t.Topic }))
}

type lettersView struct {
	ops.LetterPage
	Filter ops.LetterFilter
	Search ops.LetterSearch
	// Waiting counts among the letters that Filter chooses.
	Waiting  ops.WaitingLetters
	States   []dlq.State
	Codes    []string
	Cursor   string
	Mode     contract.Mode
	Versions []*contract.Contract
	Replays  []ops.Replay
	// NoHistory is set if the registry did not give the replays.
	NoHistory *trouble
}

// Unreplayable reports whether every letter would fail for want of a contract.
func (view lettersView) Unreplayable() bool {
	return view.Mode == contract.ModeEnforce && len(view.Versions) == 0
}

// letterFilter reads the fields that the list's form and a replay's share.
func (v *visit) letterFilter() ops.LetterFilter {
	return ops.LetterFilter{Code: v.r.FormValue("code"), Producer: strings.TrimSpace(v.r.FormValue("producer"))}
}

func lettersPage(v *visit) (err error) {
	view := lettersView{
		Filter: v.letterFilter(), Codes: ops.ViolationCodes(), Cursor: v.r.FormValue("cursor"),
		Search: ops.LetterSearch{State: dlq.State(v.r.FormValue("state")), Key: v.r.FormValue("key")}, States: dlq.States(),
		Mode: v.ops.Contracts().PolicyInForce(v.topic()).Mode, Versions: v.ops.Contracts().ContractsInForce(v.topic()),
	}
	if view.Search.Key != "" && !v.admin() {
		return ops.ErrKeySearch
	}
	if view.LetterPage, err = v.ops.DeadLetters().DeadLetters(v.ctx, v.topic(), view.Filter, view.Search, view.Cursor, lettersPerPage); err != nil {
		return err
	}
	if view.Waiting, err = v.ops.DeadLetters().WaitingLetters(v.ctx, v.topic(), view.Filter); err != nil {
		return err
	}
	history, err := v.ops.Replays().Replays(v.ctx, v.topic())
	view.Replays = history.Replays[:min(len(history.Replays), 10)]
	if err != nil {
		view.Replays, view.NoHistory = nil, new(v.troubleOf(err))
	}
	return v.render("letters", v.topicFrame("Dead letters"), view)
}

type letterView struct {
	ops.LetterDetail
	// Value is empty but for admins.
	Value []recordLine
	// Base64 says that Value is the encoding of bytes that are not text.
	Base64 bool
}

func letterPage(v *visit) error {
	letter, err := v.ops.DeadLetters().DeadLetter(v.ctx, v.topic(), v.r.PathValue("letter"), v.admin())
	if err != nil {
		return err
	}
	view := letterView{LetterDetail: letter}
	if letter.Record != nil && letter.Record.Value != nil {
		view.Value, view.Base64 = markValue(*letter.Record.Value, letter.Violations, aliasesOf(v.ops.Contracts().ContractsInForce(v.topic()), letter.Version))
	}
	return v.render("letter", v.topicFrame("Dead letters"), view)
}
