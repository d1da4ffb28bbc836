package main

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"contractgateway/contract"
	"contractgateway/internal/base/hint"
	"contractgateway/internal/base/text"
	"contractgateway/internal/base/yamlfile/policyfile"
	"contractgateway/internal/gate"
	"contractgateway/internal/state/schemas"
	"contractgateway/validate"
)

// maxRememberedFits bounds topicCheck.fits, which starts afresh when it is full.
const maxRememberedFits = 10_000

// topicCheck checks a topic's records against one contract, as the gateway would in enforce mode.
type topicCheck struct {
	*recordChecker
	// topic is the contract's, or for a family the member that is read.
	topic      string
	anyVersion bool
	checker    *gate.Checker
	// schemas is nil without a Schema Registry. fits remembers, by fingerprint, which writer schemas fit the contract.
	schemas *schemas.Cache
	fits    map[string]bool
	// firstNulls gives the index in nulls of each event type's first field.
	firstNulls map[string]int
	// agesByField says that every max_age of the contract has a time_field.
	agesByField bool
	// ageUnknown is set if max_age could not be checked for some record.
	ageUnknown bool
}

func (c *recordChecker) checkTopic(cmd *cobra.Command, in *topicInput, anyVersion bool) (*checkReport, error) {
	topic := c.contract.Topic
	if c.contract.IsFamily() && policyfile.Matches(topic, in.topic) {
		topic = in.topic
	}
	policy := in.settings.Rules.Resolve(topic, c.contract, time.Now())
	policy.Mode = contract.ModeEnforce
	version, err := gate.Compile(c.contract, &policy)
	if err != nil {
		return nil, err
	}
	c.validator = version.Validator
	rules := &gate.Rules{Topic: topic, Policy: policy, Versions: []gate.Version{version}}
	cache, err := in.openSchemas()
	switch {
	case err != nil:
		return nil, err
	case cache != nil:
		defer cache.Close()
		rules.Schemas = cache
	case gate.NeedsSchemaRegistry(c.contract):
		return nil, hint.With(fmt.Errorf("the contract has `format: %s`, so its records cannot be read without their Schema Registry", c.contract.Format), nameSchemaRegistry)
	}
	t := &topicCheck{recordChecker: c, topic: topic, anyVersion: anyVersion, checker: gate.NewChecker(rules), schemas: cache, fits: map[string]bool{}}
	t.agesByField = true
	for _, one := range c.contract.ByEvent() {
		t.agesByField = t.agesByField && (!one.HasMaxAge() || one.Freshness.TimeField != "")
	}
	t.firstNulls = map[string]int{}
	for i, field := range slices.Backward(c.validator.NullFields()) {
		t.firstNulls[field.Event] = i
	}
	c.report.FromTopic = new(topicCounts)

	terminal, drawn := isTerminalStream(cmd.ErrOrStderr()), time.Now()
	err = in.read(cmd, func(m *gate.Message) error {
		err := t.check(cmd.Context(), m)
		read := c.report.Records + c.report.FromTopic.OtherVersions + c.report.FromTopic.OtherSchemas
		if terminal && read%1024 == 0 && time.Since(drawn) > progressInterval {
			c.progress.bytes.Store(read)
			c.progress.records.Store(c.report.Records)
			c.progress.invalid.Store(c.report.Invalid)
			c.progress.draw(cmd.ErrOrStderr(), in.size)
			drawn = time.Now()
		}
		return err
	})
	c.progress.erase(cmd.ErrOrStderr())
	switch {
	case err != nil:
		return nil, err
	case c.report.Records == 0 && c.report.FromTopic.OtherSchemas > 0:
		return nil, hint.With(fmt.Errorf("no record read from %s has a schema that fits version %s, so nothing was checked", in.topic, c.contract.Version),
			"add --any-version to test them all against this contract")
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

// judge waits for the message's writer schema, so that an outage is an error and never a verdict.
func (t *topicCheck) judge(ctx context.Context, m *gate.Message) ([]validate.Violation, error) {
	err := t.checker.Resolve(ctx, m)
	if err != nil {
		return nil, failedLookup(m, err)
	}
	return t.checker.Check("", m).Violations, nil
}

// hasOtherSchema reports whether the message's schema decides its version, and does not fit the contract.
// The gateway gives such a record to a version that it fits, if there is one.
func (t *topicCheck) hasOtherSchema(ctx context.Context, m *gate.Message) (bool, error) {
	if t.contract.Framing == contract.FramingNone || len(bytes.TrimSpace(m.Record().Version)) > 0 {
		return false, nil
	}
	writer, _, err := findWriter(ctx, t.schemas, t.topic, m)
	if writer == nil {
		return false, err
	}
	fits, known := t.fits[writer.Fingerprint()]
	if !known {
		if len(t.fits) == maxRememberedFits {
			clear(t.fits)
		}
		fits = !slices.ContainsFunc(t.contract.Misfits(writer), func(m contract.Misfit) bool { return m.Certain })
		t.fits[writer.Fingerprint()] = fits
	}
	return !fits, nil
}

func (t *topicCheck) check(ctx context.Context, m *gate.Message) error {
	// Without a time_field, max_age applies to the producer's timestamp. The arrival time is
	// known only under LogAppendTime, and there the broker has overwritten that timestamp.
	if !t.agesByField {
		m.Arrived = time.Time{}
	}
	if t.anyVersion {
		m = m.WithVersion(t.contract.Version.String())
	}
	other, err := t.hasOtherSchema(ctx, m)
	if err != nil {
		return err
	}
	if other {
		t.report.FromTopic.OtherSchemas++
		return nil
	}
	violations, err := t.judge(ctx, m)
	if err != nil {
		return err
	}
	if len(violations) > 0 && violations[0].Code == validate.CodeUnknownVersion {
		if _, err := contract.ParseVersion(string(m.Record().Version)); err == nil {
			t.report.FromTopic.OtherVersions++
			return nil
		}
	}
	// A record without a version header is checked again with one, so that the violations in its value are reported too.
	if len(violations) > 0 && violations[0].Code == validate.CodeMissingVersion {
		violations = slices.Clone(violations)
		inValue, err := t.judge(ctx, m.WithVersion(t.contract.Version.String()))
		if err != nil {
			return err
		}
		violations = append(violations, inValue...)
	}
	t.ageUnknown = t.ageUnknown || m.Arrived.IsZero()
	counted := t.checker.Counted()
	t.report.countRecord(counted.Event, len(violations) == 0)
	nulls := t.nulls[t.firstNulls[counted.Event]:]
	for i, n := range counted.Nulls {
		nulls[i].Nulls += n.Nulls
		nulls[i].Total += n.Total
	}
	t.report.FromTopic.Stale += counted.Stale
	t.report.FromTopic.WithUnknownFields += counted.Unknown
	if len(violations) > 0 {
		t.report.add(checkPlace{Partition: new(m.Partition), Offset: new(m.Offset)}, counted.Event, violations...)
	}
	return nil
}

// topicCounts holds the counts that `check` reports only with --topic.
type topicCounts struct {
	// OtherVersions counts the records that were skipped because their header names another version.
	OtherVersions int64 `json:"other_versions"`
	// OtherSchemas counts the records that were skipped because they have no such header, and their schema does not fit.
	OtherSchemas int64 `json:"other_schemas"`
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
	note(r.FromTopic.OtherSchemas, "Passed over %s whose schema does not fit this version. They need another version; --any-version tests them too.")
	note(r.FromTopic.WithUnknownFields, "Found keys that the contract does not declare in %s.")
	note(r.FromTopic.Stale, "Found %s over max_age on arrival.")
	for _, rule := range r.Skipped {
		out.line("%s is skipped: an age on arrival is known only with a time_field, on a topic with message.timestamp.type=LogAppendTime.", rule)
	}
}
