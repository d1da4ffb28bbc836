package contract

import "contractgateway/internal/base/yamlfile"

// Warning is something in a file that is allowed but probably not intended.
type Warning struct {
	File string `json:"file"`
	// Line and Column are zero when the warning concerns the whole file.
	Line    int    `json:"line,omitempty"`
	Column  int    `json:"column,omitempty"`
	Message string `json:"message"`
}

// String returns the position and the message, on one line.
func (w Warning) String() string { return yamlfile.Place(w.File, w.Line, w.Column) + ": " + w.Message }
