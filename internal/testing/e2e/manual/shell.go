package manual

import (
	"fmt"
	"io"
	"path"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

// A step is a shell script from a page, and the output that the page shows for it.
type step struct{ script, shown string }

// steps splits a shell or console block into steps. It returns nil for a block in any other language.
func (b Block) steps() []step {
	if slices.Contains([]string{"sh", "bash", "shell"}, b.Language) {
		return []step{{script: b.Text}}
	}
	if b.Language != "console" {
		return nil
	}
	var steps []step
	for line := range strings.Lines(b.Text) {
		last := len(steps) - 1
		command, prompted := strings.CutPrefix(line, "$ ")
		switch {
		case prompted:
			steps = append(steps, step{script: command})
		case last < 0:
		case strings.HasSuffix(steps[last].script, "\\\n"):
			steps[last].script += line
		default:
			steps[last].shown += line
		}
	}
	return steps
}

// A Command is one call of a program.
type Command struct {
	Place string
	// Words holds the program's name, without its folder, followed by the arguments.
	Words []string
}

var workflowStep = regexp.MustCompile(`(?m)^ *(?:- )?run: (.*)$`)

// Commands returns every program call in the page's shell blocks and in the steps of its CI workflows. Each shell
// variable is expanded to "1", a value that most flags accept.
func (p Page) Commands() ([]Command, error) {
	var commands []Command
	for _, block := range p.Blocks {
		steps := block.steps()
		if block.Language == "yaml" {
			for _, match := range workflowStep.FindAllStringSubmatch(block.Text, -1) {
				steps = append(steps, step{script: match[1]})
			}
		}
		for _, step := range steps {
			calls, err := callsIn(step.script)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", block.Place, err)
			}
			for _, words := range calls {
				commands = append(commands, Command{block.Place, words})
			}
		}
	}
	return commands, nil
}

func parseScript(script string) (*syntax.File, error) {
	return syntax.NewParser().Parse(strings.NewReader(script), "")
}

func callsIn(script string) (calls [][]string, err error) {
	file, err := parseScript(script)
	if err != nil {
		return nil, err
	}
	nothingRuns := &expand.Config{
		Env: expand.FuncEnviron(func(string) string { return "1" }),
		CmdSubst: func(w io.Writer, _ *syntax.CmdSubst) error {
			_, err := io.WriteString(w, "1")
			return err
		},
		ProcSubst: func(*syntax.ProcSubst) (string, error) { return "1", nil },
	}
	for node := range syntax.Preorder(file) {
		call, ok := node.(*syntax.CallExpr)
		if !ok || len(call.Args) == 0 {
			continue
		}
		words := make([]string, len(call.Args))
		for i, word := range call.Args {
			if words[i], err = expand.Literal(nothingRuns, word); err != nil {
				return nil, err
			}
		}
		calls = append(calls, normalizeProgram(words))
	}
	return calls, nil
}

// normalizeProgram replaces a path to a program with the program's name, and `go run ./cmd/gateway` with
// `gateway`.
func normalizeProgram(words []string) []string {
	if len(words) >= 3 && slices.Equal(words[:3], []string{"go", "run", "./cmd/gateway"}) {
		words = words[2:]
	}
	return append([]string{path.Base(words[0])}, words[1:]...)
}

// varying matches the parts of a shown line that can differ in the real output: an ellipsis, a timestamp, or the
// spaces between columns.
var varying = regexp.MustCompile(`\.\.\.|\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d|\s+`)

// Shows returns an error unless each line of shown matches a whole line of output, in the same order.
func Shows(output, shown string) error {
	lines := strings.Split(output, "\n")
	for want := range strings.Lines(shown) {
		want = strings.TrimSpace(want)
		if want == "" || want == "..." {
			continue
		}
		at := slices.IndexFunc(lines, linePattern(want).MatchString)
		if at < 0 {
			return fmt.Errorf("the page shows\n%s\nwhich is not, or not in that order, in\n%s", want, output)
		}
		lines = lines[at+1:]
	}
	return nil
}

func linePattern(line string) *regexp.Regexp {
	pattern, gaps := `^\s*`, varying.FindAllString(line, -1)
	for i, fixed := range varying.Split(line, -1) {
		pattern += regexp.QuoteMeta(fixed)
		switch {
		case i == len(gaps):
		case strings.TrimSpace(gaps[i]) == "":
			pattern += `\s+`
		default:
			pattern += `.*`
		}
	}
	return regexp.MustCompile(pattern + `\s*$`)
}
