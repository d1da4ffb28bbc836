package main

import (
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"contractgateway/contract"
	"contractgateway/internal/base/text"
	"contractgateway/internal/health/drift"
	"contractgateway/internal/ops"
)

func driftStanding(e drift.Event) string {
	switch {
	case e.State == drift.Accepted || e.State == drift.Ignored:
		return fmt.Sprintf("%s by %s", e.State, e.SettledBy)
	case e.PromotedBy != "" && e.State == drift.Open:
		return "open, promoted by " + e.PromotedBy
	}
	return string(e.State)
}

func driftSentence(e drift.Event) string {
	return printable(fmt.Sprintf("Drift %d on %s is %s: %s.", e.ID, e.Topic, driftStanding(e), e.Change))
}

func printAcceptedDrift(cmd *cobra.Command, a ops.AcceptedDrift, file string) error {
	if wantsJSON(cmd) {
		return printJSON(cmd, a)
	}
	var text lines
	text.add("%s", driftSentence(a.Event))
	switch {
	case a.Dormant:
		text.add("The alias is stored, but %s is not enforced, so its records land as they are sent and consumers still get %s.", a.Topic, a.To)
		text.add("Once it is enforced, that is rewritten to %s. Run `gateway pull` to get the alias into git.", a.Field)
	case a.Remapped:
		text.add("In a few seconds %s is rewritten to %s. Run `gateway pull` to get the alias into git,", a.To, a.Field)
		text.add("and `gateway dlq replay %s` for the records that were diverted.", a.Topic)
		text.add("A record with a schema id, or in Connect's schema and payload wrapper, is not rewritten and stays a violation.")
	case a.Next != nil || a.NoNext != "":
		text.add("Version %s is unchanged, and such records are judged by it as before.", a.Version)
	}
	if file != "" {
		text.add("Version %s is in %s. Commit it, publish it with `gateway apply`, and have producers name it.", a.Next.Version, file)
		if a.Next.MovesDefault {
			text.add("It also becomes the default_version, for every record without a header, so apply needs --force.")
		}
	} else if a.NoNext != "" && !a.Remapped {
		text.add("The next version could not be written: %s", a.NoNext)
	}
	return text.print(cmd)
}

func printDriftEvents(cmd *cobra.Command, list ops.DriftEvents, all bool) error {
	out, now := cmd.OutOrStdout(), time.Now()
	switch {
	case wantsJSON(cmd):
		return printJSON(cmd, list)
	case len(list.Events) == 0 && all:
		_, err := fmt.Fprintln(out, "There has been no drift.")
		return err
	case len(list.Events) == 0:
		_, err := fmt.Fprintln(out, "There is no open drift.")
		return err
	case list.More:
		defer cmd.PrintErrln("There are older ones; raise --limit, or name a topic.")
	}
	if list.GroupsUnknown != "" {
		defer cmd.PrintErrln("Consumer groups may be missing:", printable(list.GroupsUnknown))
	}
	t := newTable(out)
	for i, e := range list.Events {
		if i > 0 {
			t.row()
		}
		t.row(fmt.Sprintf("Drift %d on %s: %s", e.ID, e.Topic, e.Change))
		t.detail("state", driftStanding(e.Event))
		t.detail("severity", fmt.Sprintf("%s, action %s", e.Severity, e.Action))
		t.detail("version", e.Version)
		t.detail("seen", fmt.Sprintf("in %s, first %s, last %s", e.Source, relative(e.Since, now), relative(e.LastSeen, now)))
		t.detail("producers", strings.Join(e.Producers, ", "))
		t.detail("paused", strings.Join(e.Paused, ", "))
		t.detail("note", e.Note)
		t.detail("consumers", strings.Join(e.Consumers, ", "))
		t.detail("groups", strings.Join(e.Groups, ", "))
		if e.State == drift.Open {
			t.detail("next", e.Finding().Action)
			if e.Kind == contract.ChangeRemoved && e.Pairable() {
				t.detail("if renamed", fmt.Sprintf("gateway drift accept %d --to FIELD, with --remap to keep the old name", e.ID))
			}
		}
	}
	return t.flush()
}

func printDriftCheck(cmd *cobra.Command, check ops.DriftCheck) error {
	if wantsJSON(cmd) {
		return printJSON(cmd, check)
	} else if len(check.Standings) == 0 {
		_, err := fmt.Fprintln(cmd.OutOrStdout(), "No JSON records have been profiled yet.")
		return err
	}
	t := newTable(cmd.OutOrStdout(), "TOPIC", "VERSION", "BASELINE", "PRODUCER", "LAST SEEN", "FINGERPRINT", "CHANGE")
	for _, s := range check.Standings {
		baseline := "settled"
		if s.Settled.IsZero() {
			baseline = fmt.Sprintf("learning (%s of %s)", text.Number(s.Records), text.Number(drift.SettleRecords))
		}
		if s.Contract {
			baseline = "contract, " + baseline
		}
		for _, p := range s.Producers {
			row := func(change string) {
				t.row(s.Topic, s.Version, baseline, p.Name, relative(p.LastSeen, time.Now()), p.Fingerprint, change)
			}
			if len(p.Changes) == 0 {
				row("")
			}
			for _, c := range p.Changes {
				state := string(c.State)
				if c.Event != 0 {
					state = fmt.Sprintf("drift %d, %s", c.Event, state)
				}
				row(fmt.Sprintf("%s: %s [%s]", c.Severity, c.Change, state))
			}
		}
	}
	return t.flush()
}
