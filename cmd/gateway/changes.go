package main

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"contractgateway/contract"
)

// lines is a report under construction, in which users' text is made printable.
type lines struct{ text strings.Builder }

func (l *lines) add(format string, args ...any) {
	l.text.WriteString(printable(fmt.Sprintf(format, args...)) + "\n")
}

// addChanges gives each change a row, which ends with whom it breaks.
func (l *lines) addChanges(changes []contract.Change) {
	width := 0
	for _, change := range changes {
		width = max(width, len(change.Kind))
	}
	for _, change := range changes {
		l.add("  %-*s  %s", width, change.Kind, describeChange(change))
	}
}

func describeChange(change contract.Change) string {
	what := change.Detail
	if change.Field != "" {
		what = change.Field + ": " + what
	}
	return what + "; breaks " + cmp.Or(change.Breaks(), "nobody")
}

func (l *lines) print(cmd *cobra.Command) error {
	_, err := fmt.Fprint(cmd.OutOrStdout(), l.text.String())
	return err
}
