package manual

import (
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"contractgateway/contract"
	"contractgateway/internal/base/yamlfile"
	"contractgateway/internal/config"
	"contractgateway/internal/server/demo/orders"

	"contractgateway/internal/testing/e2e/rig"
)

const root = "../../../.."

func readPage(t *testing.T, name string) Page {
	t.Helper()
	page, err := Read(filepath.Join(root, name))
	rig.Must(t, err)
	return page
}

// checkPages requires that every documentation page passes check. To prove that check can fail, it also requires
// that each faulty text does not pass.
func checkPages(t *testing.T, check func(Page) error, faulty ...string) {
	t.Helper()
	pages, err := ReadAll(root)
	rig.Must(t, err)
	for _, page := range pages {
		if err := check(page); err != nil {
			t.Error(err)
		}
	}
	for _, text := range faulty {
		if check(Parse(filepath.Join(root, "README.md"), []byte(text))) == nil {
			t.Errorf("the check passes\n%s", text)
		}
	}
}

func fenced(language, text string) string { return "```" + language + "\n" + text + "\n```\n" }

func TestLinksResolve(t *testing.T) {
	checkPages(t, func(page Page) (err error) {
		for _, link := range page.Links {
			if problem := resolve(page, link.Text); problem != nil {
				err = errors.Join(err, fmt.Errorf("%s: link to %s: %w", link.Place, link.Text, problem))
			}
		}
		return err
	}, "[a](docs/absent.md)", "[a](docs/reference/api.md#absent)", "[a](#absent)", "![a](absent.png)", "|a|\n|-|\n|[`a`](docs/absent.md)|")
}

func resolve(from Page, link string) error {
	target, err := url.Parse(link)
	if err != nil || target.IsAbs() {
		return err
	}
	path := from.Path
	if target.Path != "" {
		path = filepath.Join(filepath.Dir(from.Path), target.Path)
	}
	if target.Fragment == "" {
		_, err := os.Stat(path)
		return err
	}
	page, err := Read(path)
	if err == nil && !slices.Contains(page.Anchors, target.Fragment) {
		return fmt.Errorf("that page has only %s", strings.Join(page.Anchors, ", "))
	}
	return err
}

func TestTheREADMEListsEveryPage(t *testing.T) {
	pages, err := ReadAll(root)
	rig.Must(t, err)
	for _, page := range pages[1:] {
		name := strings.TrimPrefix(page.Path, root+"/")
		if !slices.ContainsFunc(pages[0].Links, func(link Piece) bool { return link.Text == name }) {
			t.Errorf("the README has no link to %s", name)
		}
	}
}

func TestMakeTargetsExist(t *testing.T) {
	makefile, err := os.ReadFile(filepath.Join(root, "Makefile"))
	rig.Must(t, err)
	checkPages(t, func(page Page) error {
		commands, err := page.Commands()
		for _, span := range page.Spans {
			commands = append(commands, Command{span.Place, strings.Fields(span.Text)})
		}
		for _, command := range commands {
			at := slices.IndexFunc(command.Words, func(word string) bool { return !strings.Contains(word, "=") })
			if at < 0 || command.Words[at] != "make" {
				continue
			}
			for _, word := range command.Words[at+1:] {
				if !strings.Contains(word, "=") && !strings.Contains(string(makefile), "\n"+word+":") {
					err = errors.Join(err, fmt.Errorf("%s: the Makefile has no target %s", command.Place, word))
				}
			}
		}
		return err
	}, "`make absent`", "`A=b make lint absent`", fenced("sh", "true && make absent RUN=x"), fenced("console", "$ make absent"), fenced("sh", "make 'build"))
}

func TestYAMLLoads(t *testing.T) {
	checkPages(t, func(page Page) (err error) {
		for _, block := range page.Blocks {
			if block.Language != "yaml" {
				continue
			}
			if problem := load(t, block); problem != nil {
				err = errors.Join(err, fmt.Errorf("%s: %w", block.Place, problem))
			}
		}
		return err
	},
		fenced("yaml", "topic: a\nversion: 1\nowner: b\nfields: {c: text}"),
		fenced("yaml", "proxy: {lisen: '0.0.0.0:1'}"),
		fenced("yaml", "# gateway.yaml\nkafka: {brokers: ['${BROKERS}'], absent: 1}"),
		fenced("yaml", "# Under fields:\na: {type: string, min: 1}"),
		fenced("yaml", "# Under policy:\nmode: absent"),
		fenced("yaml", "# values.yaml\na: [b"))
}

var (
	isContract = regexp.MustCompile(`(?m)^topic:`)
	isFragment = regexp.MustCompile(`^# Under (fields|policy):\n`)
	variable   = regexp.MustCompile(`\$\{(\w+)\}`)
)

// load validates a YAML block. The block is loaded as gateway.yaml, unless it is a contract, a fragment of a
// contract, or another named file.
func load(t *testing.T, block Block) (err error) {
	text := block.Text
	if match := isFragment.FindStringSubmatch(text); match != nil {
		text = "topic: a\nversion: 1\nowner: b\n" + match[1] + ":\n  " + strings.ReplaceAll(text, "\n", "\n  ")
		if match[1] != "fields" {
			text += "\nfields: {c: string}"
		}
	}
	path := filepath.Join(t.TempDir(), "block.yaml")
	rig.Must(t, os.WriteFile(path, []byte(text), 0o600))
	switch file := block.File(); {
	case isContract.MatchString(text):
		rig.Must(t, os.WriteFile(filepath.Join(filepath.Dir(path), "orders.schema.json"), []byte(orders.Schema), 0o600))
		_, _, err = contract.Load(path)
	case file != "" && filepath.Base(file) != "gateway.yaml":
		_, err = yamlfile.Parse(file, []byte(text))
	default:
		for _, match := range variable.FindAllStringSubmatch(text, -1) {
			t.Setenv(match[1], "https://example.com/"+match[1])
		}
		t.Setenv("BROKERS", "kafka.example.com:9092")
		_, _, err = config.Load(path)
	}
	return err
}

func TestTheRunbookCoversEveryFinding(t *testing.T) {
	incidents, err := os.ReadFile(filepath.Join(root, "docs", "concepts", "incidents.md"))
	rig.Must(t, err)
	_, table, _ := strings.Cut(string(incidents), "| Kind |")
	table, _, _ = strings.Cut(strings.ReplaceAll(table, "\r", ""), "\n\n")
	firstColumn := strings.Join(regexp.MustCompile("(?m)^\\| `[^|]*").FindAllString(table, -1), "")
	kinds, runbook := Parse("", []byte(firstColumn)).Spans, readPage(t, "docs/guides/runbook.md")
	if len(kinds) == 0 {
		t.Fatal("docs/concepts/incidents.md has no table of findings")
	}
	for _, kind := range kinds {
		if !slices.ContainsFunc(runbook.Spans, func(span Piece) bool { return span.Text == kind.Text }) {
			t.Errorf("the runbook does not name %s", kind.Text)
		}
	}
}
