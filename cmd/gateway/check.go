package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/spf13/cobra"

	"contractgateway/contract"
	"contractgateway/internal/base/hint"
	"contractgateway/internal/base/text"
	"contractgateway/internal/format/jsonl"
	"contractgateway/validate"
)

func newCheckCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check CONTRACT [FILE...]",
		Short: "Test records against a contract",
		Long: "Test records against a contract, and compare their null rates with the contract's limits.\n\n" +
			"A file holds JSON Lines, a JSON array or pretty-printed records. Without a file,\n" +
			"or for -, standard input is read. With --topic the records come from Kafka, and their\n" +
			"headers and the topic's policy are also taken into account.\n\n" +
			"The exit status is 1 for a violation or a null rate over its limit, and 2 when\n" +
			"the contract or a file cannot be read, or there are no records.",
		Example: "  gateway check orders.yaml orders.jsonl\n  zcat orders.jsonl.gz | gateway check orders.yaml --json\n" +
			"  gateway check orders.yaml --topic orders --brokers localhost:9092 --since 24h",
		Args: needs(cobra.MinimumNArgs(1), "a contract file"),
	}
	in := addTopicFlags(cmd)
	anyVersion := cmd.Flags().Bool("any-version", false, "with --topic: test every record, whatever its contract-version header")
	cmd.RunE = func(cmd *cobra.Command, args []string) error { return runCheck(cmd, args, in, *anyVersion) }
	return cmd
}

func runCheck(cmd *cobra.Command, args []string, in *topicInput, anyVersion bool) error {
	files := args[1:]
	if err := in.prepare(cmd, files); err != nil {
		return err
	}
	checker, err := newRecordChecker(cmd, args[0])
	if err != nil {
		return err
	}
	var report *checkReport
	if in.topic != "" {
		report, err = checker.checkTopic(cmd, in, anyVersion)
	} else {
		report, err = checker.checkFiles(cmd, files)
	}
	if err != nil {
		return err
	}
	return cmp.Or(printResult(cmd, report, writeCheck), findingsIf(!report.OK))
}

// recordChecker validates records against one contract, and adds up the results in a report.
type recordChecker struct {
	contract  *contract.Contract
	validator *validate.Validator
	result    validate.Result
	nulls     []validate.NullCount
	report    checkReport
	progress  checkProgress
}

func newRecordChecker(cmd *cobra.Command, path string) (*recordChecker, error) {
	c, warnings, err := contract.Load(path)
	if err != nil {
		ext := strings.ToLower(filepath.Ext(path))
		if ext == ".yaml" || ext == ".yml" {
			return nil, err // A YAML file was surely meant as the contract, so the hint below would mislead.
		}
		return nil, hint.With(err, "the first argument is the contract: gateway check CONTRACT [FILE...]")
	}
	printWarnings(cmd, warnings)
	if c.Format == contract.FormatOpaque {
		return nil, hint.With(fmt.Errorf("%s has `format: opaque`, so it says nothing about records", path), "use `gateway lint` to check the contract itself")
	}
	validator, err := validate.Compile(c, validate.Options{})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return &recordChecker{contract: c, validator: validator, nulls: make([]validate.NullCount, len(validator.NullFields()))}, nil
}

func (c *recordChecker) checkFiles(cmd *cobra.Command, files []string) (*checkReport, error) {
	if err := readFiles(cmd, files, &c.progress, c.checkFile); err != nil {
		return nil, err
	}
	report := c.finish()
	if report.Records == 0 && report.OK {
		var names []string
		for _, file := range orStdin(files) {
			names = append(names, inputName(file))
		}
		return nil, hint.With(fmt.Errorf("no records in %s, so nothing was checked", strings.Join(names, ", ")), recordFormats)
	}
	return report, nil
}

func (c *recordChecker) checkFile(file string, source io.Reader) error {
	reader := jsonl.NewFileReader(&meteredInput{source, c})
	// If the contract's record is an array, each top-level array is one record and not a list of records.
	types := c.contract.Root.Types
	reader.KeepArrays = types&contract.TypeArray != 0 && types&(contract.TypeObject|contract.TypeMap) == 0
	at := checkPlace{File: inputName(file)}
	for {
		record, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return unreadableInput(file, err)
		}
		at.Line, at.inline = record.Line, record.Inline
		c.checkRecord(record, &at)
	}
}

func (c *recordChecker) checkRecord(record jsonl.Record, at *checkPlace) {
	if record.Fault != nil && !errors.Is(record.Fault, jsonl.ErrTooLarge) {
		c.report.add(*at, unreadableText(validate.CodeMalformed, record.Fault)) // The fault is in the text between records, so no record is counted.
		return
	}
	at.Record++
	c.report.Records++
	if record.Fault != nil {
		c.report.Invalid++
		c.report.add(*at, unreadableText(validate.CodeLimit, record.Fault))
		return
	}
	if c.validator.Validate(record.Text, &c.result) {
		c.result.AddNulls(c.nulls) // As in the gateway, only valid records count toward null rates.
	} else {
		c.report.Invalid++
		c.report.add(*at, c.result.Violations...)
	}
	c.report.UnknownFields += int64(c.result.Unknown)
}

func unreadableText(code validate.Code, fault error) validate.Violation {
	return validate.Violation{Code: code, Expected: "JSON", Found: "unreadable text", Message: fault.Error()}
}

func (c *recordChecker) finish() *checkReport {
	report := &c.report
	report.Topic, report.Version, report.Owner = c.contract.Topic, c.contract.Version, c.contract.Owner
	report.Valid = report.Records - report.Invalid
	report.Violations = append([]*violationGroup{}, report.Violations...) // An empty list must be [] in JSON, and not null.
	slices.SortStableFunc(report.Violations, func(a, b *violationGroup) int { return cmp.Compare(b.Count, a.Count) })
	report.addNullRates(c.validator.NullFields(), c.nulls)
	report.Skipped = []string{}
	if c.contract.Freshness != nil && c.contract.Freshness.MaxAge > 0 {
		report.Skipped = append(report.Skipped, "max_age")
	}
	report.OK = len(report.Violations) == 0 && report.breaches() == 0
	return report
}

const progressInterval = 200 * time.Millisecond

// checkProgress holds the counts for the progress line that `check` shows on a terminal.
type checkProgress struct {
	bytes, records, invalid atomic.Int64
	drawn                   bool
}

// meteredInput updates the progress counts on every Read, which costs less than an update for every record.
type meteredInput struct {
	source  io.Reader
	checker *recordChecker
}

func (m *meteredInput) Read(p []byte) (int, error) {
	progress, report := &m.checker.progress, &m.checker.report
	progress.records.Store(report.Records)
	progress.invalid.Store(report.Invalid)
	n, err := m.source.Read(p)
	progress.bytes.Add(int64(n))
	return n, err
}

// draw rewrites the progress line. It shows a percentage if size is known (not zero), and otherwise the megabytes read.
func (p *checkProgress) draw(terminal io.Writer, size int64) {
	read := fmt.Sprintf("%.1f MB", float64(p.bytes.Load())/1e6)
	if size > 0 {
		read = fmt.Sprintf("%d%%", min(100*p.bytes.Load()/size, 100))
	}
	p.drawn = true
	fmt.Fprintf(terminal, "%sChecking: %s, %s, %s invalid", eraseLine, read, text.Count(p.records.Load(), "record"), text.Number(p.invalid.Load()))
}

func (p *checkProgress) erase(terminal io.Writer) {
	if p.drawn {
		fmt.Fprint(terminal, eraseLine)
	}
}
