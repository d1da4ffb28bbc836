// Package manual reads README.md and the pages under docs, and runs their commands
// as a reader would, so that tests can check the documentation against the product.
//
// Pages must follow these conventions:
//
//   - If a block's first line is a comment with a file name, the block is saved as that file.
//   - In a console block, "$ " starts a command, and the other lines are some or all of
//     the command's output, in order. "..." stands for any text.
//   - A command is run once, unless its comment starts with "repeat until".
package manual

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/text"
)

// A Page is one parsed Markdown file.
type Page struct {
	Path   string
	Blocks []Block
	// Spans are the inline code spans in sentences and tables.
	Spans []Piece
	// Links are the destinations of links and images.
	Links []Piece
	// Anchors are the link anchors that GitHub generates for the page's headings.
	Anchors []string
}

// A Piece is a fragment of a page's text, with its location.
type Piece struct {
	// Place is the FILE:LINE at which the enclosing paragraph or code block starts.
	Place string
	Text  string
}

// A Block is a fenced code block.
type Block struct {
	Piece
	Language string
	// Anchor is the anchor of the nearest heading above the block.
	Anchor string
}

var fileComment = regexp.MustCompile(`^(?:#|//) ([\w./-]+\.\w+)\n`)

// File returns the file name that the comment on the block's first line gives, or "" if the block does not show a
// file.
func (b Block) File() string {
	match := fileComment.FindStringSubmatch(b.Text)
	if match != nil {
		return match[1]
	}
	return ""
}

// Under returns the blocks between the heading with the given anchor and the next heading.
func (p Page) Under(anchor string) []Block {
	return slices.DeleteFunc(slices.Clone(p.Blocks), func(b Block) bool { return b.Anchor != anchor })
}

// ReadAll parses README.md and every page under docs/ in the checkout at root. The README comes first.
func ReadAll(root string) ([]Page, error) {
	readme, err := Read(filepath.Join(root, "README.md"))
	if err != nil {
		return nil, err
	}
	pages := []Page{readme}
	err = filepath.WalkDir(filepath.Join(root, "docs"), func(path string, _ fs.DirEntry, err error) error {
		if err != nil || filepath.Ext(path) != ".md" {
			return err
		}
		page, err := Read(path)
		pages = append(pages, page)
		return err
	})
	return pages, err
}

// Read parses the file at path.
func Read(path string) (Page, error) {
	source, err := os.ReadFile(path)
	return Parse(path, source), err
}

// Parse parses GitHub-flavoured Markdown with LF or CRLF line endings.
func Parse(path string, source []byte) Page {
	source = bytes.ReplaceAll(source, []byte("\r\n"), []byte("\n"))
	document := goldmark.New(goldmark.WithExtensions(extension.Table)).Parser().Parse(text.NewReader(source))
	page := Page{Path: path}
	var place, anchor string
	_ = ast.Walk(document, func(node ast.Node, entering bool) (ast.WalkStatus, error) { // The callback never returns an error.
		if !entering {
			return ast.WalkContinue, nil
		}
		if node.Type() == ast.TypeBlock && node.Lines().Len() > 0 {
			place = fmt.Sprintf("%s:%d", path, 1+bytes.Count(source[:node.Lines().At(0).Start], []byte("\n")))
		}
		switch node := node.(type) {
		case *ast.Heading:
			anchor = page.addAnchor(words(node, source))
		case *ast.FencedCodeBlock:
			page.Blocks = append(page.Blocks, Block{Piece{place, string(node.Lines().Value(source))}, string(node.Language(source)), anchor})
		case *ast.CodeSpan:
			page.Spans = append(page.Spans, Piece{place, words(node, source)})
		case *ast.Link:
			page.Links = append(page.Links, Piece{place, string(node.Destination)})
		case *ast.Image:
			page.Links = append(page.Links, Piece{place, string(node.Destination)})
		}
		return ast.WalkContinue, nil
	})
	return page
}

// words returns a node's text without its markup.
func words(node ast.Node, source []byte) string {
	leaf, ok := node.(*ast.Text)
	if ok {
		return string(leaf.Segment.Value(source))
	}
	var all strings.Builder
	for child := node.FirstChild(); child != nil; child = child.NextSibling() {
		all.WriteString(words(child, source))
	}
	return all.String()
}

var punctuation = regexp.MustCompile(`[^\pL\pN_ -]`)

func (p *Page) addAnchor(heading string) string {
	plain := strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(heading), ""), " ", "-")
	anchor := plain
	for n := 1; slices.Contains(p.Anchors, anchor); n++ {
		anchor = fmt.Sprintf("%s-%d", plain, n)
	}
	p.Anchors = append(p.Anchors, anchor)
	return anchor
}
