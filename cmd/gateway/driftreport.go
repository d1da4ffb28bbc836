package main

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"contractgateway/contract"
	"contractgateway/internal/base/text"
	"contractgateway/internal/base/yamlfile/policyfile"
	"contractgateway/internal/health/drift"
	"contractgateway/internal/ops"
)

func describeDriftState(e drift.Event) string {
	switch {
	case e.State == drift.Accepted || e.State == drift.Ignored:
		return fmt.Sprintf("%s by %s", e.State, e.ClosedBy)
	case e.PromotedBy != "" && e.State == drift.Open:
		return "open, promoted by " + e.PromotedBy
	}
	return string(e.State)
}

func writeDriftState(out *output, e ops.ChangedDrift) {
	const named = 5
	out.line("Drift %d on %s is %s: %s.", e.ID, e.Topic, describeDriftState(e.Event), e.Event)
	if len(e.Members) > 0 {
		out.line("The same was done on %s of the family %s: %s.", text.Count(int64(len(e.Members)), "other topic"), e.Family, text.Some(e.Members, named))
	}
}

func writeAcceptedDrift(out *output, a ops.AcceptedDrift, file string) {
	writeDriftState(out, ops.ChangedDrift{Event: a.Event, Members: a.Members})
	if a.Family != "" && (a.Remapped || a.Next != nil) {
		out.line("The contract is that of the family %s, so a change to it applies to all of its topics.", a.Family)
	}
	switch {
	case a.Dormant:
		out.line("The alias is stored, but %s is not enforced, so its records are written unchanged and consumers still get %s.", a.Topic, a.To)
		out.line("Once the topic is enforced, that field is renamed to %s. Run `gateway pull` to get the alias into git.", a.Field)
	case a.Remapped:
		out.line("In a few seconds %s is rewritten to %s. Run `gateway pull` to get the alias into git,", a.To, a.Field)
		topics := policyfile.ShellWord(a.ContractTopic())
		out.line("and `gateway dlq replay %s` for the records that were diverted.", topics)
		out.line("A record with a schema id, or in Connect's schema and payload wrapper, is not rewritten and stays a violation.")
	case a.Next != nil || a.NoNext != "":
		out.line("Version %s is unchanged, and such records are validated against it as before.", a.Version)
	}
	if file != "" {
		out.line("Version %s is in %s. Commit it, publish it with `gateway apply`, and have producers name it.", a.Next.Version, file)
		if a.Next.MovesDefault {
			out.line("It also becomes the default_version, for every record without a header, so apply needs --force.")
		}
	} else if a.NoNext != "" && !a.Remapped {
		out.line("The next version could not be written: %s", a.NoNext)
	}
}

func writeDriftEvents(out *output, list ops.DriftEvents, all bool) {
	switch {
	case len(list.Events) == 0 && all:
		out.line("There has been no drift.")
		return
	case len(list.Events) == 0:
		out.line("There is no open drift.")
		return
	case list.GroupsUnknown != "":
		out.notes = append(out.notes, "Consumer groups may be missing: "+list.GroupsUnknown)
	}
	if list.More {
		out.notes = append(out.notes, "There are older ones; raise --limit, or name a topic.")
	}
	now := time.Now()
	for i, e := range list.Events {
		if i > 0 {
			out.blank()
		}
		out.line("Drift %d on %s: %s", e.ID, e.Topic, e.Event)
		out.detail("state", describeDriftState(e.Event))
		out.detail("severity", fmt.Sprintf("%s, action %s", e.Severity, e.Action))
		out.detail("version", e.Version)
		out.detail("family", e.Family)
		out.detail("events", strings.Join(e.EventTypes, ", "))
		out.detail("seen", fmt.Sprintf("in %s, first %s, last %s", e.Source, relative(e.Since, now), relative(e.LastSeen, now)))
		out.detail("producers", strings.Join(e.Producers, ", "))
		out.detail("paused", strings.Join(e.Paused, ", "))
		out.detail("note", e.Note)
		out.detail("consumers", strings.Join(e.Consumers, ", "))
		out.detail("groups", strings.Join(e.Groups, ", "))
		if e.State == drift.Open {
			out.detail("next", e.Finding().Action)
			switch {
			case e.Kind == contract.ChangeRenamed:
				out.detail("no remap", e.NoRemap)
			case e.Pairable() && e.NoRemap != "":
				out.detail("if renamed", fmt.Sprintf("gateway drift accept %d --to FIELD", e.ID))
			case e.Pairable():
				out.detail("if renamed", fmt.Sprintf("gateway drift accept %d --to FIELD, with --remap to keep the old name", e.ID))
			}
		}
	}
}

func writeDriftCheck(out *output, check ops.DriftCheck) {
	if len(check.Standings) == 0 {
		out.line("No JSON records have been profiled yet.")
		return
	}
	typed := slices.ContainsFunc(check.Standings, func(s drift.Standing) bool { return s.EventType != "" })
	writeRow := func(cells ...string) {
		const eventColumn = 2
		if !typed {
			cells = slices.Delete(cells, eventColumn, eventColumn+1)
		}
		out.row(cells...)
	}
	writeRow("TOPIC", "VERSION", "EVENT", "BASELINE", "PRODUCER", "LAST SEEN", "FINGERPRINT", "CHANGE")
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
				writeRow(s.Topic, s.Version, s.EventType, baseline, p.Name, relative(p.LastSeen, time.Now()), p.Fingerprint, change)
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
}
