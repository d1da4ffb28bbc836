package main

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"contractgateway/contract"
	"contractgateway/internal/base/hint"
)

func printError(w io.Writer, err error) {
	for line := range strings.Lines(err.Error()) {
		line = strings.TrimSpace(line)
		if line != "" {
			_, _ = fmt.Fprintln(w, "gateway:", printable(line))
		}
	}
	next := hint.Of(err)
	if next != "" {
		_, _ = fmt.Fprintln(w, "hint:", printable(next))
	}
}

// printWarnings writes to standard error, with or without --json.
func printWarnings[W contract.Warning | string](cmd *cobra.Command, warnings []W) {
	for _, warning := range warnings {
		cmd.PrintErrln("warning:", printable(fmt.Sprint(warning)))
	}
}

func wantsJSON(cmd *cobra.Command) bool {
	flag := cmd.Flag("json")
	return flag != nil && flag.Value.String() == "true"
}

// printResult prints result as JSON under --json. Otherwise it prints the text that write makes from result.
func printResult[T any](cmd *cobra.Command, result T, write func(*output, T)) error {
	var out output
	if !wantsJSON(cmd) {
		write(&out, result)
	}
	err := printDocument(cmd, result, out.String())
	for _, note := range out.notes {
		cmd.PrintErrln(printable(note))
	}
	return err
}

// printDocument prints result as JSON under --json. Otherwise it prints document, without escaping anything.
func printDocument[T any](cmd *cobra.Command, result T, document string) error {
	if !wantsJSON(cmd) {
		_, err := io.WriteString(cmd.OutOrStdout(), document)
		return err
	}
	encoder := json.NewEncoder(cmd.OutOrStdout())
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(result)
}

const eraseLine = "\r\x1b[K"

func isTerminalStream(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}
