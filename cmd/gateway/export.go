package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"contractgateway/contract"
	"contractgateway/internal/convert"
)

// exportReport is what `export --json` prints.
type exportReport struct {
	Document string             `json:"document"`
	Warnings []contract.Warning `json:"warnings"`
}

var exporters = map[string]func(*contract.Contract) (string, []contract.Warning, error){
	"odcs":       convert.ToODCS,
	"jsonschema": convert.ToJSONSchema,
}

func newExportCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "export FILE --to odcs|jsonschema",
		Short: "Write a contract as ODCS v3.1 or as a JSON Schema",
		Long: "Write a contract in the Open Data Contract Standard v3.1, or as a JSON Schema.\n" +
			"Each rule that other tools will not enforce is reported on standard error.",
		Example: "  gateway export orders.yaml --to odcs > orders.odcs.yaml",
	}
	to, strict := cmd.Flags().String("to", "", "odcs or jsonschema"), addStrictFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, paths []string) error {
		if len(paths) != 1 || exporters[*to] == nil {
			return usageError(cmd, errors.New("export needs one contract file, and --to odcs or --to jsonschema"))
		}
		c, _, err := contract.Load(paths[0])
		if err != nil {
			return err
		}
		document, warnings, err := exporters[*to](c)
		if err != nil {
			return err
		}
		if wantsJSON(cmd) {
			err = printJSON(cmd, exportReport{document, append([]contract.Warning{}, warnings...)})
		} else {
			_, err = fmt.Fprint(cmd.OutOrStdout(), document)
		}
		if err != nil {
			return err
		}
		return reportLosses(cmd, warnings, *strict)
	}
	return cmd
}
