package main

import (
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"contractgateway/contract"
	"contractgateway/internal/base/hint"
	"contractgateway/internal/format/jsonl"
	"contractgateway/validate"
)

func newCheckCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check CONTRACT [FILE...]",
		Short: "Test records against a contract",
		Long: "Test records against a contract, and their null rates against its limits.\n\n" +
			"A file holds JSON Lines, a JSON array or pretty-printed records. Without a file,\n" +
			"or for -, standard input is read. With --topic the records come from Kafka, and their\n" +
			"headers and the policy count too.\n\n" +
			"The exit status is 1 for a violation or a null rate over its limit, and 2 when\n" +
			"the contract or a file cannot be read, or there are no records.",
		Example: "  gateway check orders.yaml orders.jsonl\n  zcat orders.jsonl.gz | gateway check orders.yaml --json\n" +
			"  gateway check orders.yaml --topic orders --brokers localhost:9092 --since 24h",
	}
	in := addTopicFlags(cmd)
	anyVersion := cmd.Flags().Bool("any-version", false, "with --topic: test every record, whatever its contract-version header")
	cmd.RunE = func(cmd *cobra.Command, args []string) error { return runCheck(cmd, args, in, *anyVersion) }
	return cmd
}

func runCheck(cmd *cobra.Command, args []string, in *topicInput, anyVersion bool) error {
	if len(args) == 0 {
		return usageError(cmd, errors.New("check needs a contract file"))
	}
	files := args[1:]
	if err := in.validate(cmd, files); err != nil {
		return err
	}
	if len(files) == 0 {
		files = []string{stdinArgument}
	}
	checker, err := newRecordChecker(cmd, args[0])
	if err != nil {
		return err
	}
	if in.topic != "" {
		report, err := checker.checkTopic(cmd, in, anyVersion)
		if err != nil {
			return err
		}
		return report.conclude(cmd)
	}
	if err := checker.checkFiles(cmd, files); err != nil {
		return err
	}
	report := checker.finish()
	if report.Records == 0 && report.OK {
		names := make([]string, len(files))
		for i, file := range files {
			names[i] = inputName(file)
		}
		return hint.With(fmt.Errorf("no records in %s, so nothing was checked", strings.Join(names, ", ")), recordFormats)
	}
	return report.conclude(cmd)
}

func (r *checkReport) conclude(cmd *cobra.Command) error {
	if err := r.print(cmd); err != nil || r.OK {
		return err
	}
	return errFindings
}

// recordChecker adds up what a contract says of each record.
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
		if ext := strings.ToLower(filepath.Ext(path)); ext == ".yaml" || ext == ".yml" {
			return nil, err // it is no file of records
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

func (c *recordChecker) checkFiles(cmd *cobra.Command, files []string) error {
	size, err := inputSize(cmd, files)
	if err != nil {
		return err
	}
	done := readEach(cmd, files, c.checkFile)
	var redraw <-chan time.Time
	if isTerminalStream(cmd.ErrOrStderr()) && !readsTerminal(cmd, files) {
		redraw = time.Tick(progressInterval)
		defer c.progress.erase(cmd.ErrOrStderr())
	}
	for {
		select {
		case err := <-done:
			return err
		case <-cmd.Context().Done():
			return errInterrupted
		case <-redraw:
			c.progress.draw(cmd.ErrOrStderr(), size)
		}
	}
}

func (c *recordChecker) checkFile(file string, source io.Reader) error {
	reader := jsonl.NewFileReader(&meteredInput{source, c})
	// Where a record is itself an array, a file's arrays are records, not lists of them.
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
		c.report.add(*at, unreadableText(validate.CodeMalformed, record.Fault)) // punctuation, not a record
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
		c.result.AddNulls(c.nulls) // as in the gateway, only what is accepted counts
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
	report.sortViolations()
	report.addNullRates(c.validator.NullFields(), c.nulls)
	report.Skipped = []string{}
	if freshness := c.contract.Freshness; freshness != nil && freshness.MaxAge > 0 {
		report.Skipped = append(report.Skipped, "max_age")
	}
	report.OK = len(report.Violations) == 0 && report.breaches() == 0
	return report
}
