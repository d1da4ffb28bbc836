package yamlfile

import (
	"fmt"
)

// Error is one mistake in a file. Line is zero when it concerns the whole file.
type Error struct {
	File   string `json:"file"`
	Line   int    `json:"line,omitempty"`
	Column int    `json:"column,omitempty"`
	Cause  string `json:"message"`
	Remedy string `json:"hint,omitempty"`
	// Known lists what is allowed in place of an unknown key or word.
	Known []string `json:"-"`
}

// Error keeps the remedy on the line, so that it reaches logs too.
func (e *Error) Error() string {
	text := Place(e.File, e.Line, e.Column) + ": " + e.Cause
	if e.Remedy != "" {
		text += "; " + e.Remedy
	}
	return text
}

// Warning is something in a file that is allowed but deserves a look.
type Warning struct {
	File         string
	Line, Column int
	Message      string
}

// Place writes a position the way that editors and CI systems recognise.
func Place(file string, line, column int) string {
	if line == 0 {
		return file
	}
	return fmt.Sprintf("%s:%d:%d", file, line, column)
}
