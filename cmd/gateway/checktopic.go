package main

import (
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"contractgateway/contract"
	"contractgateway/internal/base/hint"
	"contractgateway/internal/base/text"
	"contractgateway/internal/gate"
	"contractgateway/validate"
)

// topicCheck checks a topic's records against one contract, as the gateway would in enforce mode.
type topicCheck struct {
	*recordChecker
	anyVersion bool
	checker    *gate.Checker
	// ageUnknown is set if max_age could not be checked for some record.
	ageUnknown bool
}

func (c *recordChecker) checkTopic(cmd *cobra.Command, in *topicInput, anyVersion bool) (*checkReport, error) {
	policy := in.settings.Rules.Resolve(c.contract.Topic, c.contract, time.Now())
	policy.Mode = contract.ModeEnforce
	version, err := gate.Compile(c.contract, &policy)
	if err != nil {
		return nil, err
	}
	c.validator = version.Validator
	rules := &gate.Rules{Topic: c.contract.Topic, Policy: policy, Versions: []gate.Version{version}}
	t := &topicCheck{recordChecker: c, anyVersion: anyVersion, checker: gate.NewChecker(rules)}
	c.report.FromTopic = new(topicCounts)

	terminal, drawn := isTerminalStream(cmd.ErrOrStderr()), time.Now()
	err = in.read(cmd, func(m *gate.Message) error {
		t.check(m)
		read := c.report.Records + c.report.FromTopic.OtherVersions
		if terminal && read%1024 == 0 && time.Since(drawn) > progressInterval {
			c.progress.bytes.Store(read)
			c.progress.records.Store(c.report.Records)
			c.progress.invalid.Store(c.report.Invalid)
			c.progress.draw(cmd.ErrOrStderr(), in.size)
			drawn = time.Now()
		}
		return nil
	})
	c.progress.erase(cmd.ErrOrStderr())
	switch {
	case err != nil:
		return nil, err
	case c.report.Records == 0 && c.report.FromTopic.OtherVersions > 0:
		return nil, hint.With(fmt.Errorf("no record read from %s names version %s, so nothing was checked", in.topic, c.contract.Version),
			"add --any-version to test them all against this contract")
	case c.report.Records == 0:
		return nil, hint.With(fmt.Errorf("no records in topic %s, so nothing was checked", in.topic), "check the topic's name, and --since")
	}
	report := c.finish()
	if !t.ageUnknown {
		report.Skipped = []string{}
	}
	report.OK = report.OK && report.FromTopic.Stale == 0
	return report, nil
}

func (t *topicCheck) check(m *gate.Message) {
	// Without a time_field, max_age applies to the producer's timestamp. The arrival time is
	// known only under LogAppendTime, and there the broker has overwritten that timestamp.
	if t.contract.Freshness == nil || t.contract.Freshness.TimeField == "" {
		m.Arrived = time.Time{}
	}
	if t.anyVersion {
		m = m.WithVersion(t.contract.Version.String())
	}
	violations := t.checker.Check("", m).Violations
	if len(violations) > 0 && violations[0].Code == validate.CodeUnknownVersion {
		if _, err := contract.ParseVersion(string(m.Record().Version)); err == nil {
			t.report.FromTopic.OtherVersions++
			return
		}
	}
	// A record without a version header is checked again with one, so that the violations in its value are reported too.
	if len(violations) > 0 && violations[0].Code == validate.CodeMissingVersion {
		violations = slices.Clone(violations)
		violations = append(violations, t.checker.Check("", m.WithVersion(t.contract.Version.String())).Violations...)
	}
	t.report.Records++
	t.ageUnknown = t.ageUnknown || m.Arrived.IsZero()
	counted := t.checker.Counted()
	for i, n := range counted.Nulls {
		t.nulls[i].Nulls += n.Nulls
		t.nulls[i].Total += n.Total
	}
	t.report.FromTopic.Stale += counted.Stale
	t.report.FromTopic.WithUnknownFields += counted.Unknown
	if len(violations) > 0 {
		t.report.Invalid++
		t.report.add(checkPlace{Partition: new(m.Partition), Offset: new(m.Offset)}, violations...)
	}
}

// topicCounts holds the counts that `check` reports only with --topic.
type topicCounts struct {
	// OtherVersions counts the records that were skipped because their header names another version.
	OtherVersions int64 `json:"other_versions"`
	// Stale counts valid records over max_age. Under `on_stale: enforce` they are violations instead.
	Stale             int64 `json:"stale"`
	WithUnknownFields int64 `json:"with_unknown_fields"`
}

func (r *checkReport) writeTopicNotes(out *output) {
	note := func(count int64, format string) {
		if count > 0 {
			out.line(format, text.Count(count, "record"))
		}
	}
	note(r.FromTopic.OtherVersions, "Passed over %s of other versions; --any-version tests them too.")
	note(r.FromTopic.WithUnknownFields, "Found keys that the contract does not declare in %s.")
	note(r.FromTopic.Stale, "Found %s over max_age on arrival.")
	for _, rule := range r.Skipped {
		out.line("%s is skipped: an age on arrival is known only with a time_field, on a topic with message.timestamp.type=LogAppendTime.", rule)
	}
}
