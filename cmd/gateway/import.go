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
		Short: "Make a contract from ODCS v3 or a JSON Schema",
		Long: "Make a contract from a file of the Open Data Contract Standard v3, or from a JSON Schema.\n" +
			"Each rule that does not carry over is reported on standard error.",
		Example: "  gateway import orders.odcs.yaml > orders.yaml\n  gateway import shop.odcs.yaml --out contracts/\n" +
			"  gateway import order.schema.json --topic orders --owner payments",
	}
	strict := addStrictFlag(cmd)
	cmd.Flags().StringVar(&options.Topic, "topic", "", "the contract's topic, in place of the file's")
	cmd.Flags().StringVar(&options.Version, "version", "", "the contract's version, in place of the file's or 1")
	cmd.Flags().StringVar(&options.Owner, "owner", "", "the contract's owner, in place of the file's")
	cmd.Flags().StringVar(&options.Object, "object", "", "import only the ODCS object of this `name`")
	cmd.Flags().StringVar(&dir, "out", "", "write each contract to a new file in this `folder`")
	cmd.RunE = func(cmd *cobra.Command, paths []string) error {
		if len(paths) != 1 {
			return usageError(cmd, errors.New("import needs one file"))
		}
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
		if err := report.print(cmd); err != nil {
			return err
		}
		return reportLosses(cmd, warnings, *strict)
	}
	return cmd
}

// write refuses, before it writes any, a version that the folder has already.
func (r *importReport) write(dir string, contracts []*contract.Contract) error {
	existing, err := openFolder(dir)
	if err != nil {
		return err
	}
	for _, c := range contracts {
		if old := sameVersion(existing, c); old != nil {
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

func (r *importReport) print(cmd *cobra.Command) error {
	if wantsJSON(cmd) {
		return printJSON(cmd, r)
	}
	var text strings.Builder
	for _, c := range r.Contracts {
		if c.File == "" {
			text.WriteString(c.Source)
		} else {
			text.WriteString("wrote " + printable(c.File) + "\n")
		}
	}
	_, err := fmt.Fprint(cmd.OutOrStdout(), text.String())
	return err
}

func addStrictFlag(cmd *cobra.Command) *bool {
	return cmd.Flags().Bool("strict", false, "exit with 1 if a rule does not carry over")
}

func reportLosses(cmd *cobra.Command, warnings []contract.Warning, strict bool) error {
	printWarnings(cmd, warnings)
	if strict && len(warnings) > 0 {
		return errFindings
	}
	return nil
}
