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

// checkOptions holds the flags of `gateway check`.
type checkOptions struct {
	schema, message  string
	anyVersion, kcat bool
	format           *reportFormat
	kafka            *topicInput
}

func newCheckCommand() *cobra.Command {
	var o checkOptions
	cmd := &cobra.Command{
		Use:   "check CONTRACT [FILE...]",
		Short: "Test records or a producer's schema against a contract",
		Long: "Test records against a contract, and compare their null rates with the contract's limits.\n\n" +
			"For a JSON contract, a file holds JSON Lines, a JSON array or pretty-printed records.\n" +
			"For an Avro contract it is an Avro container file, and JSON is refused. A Protobuf\n" +
			"contract takes no files, only --topic or --schema. Without a file, or for -, standard\n" +
			"input is read. With --topic the records come from Kafka, and their headers, their\n" +
			"schema ids and the topic's policy are also taken into account.\n\n" +
			"A file of values has no keys or headers, so the report names what it could not check.\n" +
			"With --kcat, each line has a record's key, headers and payload, as kcat -J writes them.\n\n" +
			"With --schema no records are read. The command tells whether a producer's schema fits:\n" +
			"whether it has each required field, with a type that can pass. It warns where only\n" +
			"some records would fail, and leaves bounds, patterns and null rates to the records.\n\n" +
			"The exit status is 1 for a violation, a null rate or a rule's rate over its limit, or a\n" +
			"schema that does not fit. It is 2 when the contract, a file or the Schema Registry\n" +
			"cannot be read, or there are no records.",
		Example: "  gateway check orders.yaml orders.jsonl\n  zcat orders.jsonl.gz | gateway check orders.yaml --json\n" +
			"  kcat -C -J -e -b localhost:9092 -t orders | gateway check orders.yaml --kcat\n" +
			"  gateway check orders.yaml --topic orders --brokers localhost:9092 --since 24h\n" +
			"  gateway check orders.yaml --schema order.proto --message shop.Order",
		Args: needs(cobra.MinimumNArgs(1), "a contract file"),
		RunE: o.run,
	}
	o.kafka, o.format = addTopicFlags(cmd), addFormatFlag(cmd)
	flags := cmd.Flags()
	flags.BoolVar(&o.anyVersion, "any-version", false, "with --topic: test every record, whatever version its header or its schema stands for")
	flags.BoolVar(&o.kcat, "kcat", false, "read whole records with their keys and headers, as kcat -J writes them")
	flags.StringVar(&o.schema, "schema", "", "test the `SCHEMA` in this .avsc, .proto or JSON Schema file, in place of records")
	flags.StringVar(&o.message, "message", "", "with --schema: the `NAME` of the Protobuf message, if the file has several")
	flags.Lookup("format").Usage = "with --schema: " + flags.Lookup("format").Usage
	cmd.MarkFlagsMutuallyExclusive("schema", "topic")
	cmd.MarkFlagsMutuallyExclusive("kcat", "topic")
	cmd.MarkFlagsMutuallyExclusive("kcat", "schema")
	return cmd
}

func (o *checkOptions) check(cmd *cobra.Command, files []string) error {
	switch {
	case o.schema != "" && len(files) > 0:
		return usageError(cmd, errors.New("give files of records or --schema, not both"))
	case o.schema == "" && cmd.Flag("schema").Changed:
		return usageError(cmd, errors.New("--schema needs the name of a file"))
	case o.schema == "" && onCommandLine(cmd.Flag("message")):
		return usageError(cmd, errors.New("--message needs --schema"))
	case o.schema == "" && onCommandLine(cmd.Flag("format")) && o.format.forCI():
		return usageError(cmd, errors.New("--format needs --schema"))
	}
	return o.kafka.prepare(cmd, files)
}

func (o *checkOptions) run(cmd *cobra.Command, args []string) error {
	files := args[1:]
	err := o.check(cmd, files)
	if err != nil {
		return err
	}
	checker, err := newRecordChecker(cmd, args[0])
	if err != nil {
		return err
	}
	checker.kcat = o.kcat
	if checker.contract.Format == contract.FormatOpaque && !o.kcat && o.kafka.topic == "" {
		return hint.With(fmt.Errorf("%s has `format: opaque`, so it says nothing about values", args[0]), "check the records' keys and headers with --kcat or --topic")
	}
	if o.schema != "" {
		return o.checkSchema(cmd, checker.contract)
	}
	var report *checkReport
	if o.kafka.topic != "" {
		report, err = checker.checkTopic(cmd, o.kafka, o.anyVersion)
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
	// kcat says that each record of a file comes with its key and headers.
	kcat bool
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
	validator, err := validate.Compile(c, validate.Options{})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if c.Format == contract.FormatOpaque && !validator.ReadsParts() {
		return nil, hint.With(fmt.Errorf("%s has `format: opaque`, so it says nothing about records", path), "use `gateway lint` to check the contract itself")
	}
	checker := &recordChecker{contract: c, validator: validator, nulls: make([]validate.NullCount, len(validator.NullFields()))}
	checker.report.listEvents(c)
	return checker, nil
}

func (c *recordChecker) checkFiles(cmd *cobra.Command, files []string) (*checkReport, error) {
	if c.kcat && c.contract.Format.Binary() {
		return nil, hint.With(fmt.Errorf("the contract has `format: %s`, and kcat's JSON cannot hold binary records", c.contract.Format), "read the records from a topic with --topic")
	}
	if c.contract.Format == contract.FormatProtobuf {
		return nil, hint.With(errors.New("the contract has `format: protobuf`, and Protobuf has no file format that names its schema"),
			"read the records from a topic with --topic, or test a producer's .proto file with --schema")
	}
	if err := readFiles(cmd, files, &c.progress, c.checkFile); err != nil {
		return nil, err
	}
	report := c.finish()
	if !c.kcat {
		report.Skipped = append(report.Skipped, c.needingParts()...)
	}
	if report.Records == 0 && report.OK {
		var names []string
		for _, file := range orStdin(files) {
			names = append(names, inputName(file))
		}
		remedy := recordFormats
		if c.contract.Format == contract.FormatAvro {
			remedy = containerFormats
		}
		return nil, hint.With(fmt.Errorf("no records in %s, so nothing was checked", strings.Join(names, ", ")), remedy)
	}
	return report, nil
}

func (c *recordChecker) checkJSON(file string, source io.Reader) error {
	reader := jsonl.NewFileReader(source)
	// If the contract's record is an array, each top-level array is one record and not a list of records.
	root := c.contract.Root
	reader.KeepArrays = !c.kcat && root.Types&contract.TypeArray != 0 && root.Types&(contract.TypeObject|contract.TypeMap) == 0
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
		if err := c.checkRecord(record, &at); err != nil {
			return hint.With(fmt.Errorf("cannot read the record on line %d of %s: %w", at.Line, at.File, err), kcatFormat)
		}
	}
}

// checkRecord fails only for a line that is not kcat's.
func (c *recordChecker) checkRecord(record jsonl.Record, at *checkPlace) error {
	if record.Fault != nil && !errors.Is(record.Fault, jsonl.ErrTooLarge) {
		c.report.add(*at, "", unreadableText(validate.CodeMalformed, record.Fault)) // The fault is in the text between records, so no record is counted.
		return nil
	}
	at.Record++
	switch {
	case record.Fault != nil:
		c.report.countRecord("", false)
		c.report.add(*at, "", unreadableText(validate.CodeLimit, record.Fault))
	case c.kcat:
		valid, err := c.checkKcat(record.Text)
		if err != nil {
			return err
		}
		c.count(valid, at)
	default:
		c.count(c.validator.Validate(record.Text, &c.result), at)
	}
	return nil
}

// count adds c.result to the report.
func (c *recordChecker) count(valid bool, at *checkPlace) {
	c.report.countRecord(c.result.Event(), valid)
	if valid {
		c.result.AddNulls(c.nulls) // As in the gateway, only valid records count toward null rates.
	} else {
		c.report.add(*at, c.result.Event(), c.result.Violations...)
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
	if c.contract.HasMaxAge() {
		report.Skipped = append(report.Skipped, skippedAge)
	}
	report.OK = len(report.Violations) == 0 && report.breaches() == 0 && report.ruleBreaches() == 0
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
