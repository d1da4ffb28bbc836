package main

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"contractgateway/contract"
	"contractgateway/internal/base/hint"
	"contractgateway/internal/base/text"
	"contractgateway/internal/convert/sample"
	"contractgateway/internal/format/schema"
)

const (
	defaultSamples = 10
	// maxReportedSamples limits `sample --json`, which holds all its records in memory.
	maxReportedSamples = 100_000
)

// sampleReport is what `sample --json` prints.
type sampleReport struct {
	Records []sampledRecord `json:"records"`
}

type sampledRecord struct {
	Event   string            `json:"event,omitempty"`
	Key     *string           `json:"key,omitempty"`
	Headers map[string]string `json:"headers,omitempty"`
	Value   json.RawMessage   `json:"value"`
	// Payload is the value in Avro or Protobuf, if the contract has its schema.
	Payload []byte `json:"payload,omitempty"`
}

// sampleOptions holds the flags of `gateway sample`.
type sampleOptions struct {
	sample.Options
	count        int
	now          string
	kcat, binary bool
}

func newSampleCommand() *cobra.Command {
	var o sampleOptions
	cmd := &cobra.Command{
		Use:   "sample CONTRACT",
		Short: "Write valid records for a producer's tests",
		Long: "Write records that meet a contract, as JSON Lines. Event types take turns, and Avro and\n" +
			"Protobuf records are written as their canonical JSON. The gateway's validator checks each one.\n\n" +
			"One seed always gives the same records, except that a time_field with a max_age follows\n" +
			"the clock unless --now is given.\n\n" +
			"The exit status is 2 if no valid record can be made. The error names the field or the rule.",
		Example: "  gateway sample orders.yaml --count 100 > orders.jsonl\n" +
			"  gateway sample orders.yaml --event placed --kcat\n" +
			"  gateway sample orders.yaml --binary > orders.avro",
		Args: needs(cobra.ExactArgs(1), "one contract file"),
		RunE: o.run,
	}
	flags := cmd.Flags()
	flags.IntVar(&o.count, "count", 0, "write this `number` of records (default 10, or one for each event type if there are more)")
	flags.Uint64Var(&o.Seed, "seed", 1, "the `number` from which the values are drawn")
	flags.StringVar(&o.Event, "event", "", "write only the event type of this `name`")
	flags.StringVar(&o.now, "now", "", "date the records just before this `time`, such as 2026-03-01T09:00:00Z")
	flags.BoolVar(&o.kcat, "kcat", false, "write whole records with their keys and headers, as kcat -J does")
	flags.BoolVar(&o.binary, "binary", false, "write an Avro container file, or Protobuf messages that each follow their length")
	cmd.MarkFlagsMutuallyExclusive("kcat", "binary")
	return cmd
}

func (o *sampleOptions) check(cmd *cobra.Command) (err error) {
	switch {
	case o.count < 1 && cmd.Flag("count").Changed:
		return usageError(cmd, errors.New("--count must be at least 1"))
	case wantsJSON(cmd) && (o.kcat || o.binary):
		return hint.With(errors.New("--json has each record's key, headers and bytes already"), "leave out --json, or the other flag")
	case wantsJSON(cmd) && o.count > maxReportedSamples:
		return hint.With(fmt.Errorf("--json takes at most %s", text.Count(maxReportedSamples, "record")), "leave out --json, or lower --count")
	case o.binary && isTerminalStream(cmd.OutOrStdout()):
		return hint.With(errors.New("--binary does not write to a terminal"), "send the output to a file, as in `> orders.avro`")
	}
	o.Now, err = pastTime("now", o.now, time.Now())
	return err
}

func (o *sampleOptions) run(cmd *cobra.Command, paths []string) error {
	err := o.check(cmd)
	if err != nil {
		return err
	}
	c, _, err := contract.Load(paths[0])
	if err != nil {
		return err
	}
	generator, err := sample.New(c, o.Options)
	if err != nil {
		return err
	}
	if o.count == 0 {
		o.count = max(defaultSamples, generator.Types())
	}
	if wantsJSON(cmd) {
		return o.report(cmd, generator)
	}
	return o.write(cmd, generator)
}

func (o *sampleOptions) each(cmd *cobra.Command, generator *sample.Generator, visit func(sample.Record) error) error {
	for range o.count {
		record, err := generator.Next()
		if err == nil {
			err = errors.Join(visit(record), cmd.Context().Err())
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (o *sampleOptions) report(cmd *cobra.Command, generator *sample.Generator) error {
	var report sampleReport
	err := o.each(cmd, generator, func(record sample.Record) error {
		listed := sampledRecord{Event: record.Event, Headers: map[string]string{}, Value: record.JSON, Payload: record.Payload}
		if record.Key != nil {
			listed.Key = new(string(record.Key))
		}
		for _, header := range record.Headers {
			listed.Headers[string(header.Key)] = string(header.Value)
		}
		report.Records = append(report.Records, listed)
		return nil
	})
	if err != nil {
		return err
	}
	return printDocument(cmd, report, "")
}

func (o *sampleOptions) write(cmd *cobra.Command, generator *sample.Generator) error {
	output := bufio.NewWriter(cmd.OutOrStdout())
	var pending []byte
	appendRecord := func(b []byte, record sample.Record) []byte { return append(append(b, record.JSON...), '\n') }
	switch {
	case o.kcat:
		appendRecord = appendKcat
	case o.binary:
		file, err := generator.BinaryFile()
		if err != nil {
			return err
		}
		pending, appendRecord = file.Header, file.Append
	}
	hasParts := false
	err := o.each(cmd, generator, func(record sample.Record) error {
		hasParts = hasParts || record.Key != nil || record.Headers != nil
		_, err := output.Write(appendRecord(pending, record))
		pending = nil
		return err
	})
	if err == nil && hasParts && !o.kcat {
		printWarnings(cmd, []string{"the records need a key or headers too, which --kcat and --json write"})
	}
	return cmp.Or(err, output.Flush())
}

// appendKcat appends a line in the form of `kcat -J`.
func appendKcat(b []byte, record sample.Record) []byte {
	b = append(b, `{"key":`...)
	if record.Key == nil {
		b = append(b, "null"...)
	} else {
		b = schema.AppendString(b, record.Key)
	}
	b = append(b, `,"headers":[`...)
	for i, header := range record.Headers {
		if i > 0 {
			b = append(b, ',')
		}
		b = schema.AppendString(append(schema.AppendString(b, header.Key), ','), header.Value)
	}
	return append(schema.AppendString(append(b, `],"payload":`...), record.JSON), "}\n"...)
}
