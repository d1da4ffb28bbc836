package main

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
)

// table prints aligned columns. Cells are made printable, and empty ones show a dash.
type table struct{ w *tabwriter.Writer }

// newTable starts with a row of headings, if there are any.
func newTable(w io.Writer, headings ...string) table {
	t := table{tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)}
	if len(headings) > 0 {
		t.row(headings...)
	}
	return t
}

func (t table) row(cells ...string) {
	shown := make([]string, len(cells))
	for i, cell := range cells {
		shown[i] = cmp.Or(printable(cell), "-")
	}
	_, _ = fmt.Fprintln(t.w, strings.Join(shown, "\t")) // Nothing is written before flush.
}

// detail is an indented row with a name and a value, or nothing without a value.
func (t table) detail(name, value string) {
	if value != "" {
		t.row("  "+name, value)
	}
}

func (t table) flush() error { return t.w.Flush() }
