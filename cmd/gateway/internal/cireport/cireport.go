// Package cireport writes a command's results for continuous integration. Users'
// text stays text: it can neither start a workflow command nor close an element.
package cireport

import (
	"encoding/xml"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"contractgateway/internal/base/yamlfile"
)

// Level is how much a finding matters, by GitHub's name for it.
type Level string

// The levels. An Error fails its case.
const (
	Notice  Level = "notice"
	Warning Level = "warning"
	Error   Level = "error"
)

// Case is one thing that was checked.
type Case struct {
	Name, File string
	Findings   []Finding
}

// Finding is about its case's file. Line is zero when it concerns all of it.
type Finding struct {
	Level        Level
	Line, Column int
	Message      string
}

var (
	escapeMessage  = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A")
	escapeProperty = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A", ":", "%3A", ",", "%2C")
)

// GitHub writes each finding as a workflow command, which annotates its line.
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

// JUnit writes one suite. A case's errors are its failure, and its other findings its output.
func JUnit(w io.Writer, name string, cases []Case) error {
	suite := junitSuite{Name: name, Tests: len(cases)}
	for _, c := range cases {
		result := junitCase{Name: c.Name, Class: name, File: c.File}
		var failures, output strings.Builder
		for _, f := range c.Findings {
			lines := &output
			if f.Level == Error {
				lines = &failures
				if result.Failure == nil {
					result.Failure = &junitFailure{Message: f.Message}
					suite.Failures++
				}
			}
			fmt.Fprintf(lines, "%s: %s: %s\n", yamlfile.Place(c.File, f.Line, f.Column), f.Level, f.Message)
		}
		result.Output = output.String()
		if result.Failure != nil {
			result.Failure.Text = failures.String()
		}
		suite.Cases = append(suite.Cases, result)
	}
	text, err := xml.MarshalIndent(junitReport{Suite: suite}, "", "  ")
	if err == nil {
		_, err = fmt.Fprintf(w, "%s%s\n", xml.Header, text)
	}
	return err
}
