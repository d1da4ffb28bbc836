package console

import (
	"slices"

	"contractgateway/contract"
	"contractgateway/internal/health/draft"
	"contractgateway/internal/ops"
)

func draftedTopicsPage(v *visit) error {
	profiled, err := v.ops.Drafts().ProfiledTopics(v.ctx)
	if err != nil {
		return err
	}
	slices.Sort(profiled.Topics)
	topics := slices.DeleteFunc(v.ops.Status().Status(v.ctx, "").Topics, func(t ops.TopicSummary) bool {
		_, found := slices.BinarySearch(profiled.Topics, t.Topic)
		return !found
	})
	slices.SortStableFunc(topics, func(a, b ops.TopicSummary) int { return min(len(a.Versions), 1) - min(len(b.Versions), 1) })
	return v.render("drafted-topics", frame{Title: "Drafts", Section: "Drafts"},
		list(v, topics, func(t ops.TopicSummary) (string, string) { return t.Owner, t.Topic }))
}

type draftsView struct {
	Drafts     []ops.LiveDraft
	Trial      ops.Trial
	WithValues bool
	Examples   []example
	// Refusing says that the topic is enforced without a contract.
	Refusing bool
}

// example is a record that a draft would reject.
type example struct {
	Reason string
	Lines  []recordLine
}

func (v *visit) draftOptions() draft.Options {
	return draft.Options{WithValues: v.r.FormValue("with_values") == "true"}
}

func draftsPage(v *visit) error {
	drafts, err := v.ops.Drafts().Drafts(v.ctx, v.topic(), v.draftOptions())
	if err != nil && !notFound(err) {
		return err
	}
	view := draftsView{Drafts: drafts.Drafts, WithValues: v.draftOptions().WithValues}
	if len(view.Drafts) > 0 {
		view.Trial = v.ops.Drafts().TryDrafts(v.ctx, v.topic(), drafts)
	}
	for _, e := range view.Trial.Examples {
		shown := example{Reason: e.Violations[0].Message}
		if e.Value != nil {
			shown.Lines, _ = markValue(*e.Value, e.Violations, nil)
		}
		view.Examples = append(view.Examples, shown)
	}
	view.Refusing = v.ops.Contracts().PolicyInForce(v.topic()).Mode == contract.ModeEnforce && len(v.ops.Contracts().ContractsInForce(v.topic())) == 0
	return v.render("drafts", v.topicFrame("Drafts"), view)
}

func downloadDraft(v *visit) error {
	drafts, err := v.ops.Drafts().Drafts(v.ctx, v.topic(), v.draftOptions())
	if err != nil {
		return err
	}
	for _, d := range drafts.Drafts {
		if d.Version == v.r.PathValue("version") {
			return v.download(d.Topic+".v"+d.Version+".yaml", d.YAML)
		}
	}
	return errNoPage
}
