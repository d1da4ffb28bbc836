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
	// Revisions holds those of every version, the highest and newest first.
	Revisions []revisionView
	// New is the one shown, and Old the one it is compared with, if any.
	Old, New *revisionView
	Changes  []contract.Change
	Diff     []diffLine
}

type revisionView struct {
	revisions.Revision
	// Key names it in an address.
	Key    string
	Newest bool
}

// diffLine's Kind is added, removed, gap or empty.
type diffLine struct{ Kind, Text string }

func versionsPage(v *visit) error {
	versions, err := v.ops.Contracts().Contracts(v.ctx, v.topic(), true)
	if err != nil {
		return err
	}
	var view versionsView
	for _, version := range slices.Backward(versions.Contracts) {
		history, err := v.ops.Contracts().Revisions(v.ctx, v.topic(), version.Version.String())
		if err != nil {
			return err
		}
		for i, r := range history.Revisions {
			view.Revisions = append(view.Revisions, revisionView{r, fmt.Sprint(r.Version, "-", r.Number), i == 0})
		}
	}
	if len(view.Revisions) > 0 {
		if err := view.compare(v.r.FormValue("old"), v.r.FormValue("new")); err != nil {
			return err
		}
	}
	return v.render("versions", v.topicFrame("Versions"), view)
}

// compare takes the newest revision and the one before it, unless others are named.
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
