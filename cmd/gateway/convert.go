package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"contractgateway/contract"
	"contractgateway/internal/base/hint"
	"contractgateway/internal/convert"
)

// importReport is what `import --json` prints.
type importReport struct {
	Contracts []importedContract `json:"contracts"`
	Warnings  []contract.Warning `json:"warnings"`
}

type importedContract struct {
	Topic   string           `json:"topic"`
	Version contract.Version `json:"version"`
	Source  string           `json:"source"`
	// File is empty without --out.
	File string `json:"file,omitempty"`
}

func newImportCommand() *cobra.Command {
	var options convert.Options
	var dir string
	cmd := &cobra.Command{
		Use:   "import FILE",
		Short: "Make a contract from ODCS v3, or from a JSON, Avro or Protobuf schema",
		Long: "Make a contract from a file of the Open Data Contract Standard v3, a JSON Schema,\nan Avro schema (.avsc) or a Protobuf schema (.proto).\n" +
			"Each rule that cannot be converted is reported on standard error.",
		Example: "  gateway import orders.odcs.yaml > orders.yaml\n  gateway import shop.odcs.yaml --out contracts/\n" +
			"  gateway import order.schema.json --topic orders --owner payments\n" +
			"  gateway import shop.proto --message shop.Order --topic orders --owner payments",
		Args: needs(cobra.ExactArgs(1), "one file"),
	}
	strict := addStrictFlag(cmd)
	cmd.Flags().StringVar(&options.Topic, "topic", "", "the contract's topic, in place of the file's")
	cmd.Flags().StringVar(&options.Version, "version", "", "the contract's version, in place of the file's or 1")
	cmd.Flags().StringVar(&options.Owner, "owner", "", "the contract's owner, in place of the file's")
	cmd.Flags().StringVar(&options.Object, "object", "", "import only the ODCS object of this `name`")
	cmd.Flags().StringVar(&options.Message, "message", "", "the `name` of the topic's message in a .proto file, or several with commas, which become event types")
	cmd.Flags().StringVar(&dir, "out", "", "write each contract to a new file in this `folder`")
	cmd.RunE = func(cmd *cobra.Command, paths []string) error {
		contracts, warnings, err := convert.Import(paths[0], options)
		if err != nil {
			return err
		}
		if len(contracts) > 1 && dir == "" && !wantsJSON(cmd) {
			return hint.With(fmt.Errorf("%s holds %d contracts, such as %s and %s", paths[0], len(contracts), contracts[0].Topic, contracts[1].Topic),
				"write them all with --out DIR, or pick one with --object NAME")
		}
		report := importReport{Warnings: append([]contract.Warning{}, warnings...)}
		for _, c := range contracts {
			report.Contracts = append(report.Contracts, importedContract{Topic: c.Topic, Version: c.Version, Source: contract.Print(c, nil)})
		}
		if dir != "" {
			if err := report.write(dir, contracts); err != nil {
				return err
			}
		}
		return printConversion(cmd, report, report.text(), warnings, *strict)
	}
	return cmd
}

// write saves the contracts in dir. If dir already has one of their versions, it fails and writes nothing.
func (r *importReport) write(dir string, contracts []*contract.Contract) error {
	existing, err := openFolder(dir)
	if err != nil {
		return err
	}
	for _, c := range contracts {
		old := sameVersion(existing, c)
		if old != nil {
			return hint.With(fmt.Errorf("%s has version %s of %s already", old.File, c.Version, c.Topic), "remove that file, or give --version")
		}
	}
	for i, c := range contracts {
		r.Contracts[i].File = freeName(dir, c)
		if err := writeContract(r.Contracts[i].File, r.Contracts[i].Source); err != nil {
			return err
		}
	}
	return nil
}

func (r *importReport) text() string {
	var text strings.Builder
	for _, c := range r.Contracts {
		if c.File == "" {
			text.WriteString(c.Source)
		} else {
			text.WriteString("wrote " + printable(c.File) + "\n")
		}
	}
	return text.String()
}

// exportReport is what `export --json` prints.
type exportReport struct {
	Document string             `json:"document"`
	Warnings []contract.Warning `json:"warnings"`
}

var exporters = map[string]func(*contract.Contract) (string, []contract.Warning, error){
	"odcs":       convert.ToODCS,
	"jsonschema": convert.ToJSONSchema,
	"avro":       convert.ToAvro,
	"protobuf":   convert.ToProtobuf,
}

func newExportCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "export FILE --to odcs|jsonschema|avro|protobuf",
		Short: "Write a contract as ODCS v3.1, or as a JSON, Avro or Protobuf schema",
		Long: "Write a contract in the Open Data Contract Standard v3.1, or as a JSON, Avro or Protobuf schema.\n" +
			"Each rule that other tools will not enforce is reported on standard error.",
		Example: "  gateway export orders.yaml --to odcs > orders.odcs.yaml",
	}
	to := cmd.Flags().String("to", "", "odcs, jsonschema, avro or protobuf")
	event := cmd.Flags().String("event", "", "for avro and protobuf, export only the event type of this `name`")
	strict := addStrictFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, paths []string) error {
		if len(paths) != 1 || exporters[*to] == nil {
			return missing(cmd, "one contract file, and --to odcs, jsonschema, avro or protobuf")
		}
		c, _, err := contract.Load(paths[0])
		if err != nil {
			return err
		}
		if *event != "" {
			if *to != "avro" && *to != "protobuf" {
				return usageError(cmd, errors.New("--event goes with --to avro or --to protobuf"))
			}
			c, err = convert.OnlyEvent(c, *event)
			if err != nil {
				return err
			}
		}
		document, warnings, err := exporters[*to](c)
		if err != nil {
			return err
		}
		report := exportReport{document, append([]contract.Warning{}, warnings...)}
		return printConversion(cmd, report, document, warnings, *strict)
	}
	return cmd
}

func addStrictFlag(cmd *cobra.Command) *bool {
	return cmd.Flags().Bool("strict", false, "exit with 1 if a rule cannot be converted")
}

// printConversion prints the result of an import or export, and then a warning for each rule that was lost.
func printConversion[T any](cmd *cobra.Command, report T, document string, warnings []contract.Warning, strict bool) error {
	if err := printDocument(cmd, report, document); err != nil {
		return err
	}
	printWarnings(cmd, warnings)
	return findingsIf(strict && len(warnings) > 0)
}
