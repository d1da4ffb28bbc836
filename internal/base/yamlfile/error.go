package yamlfile

import (
	"fmt"
)

// Error is one error in a file, with its position. Line is zero if the error concerns the whole file.
type Error struct {
	File   string `json:"file"`
	Line   int    `json:"line,omitempty"`
	Column int    `json:"column,omitempty"`
	Cause  string `json:"message"`
	Remedy string `json:"hint,omitempty"`
	// Known lists the valid alternatives to an unknown key or word.
	Known []string `json:"-"`
}

// Error includes the remedy, so that the remedy appears in logs too.
func (e *Error) Error() string {
	text := Place(e.File, e.Line, e.Column) + ": " + e.Cause
	if e.Remedy != "" {
		text += "; " + e.Remedy
	}
	return text
}

// Warning is something in a file that is allowed but probably not intended.
type Warning struct {
	File         string
	Line, Column int
	Message      string
}

// Place formats a position as file:line:column, which editors and CI systems recognise.
func Place(file string, line, column int) string {
	if line == 0 {
		return file
	}
	return fmt.Sprintf("%s:%d:%d", file, line, column)
}
