package console

import (
	"slices"

	"contractgateway/internal/health/draft"
	"contractgateway/internal/ops"
)

func draftedTopicsPage(req *request) error {
	profiled, err := req.ops.Drafts().Topics(req.ctx)
	if err != nil {
		return err
	}
	slices.Sort(profiled.Topics)
	topics := slices.DeleteFunc(req.ops.Status().All(req.ctx, "").Topics, func(t ops.TopicSummary) bool {
		_, found := slices.BinarySearch(profiled.Topics, t.Topic)
		return !found
	})
	slices.SortStableFunc(topics, func(a, b ops.TopicSummary) int { return min(len(a.Versions), 1) - min(len(b.Versions), 1) })
	return req.render("drafted-topics", frame{Title: "Drafts", Section: "Drafts"},
		paginate(req, topics, func(t ops.TopicSummary) (string, string) { return t.Owner, t.Topic }))
}

type draftsView struct {
	Drafts     []ops.LiveDraft
	Trial      ops.Trial
	WithValues bool
	// Family is the glob of the topic's contracts, if it is a member of a family.
	Family   string
	Examples []example
	// BlocksAll is set if the topic is enforced without a contract, so that every record is blocked.
	BlocksAll bool
}

// example is a record that a draft would block.
type example struct {
	Reason string
	Lines  []recordLine
}

func (req *request) draftOptions() draft.Options {
	return draft.Options{WithValues: req.r.FormValue("with_values") == "true"}
}

func draftsPage(req *request) error {
	drafts, err := req.ops.Drafts().Generate(req.ctx, req.topic(), req.draftOptions())
	if err != nil && !notFound(err) {
		return err
	}
	view := draftsView{Drafts: drafts.Drafts, Family: drafts.Family, WithValues: req.draftOptions().WithValues}
	if len(view.Drafts) > 0 {
		view.Trial = req.ops.Drafts().Try(req.ctx, req.topic(), drafts)
	}
	for _, e := range view.Trial.Examples {
		shown := example{Reason: e.Violations[0].Message}
		if e.Value != nil {
			shown.Lines, _ = markValue(*e.Value, e.Violations, nil)
		}
		view.Examples = append(view.Examples, shown)
	}
	rules := req.ops.Contracts().InForce(req.topic())
	view.BlocksAll = rules.Enforced() && len(rules.Versions) == 0
	return req.render("drafts", req.topicFrame("Drafts"), view)
}

func downloadDraft(req *request) error {
	drafts, err := req.ops.Drafts().Generate(req.ctx, req.topic(), req.draftOptions())
	if err != nil {
		return err
	}
	for _, d := range drafts.Drafts {
		if d.Version == req.r.PathValue("version") {
			return req.download(d.Topic+".v"+d.Version+".yaml", d.YAML)
		}
	}
	return errNoPage
}
