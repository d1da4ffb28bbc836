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

// topicCheck holds a topic's records to one contract, as the gateway would under enforce.
type topicCheck struct {
	*recordChecker
	anyVersion bool
	checker    *gate.Checker
	// unaged is set once a record's age on arrival could not be known.
	unaged bool
}

func (c *recordChecker) checkTopic(cmd *cobra.Command, in *topicInput, anyVersion bool) (*checkReport, error) {
	topic, done, err := in.open(cmd)
	if err != nil {
		return nil, err
	}
	defer done()
	policy := in.settings.Rules.Resolve(c.contract.Topic, c.contract, time.Now())
	policy.Mode = contract.ModeEnforce
	version, err := gate.Compile(c.contract, &policy)
	if err != nil {
		return nil, err
	}
	c.validator = version.Validator
	rules := &gate.Rules{Topic: c.contract.Topic, Policy: policy, Versions: []gate.Version{version}}
	t := &topicCheck{recordChecker: c, anyVersion: anyVersion, checker: gate.NewChecker(rules)}
	c.report.Recorded = new(recordedCounts)

	terminal, drawn := isTerminalStream(cmd.ErrOrStderr()), time.Now()
	err = topic.ReadMessages(cmd.Context(), func(m *gate.Message) error {
		t.check(m)
		if read := c.report.Records + c.report.Recorded.OtherVersions; terminal && read%1024 == 0 && time.Since(drawn) > progressInterval {
			c.progress.bytes.Store(read)
			c.progress.records.Store(c.report.Records)
			c.progress.invalid.Store(c.report.Invalid)
			c.progress.draw(cmd.ErrOrStderr(), topic.Size())
			drawn = time.Now()
		}
		return nil
	})
	c.progress.erase(cmd.ErrOrStderr())
	switch others := c.report.Recorded.OtherVersions; {
	case cmd.Context().Err() != nil:
		return nil, errInterrupted
	case err != nil:
		return nil, err
	case c.report.Records == 0 && others > 0:
		return nil, hint.With(fmt.Errorf("no record read from %s names version %s, so nothing was checked", in.topic, c.contract.Version),
			"add --any-version to test them all against this contract")
	case c.report.Records == 0:
		return nil, hint.With(fmt.Errorf("no records in topic %s, so nothing was checked", in.topic), "check the topic's name, and --since")
	}
	report := c.finish()
	if !t.unaged {
		report.Skipped = []string{}
	}
	report.OK = report.OK && report.Recorded.Stale == 0
	return report, nil
}

func (t *topicCheck) check(m *gate.Message) {
	// Without a time_field, the broker's timestamp has replaced the one that max_age is about.
	if t.contract.Freshness == nil || t.contract.Freshness.TimeField == "" {
		m.Arrived = time.Time{}
	}
	if t.anyVersion {
		m = m.WithVersion(t.contract.Version.String())
	}
	violations := t.checker.Check("", m).Violations
	if len(violations) > 0 && violations[0].Code == validate.CodeUnknownVersion {
		if _, err := contract.ParseVersion(string(m.Record().Version)); err == nil {
			t.report.Recorded.OtherVersions++
			return
		}
	}
	// A missing header must not hide what is wrong with the value.
	if len(violations) > 0 && violations[0].Code == validate.CodeMissingVersion {
		violations = slices.Clone(violations)
		violations = append(violations, t.checker.Check("", m.WithVersion(t.contract.Version.String())).Violations...)
	}
	t.report.Records++
	t.unaged = t.unaged || m.Arrived.IsZero()
	line := t.checker.Counted()
	for i, n := range line.Nulls {
		t.nulls[i].Nulls, t.nulls[i].Total = t.nulls[i].Nulls+n.Nulls, t.nulls[i].Total+n.Total
	}
	t.report.Recorded.Stale += line.Stale
	t.report.Recorded.WithUnknownFields += line.Unknown
	if len(violations) > 0 {
		t.report.Invalid++
		t.report.add(checkPlace{Partition: new(m.Partition), Offset: new(m.Offset)}, violations...)
	}
}

// recordedCounts is what only a topic's records can show.
type recordedCounts struct {
	// OtherVersions counts the records that were passed over.
	OtherVersions int64 `json:"other_versions"`
	// Stale counts valid records over max_age. Under `on_stale: enforce` they are violations instead.
	Stale             int64 `json:"stale"`
	WithUnknownFields int64 `json:"with_unknown_fields"`
}

func (r *checkReport) recordedNotes() string {
	var report lines
	note := func(count int64, format string) {
		if count > 0 {
			report.add(format, text.Count(count, "record"))
		}
	}
	note(r.Recorded.OtherVersions, "Passed over %s of other versions; --any-version tests them too.")
	note(r.Recorded.WithUnknownFields, "Found keys that the contract does not declare in %s.")
	note(r.Recorded.Stale, "Found %s over max_age on arrival.")
	for _, rule := range r.Skipped {
		report.add("%s is skipped: an age on arrival is known only with a time_field, on a topic with message.timestamp.type=LogAppendTime.", rule)
	}
	return report.text.String()
}
