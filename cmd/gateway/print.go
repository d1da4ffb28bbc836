package main

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"unicode/utf8"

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
	if next := hint.Of(err); next != "" {
		_, _ = fmt.Fprintln(w, "hint:", printable(next))
	}
}

// printWarnings writes to standard error, under --json too.
func printWarnings(cmd *cobra.Command, warnings []contract.Warning) {
	for _, warning := range warnings {
		cmd.PrintErrln("warning:", printable(warning.String()))
	}
}

func printRemoteWarnings(cmd *cobra.Command, warnings []string) {
	for _, warning := range warnings {
		cmd.PrintErrln("warning:", printable(warning))
	}
}

func wantsJSON(cmd *cobra.Command) bool {
	flag := cmd.Flag("json")
	return flag != nil && flag.Value.String() == "true"
}

func printJSON[T any](cmd *cobra.Command, value T) error {
	encoder := json.NewEncoder(cmd.OutOrStdout())
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}

// printable escapes whatever a terminal would act on or hide, line breaks included.
func printable(text string) string {
	var safe strings.Builder
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		if r == utf8.RuneError || !strconv.IsGraphic(r) {
			safe.WriteString(strings.Trim(strconv.Quote(text[:size]), `"`))
		} else {
			safe.WriteRune(r)
		}
		text = text[size:]
	}
	return safe.String()
}

// lines is a report under construction, in which users' text is made printable.
type lines struct{ text strings.Builder }

func (l *lines) add(format string, args ...any) {
	l.text.WriteString(printable(fmt.Sprintf(format, args...)) + "\n")
}

func (l *lines) print(cmd *cobra.Command) error {
	_, err := fmt.Fprint(cmd.OutOrStdout(), l.text.String())
	return err
}

const eraseLine = "\r\x1b[K"

func isTerminalStream(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}
