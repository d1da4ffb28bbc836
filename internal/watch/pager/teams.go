package pager

import "strings"

type teamsMessage struct {
	Type        string            `json:"type"`
	Attachments []teamsAttachment `json:"attachments"`
}

type teamsAttachment struct {
	ContentType string    `json:"contentType"`
	ContentURL  *string   `json:"contentUrl"`
	Content     teamsCard `json:"content"`
}

type teamsCard struct {
	Type    string         `json:"type"`
	Version string         `json:"version"`
	Body    []teamsElement `json:"body"`
	Actions []teamsElement `json:"actions,omitempty"`
}

// teamsElement is an element of an Adaptive Card: a block, a run of text in a block, or an action.
type teamsElement struct {
	Type    string         `json:"type"`
	Text    string         `json:"text,omitempty"`
	Wrap    bool           `json:"wrap,omitempty"`
	Weight  string         `json:"weight,omitempty"`
	Spacing string         `json:"spacing,omitempty"`
	Inlines []teamsElement `json:"inlines,omitempty"`
	Title   string         `json:"title,omitempty"`
	URL     string         `json:"url,omitempty"`
}

// teamsBody puts user-supplied text in TextRuns, because a TextBlock renders Markdown.
func teamsBody(_ route, m message) []byte {
	card := teamsCard{Type: "AdaptiveCard", Version: "1.2", Body: []teamsElement{
		{Type: "TextBlock", Text: "Contract Gateway", Wrap: true},
		teamsLine(m.heading(), "bolder", "none"),
	}}
	for _, paragraph := range m.paragraphs() {
		spacing := "medium"
		for line := range strings.SplitSeq(paragraph, "\n") {
			card.Body, spacing = append(card.Body, teamsLine(line, "", spacing)), "none"
		}
	}
	if m.link != "" {
		card.Actions = []teamsElement{{Type: "Action.OpenUrl", Title: linkText, URL: m.link}}
	}
	return encode(teamsMessage{"message", []teamsAttachment{{ContentType: "application/vnd.microsoft.card.adaptive", Content: card}}})
}

// teamsLine breaks up {{, because even a TextRun expands {{DATE(...)}}.
func teamsLine(text, weight, spacing string) teamsElement {
	for strings.Contains(text, "{{") {
		text = strings.ReplaceAll(text, "{{", "{"+zeroWidthSpace+"{")
	}
	return teamsElement{Type: "RichTextBlock", Spacing: spacing, Inlines: []teamsElement{{Type: "TextRun", Text: text, Weight: weight}}}
}
