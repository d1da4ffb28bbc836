// Package cireport writes a command's results for continuous integration. It escapes
// users' text, so that the text cannot start a GitHub workflow command or close an XML element.
package cireport

import (
	"encoding/xml"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"contractgateway/internal/base/yamlfile"
)

// Level is the severity of a finding. The values are the names that GitHub Actions uses.
type Level string

// The levels. A case fails if it has a finding of level Error.
const (
	Notice  Level = "notice"
	Warning Level = "warning"
	Error   Level = "error"
)

// Case is one file or contract that was checked. It becomes a JUnit test case.
type Case struct {
	Name, File string
	Findings   []Finding
}

// Finding is a message about a case's file. Line is zero if it concerns the whole file.
type Finding struct {
	Level        Level
	Line, Column int
	Message      string
}

var (
	escapeMessage  = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A")
	escapeProperty = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A", ":", "%3A", ",", "%2C")
)

// GitHub writes each finding as a GitHub Actions workflow command, which annotates the line in the file.
func GitHub(w io.Writer, cases []Case) error {
	var text strings.Builder
	for _, c := range cases {
		for _, f := range c.Findings {
			fmt.Fprintf(&text, "::%s title=%s", f.Level, escapeProperty.Replace(c.Name))
			if c.File != "" {
				text.WriteString(",file=" + escapeProperty.Replace(filepath.ToSlash(filepath.Clean(c.File))))
			}
			if f.Line > 0 {
				fmt.Fprintf(&text, ",line=%d,col=%d", f.Line, f.Column)
			}
			text.WriteString("::" + escapeMessage.Replace(f.Message) + "\n")
		}
	}
	_, err := io.WriteString(w, text.String())
	return err
}

type junitReport struct {
	XMLName xml.Name   `xml:"testsuites"`
	Suite   junitSuite `xml:"testsuite"`
}

type junitSuite struct {
	Name     string      `xml:"name,attr"`
	Tests    int         `xml:"tests,attr"`
	Failures int         `xml:"failures,attr"`
	Cases    []junitCase `xml:"testcase"`
}

type junitCase struct {
	Name    string        `xml:"name,attr"`
	Class   string        `xml:"classname,attr"`
	File    string        `xml:"file,attr,omitempty"`
	Failure *junitFailure `xml:"failure"`
	Output  string        `xml:"system-out,omitempty"`
}

type junitFailure struct {
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

// JUnit writes the cases as one test suite. Errors go into a case's <failure>, and other findings into its <system-out>.
func JUnit(w io.Writer, name string, cases []Case) error {
	suite := junitSuite{Name: name, Tests: len(cases)}
	for _, c := range cases {
		result := junitCase{Name: c.Name, Class: name, File: c.File}
		for _, f := range c.Findings {
			line := fmt.Sprintf("%s: %s: %s\n", yamlfile.Place(c.File, f.Line, f.Column), f.Level, f.Message)
			switch {
			case f.Level != Error:
				result.Output += line
			case result.Failure == nil:
				result.Failure = &junitFailure{Message: f.Message, Text: line}
				suite.Failures++
			default:
				result.Failure.Text += line
			}
		}
		suite.Cases = append(suite.Cases, result)
	}
	text, err := xml.MarshalIndent(junitReport{Suite: suite}, "", "  ")
	if err == nil {
		_, err = fmt.Fprintf(w, "%s%s\n", xml.Header, text)
	}
	return err
}
