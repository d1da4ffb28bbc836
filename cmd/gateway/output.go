package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"
	"unicode/utf8"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"contractgateway/contract"
	"contractgateway/internal/base/hint"
	"contractgateway/internal/base/text"
)

// output collects the text that a command prints. Its methods escape control
// characters, so text from users is safe to pass. Consecutive rows form one table.
type output struct {
	text strings.Builder
	// notes go to standard error, after the text.
	notes []string
}

func (o *output) line(format string, args ...any) {
	o.text.WriteString(printable(fmt.Sprintf(format, args...)) + "\n")
}

func (o *output) blank() { o.text.WriteString("\n") }

// row adds a row of a table. An empty cell is shown as a dash.
func (o *output) row(cells ...string) {
	shown := make([]string, len(cells))
	for i, cell := range cells {
		shown[i] = cmp.Or(printable(cell), "-")
	}
	o.text.WriteString(strings.Join(shown, "\t") + "\n")
}

// detail adds an indented row with a name and a value, unless the value is empty.
func (o *output) detail(name, value string) {
	if value != "" {
		o.row("  "+name, value)
	}
}

// startTable adds a blank line and a table's headings, unless the table has no rows.
func (o *output) startTable(rows int, headings ...string) {
	if rows > 0 {
		o.blank()
		o.row(headings...)
	}
}

// String returns the text with the columns of each table aligned.
func (o *output) String() string {
	var aligned strings.Builder
	columns := tabwriter.NewWriter(&aligned, 0, 0, 2, ' ', 0)
	fmt.Fprint(columns, o.text.String())
	columns.Flush()
	return aligned.String()
}

// printable escapes every character that a terminal would act on or hide, including line breaks.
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

// timestamp formats a time in UTC, to the second. The zero time gives "".
func timestamp(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.UTC().Format(time.RFC3339)
}

// relative formats a time as "5m ago" or "in 1h30m". The zero time gives "never".
func relative(t, now time.Time) string {
	switch {
	case t.IsZero():
		return "never"
	case t.Sub(now) >= time.Second:
		return "in " + text.Approximate(t.Sub(now))
	default:
		return text.Approximate(now.Sub(t)) + " ago"
	}
}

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
