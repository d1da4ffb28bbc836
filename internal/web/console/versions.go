package console

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/rogpeppe/go-internal/diff"

	"contractgateway/contract"
	"contractgateway/internal/ops"
	"contractgateway/internal/state/revisions"
)

type versionsView struct {
	// Family is the glob of the family whose versions the topic has, or empty.
	Family string
	// Revisions holds the revisions of every version, with the highest version and newest revision first.
	Revisions []revisionView
	// New is the revision that is shown. Old is the revision that it is compared with, or nil.
	Old, New *revisionView
	Changes  []contract.Change
	Diff     []diffLine
}

type revisionView struct {
	revisions.Revision
	// Key identifies the revision in a URL.
	Key    string
	Newest bool
}

// diffLine is a line of a unified diff. Kind is its CSS class: added, removed, gap, or empty for an unchanged line.
type diffLine struct{ Kind, Text string }

func versionsPage(req *request) error {
	versions, err := req.ops.Contracts().ListWithFamily(req.ctx, req.topic(), true)
	if err != nil {
		return err
	}
	var view versionsView
	for _, version := range slices.Backward(versions.Contracts) {
		history, err := req.ops.Contracts().Revisions(req.ctx, version.Topic, version.Version.String())
		if err != nil {
			return err
		}
		prefix := ""
		if version.Topic != req.topic() {
			view.Family, prefix = version.Topic, "family-"
		}
		for i, r := range history.Revisions {
			r.RetiredAt = version.RetiredAt // A sunset may have passed that the registry has not recorded yet.
			view.Revisions = append(view.Revisions, revisionView{r, prefix + fmt.Sprint(r.Version, "-", r.Number), i == 0})
		}
	}
	if len(view.Revisions) > 0 {
		if err := view.compare(req.r.FormValue("old"), req.r.FormValue("new")); err != nil {
			return err
		}
	}
	return req.render("versions", req.topicFrame("Versions"), view)
}

// compare compares the revisions with the given keys. They default to the newest revision and the one before it.
func (view *versionsView) compare(oldKey, newKey string) error {
	find := func(key string, otherwise int) int {
		if key == "" {
			return otherwise
		}
		return slices.IndexFunc(view.Revisions, func(r revisionView) bool { return r.Key == key })
	}
	after := find(newKey, 0)
	before := find(oldKey, after+1)
	if after < 0 || before < 0 {
		return ops.Refuse(ops.NotFound, errors.New("the topic has no such revision"), "choose one from its list of versions")
	}
	view.New = &view.Revisions[after]
	if before < len(view.Revisions) {
		view.Old = &view.Revisions[before]
		view.Changes, view.Diff = contract.Compare(view.Old.Contract, view.New.Contract), diffLines(view.Old.Source, view.New.Source)
	}
	return nil
}

func diffLines(before, after string) (lines []diffLine) {
	plain := func(text string) []byte {
		return []byte(strings.TrimRight(strings.ReplaceAll(text, "\r\n", "\n"), "\n") + "\n")
	}
	_, hunks, _ := strings.Cut(string(diff.Diff("old", plain(before), "new", plain(after))), "+++ new\n")
	kinds := map[byte]string{'+': "added", '-': "removed", '@': "gap"}
	for line := range strings.Lines(hunks) {
		lines = append(lines, diffLine{kinds[line[0]], strings.TrimSuffix(line, "\n")})
	}
	return lines
}
