package pager

import (
	"cmp"
	"regexp"
	"strings"
)

type slackMessage struct {
	// Text is what notifications show.
	Text        string       `json:"text"`
	Markdown    bool         `json:"mrkdwn"`
	UnfurlLinks bool         `json:"unfurl_links"`
	Blocks      []slackBlock `json:"blocks"`
}

type slackBlock struct {
	Type string    `json:"type"`
	Text slackText `json:"text"`
}

type slackText struct {
	Type string `json:"type"`
	Text string `json:"text"`
	// Emoji is allowed only in plain text, where it defaults to true.
	Emoji *bool `json:"emoji,omitempty"`
}

// slackBody puts user-supplied text only where Slack applies no formatting.
func slackBody(_ route, m message) []byte {
	const maxHeader, maxSection = 150, 3000
	block := func(kind, text string, limit int) slackBlock {
		return slackBlock{kind, slackText{"plain_text", clip(text, limit, slackEscape), new(false)}}
	}
	out := slackMessage{Text: clip(m.title(), maxSection, slackEscape), Blocks: []slackBlock{block("header", m.heading(), maxHeader)}}
	for _, paragraph := range m.paragraphs() {
		out.Blocks = append(out.Blocks, block("section", paragraph, maxSection))
	}
	if m.link != "" {
		link := clip(strings.ReplaceAll(m.link, "|", "%7C"), maxSection/2, slackEscape)
		out.Blocks = append(out.Blocks, slackBlock{"section", slackText{Type: "mrkdwn", Text: "<" + link + "|" + linkText + ">"}})
	}
	return encode(out)
}

var slackEntities = map[rune]string{'&': "&amp;", '<': "&lt;", '>': "&gt;"}

func slackEscape(r rune) string { return cmp.Or(slackEntities[r], string(r)) }

// slackCode matches Slack's error codes, such as channel_not_found, but not an HTTP proxy's error page.
var slackCode = regexp.MustCompile(`^[a-z_]{1,60}$`)

func slackError(responseBody []byte) string { return string(slackCode.Find(responseBody)) }
