package pager

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"contractgateway/internal/health/incident"
)

const (
	// source is the name by which the gateway identifies itself to a service.
	source   = "contract-gateway"
	linkText = "Open the incident"
	// zeroWidthSpace is inserted to break up markup that cannot be escaped.
	zeroWidthSpace = "\u200b"
)

// The limits of a page. maxName, maxConsumer and maxSentence are in bytes.
const (
	maxFindings  = 10
	maxConsumers = 10
	maxTopics    = 20
	maxName      = 250
	maxConsumer  = 80
	maxSentence  = 600
)

// page is a notice prepared for display: each text is printable, on one line, and limited in
// length. The texts still need escaping for a service's markup.
type page struct {
	incident.Notice
	// omitted counts the findings that were left out.
	omitted int
	// link is empty without http.public_url.
	link string
	test bool
	// unchecked means that the incident ended because its problem is no longer checked, not because it was fixed.
	unchecked bool
	// continued means that the incident ended because other incidents now cover its problem.
	continued bool
}

func compose(n incident.Notice, publicURL string) page {
	p := page{Notice: n}
	if publicURL != "" {
		p.link = fmt.Sprintf("%s/incidents/%d", publicURL, n.Incident.ID)
	}
	i := &p.Incident
	i.Topic, i.Owner, i.AcknowledgedBy = printable(i.Topic, maxName), printable(i.Owner, maxName), printable(i.AcknowledgedBy, maxName)
	i.MutedBy = printable(i.MutedBy, maxName)
	i.Topics = i.Topics[:min(len(i.Topics), maxTopics)]
	if n.Event == incident.Resolved {
		p.unchecked, p.continued = i.Unchecked(), i.Continued()
	}
	i.Findings = slices.Clone(i.Findings)
	if isPage(n.Event) {
		i.Findings = activeFindings(i.Findings)
	}
	slices.SortStableFunc(i.Findings, func(a, b incident.Finding) int {
		return cmp.Or(b.Severity.Rank()-a.Severity.Rank(), b.Since.Compare(a.Since))
	})
	p.omitted = max(0, len(i.Findings)-maxFindings)
	i.Findings = i.Findings[:len(i.Findings)-p.omitted]
	for index, f := range i.Findings {
		i.Findings[index] = printableFinding(f)
	}
	return p
}

func printableFinding(f incident.Finding) incident.Finding {
	f.Summary, f.Action = printable(f.Summary, maxSentence), printable(f.Action, maxSentence)
	f.Version, f.Producer, f.Field = printable(f.Version, maxName), printable(f.Producer, maxName), printable(f.Field, maxName)
	f.Because, f.Producers, f.Consumers = printable(f.Because, maxSentence), printableNames(f.Producers), printableNames(f.Consumers)
	f.Events, f.OtherCauses = printableNames(f.Events), nil
	return f
}

func printableNames(all []string) (names []string) {
	for _, name := range all[:min(len(all), maxConsumers)] {
		names = append(names, printable(name, maxConsumer))
	}
	if len(all) > maxConsumers {
		names = append(names, fmt.Sprintf("and %d more", len(all)-maxConsumers))
	}
	return names
}

// shorten drops the least urgent finding. It returns false, and drops nothing, if only one is left.
func (p *page) shorten() bool {
	last := len(p.Incident.Findings) - 1
	if last < 1 {
		return false
	}
	p.Incident.Findings, p.omitted = p.Incident.Findings[:last], p.omitted+1
	return true
}

// key is the deduplication key that all pages of one alert share. It includes the time when
// the incident opened, because another registry may have an incident with the same ID.
func (p page) key() string {
	key := fmt.Sprintf("%s-%d-%d", source, p.Incident.ID, p.Incident.Opened.UnixMilli())
	if p.Alert > 0 {
		key += "-" + strconv.Itoa(p.Alert)
	}
	return key
}

// severity is the severity of the worst finding shown, which may be lower than when the page was queued.
func (p page) severity() incident.Severity {
	if len(p.Incident.Findings) == 0 {
		return p.Incident.Severity
	}
	return p.Incident.Findings[0].Severity
}

// title is the one-line summary that a phone's notification shows.
func (p page) title() string {
	i, label := p.Incident, string(p.Event)
	if p.test {
		return "[test] " + i.Findings[0].Summary
	}
	switch {
	case isPage(p.Event):
		label = string(p.severity())
	case p.continued:
		label = "continued elsewhere"
	case p.unchecked:
		label = "no longer checked"
	}
	title := fmt.Sprintf("[%s] %s", label, i.Topic)
	if len(i.Findings) > 0 {
		title += ": " + i.Findings[0].Summary
		if isPage(p.Event) && !i.Findings[0].Cleared.IsZero() {
			title += " (over by now)"
		}
	}
	more := len(i.Findings) - 1 + p.omitted
	if more > 0 {
		title += fmt.Sprintf(" (and %d more)", more)
	}
	return title
}

// heading is the first line of the page's full text.
func (p page) heading() string {
	i := p.Incident
	owner := cmp.Or(i.Owner, "nobody")
	switch {
	case p.test:
		return "Test page for " + owner
	case p.continued:
		return fmt.Sprintf("Closed, but not fixed: incident %d on %s goes on in other incidents", i.ID, i.Topic)
	case p.unchecked:
		return fmt.Sprintf("Closed, but not fixed: incident %d on %s is no longer checked", i.ID, i.Topic)
	case p.Event == incident.Resolved:
		return fmt.Sprintf("Resolved: incident %d on %s, after %s", i.ID, i.Topic, p.At.Sub(i.Opened).Round(time.Second))
	case p.Event == incident.Acknowledged:
		return fmt.Sprintf("Acknowledged: incident %d on %s, by %s", i.ID, i.Topic, i.AcknowledgedBy)
	case p.Event == incident.Updated:
		return fmt.Sprintf("Update: incident %d on %s (%s), owned by %s", i.ID, i.Topic, p.severity(), owner)
	default:
		return fmt.Sprintf("Incident %d on %s (%s), owned by %s", i.ID, i.Topic, p.severity(), owner)
	}
}

// paragraphs is what follows the heading, without the link.
func (p page) paragraphs() []string {
	if p.test {
		return []string{p.Incident.Findings[0].Summary}
	}
	var paragraphs []string
	for _, f := range p.Incident.Findings {
		switch p.Event {
		case incident.Acknowledged:
			return nil
		case incident.Resolved:
			paragraphs = append(paragraphs, "Was: "+f.Outcome())
		default:
			paragraphs = append(paragraphs, describe(f))
		}
	}
	if p.omitted > 0 {
		paragraphs = append(paragraphs, fmt.Sprintf("And %d more: gateway incidents show %d", p.omitted, p.Incident.ID))
	}
	if isPage(p.Event) {
		paragraphs = append(paragraphs, fmt.Sprintf("Acknowledge: gateway incidents ack %d", p.Incident.ID))
	}
	return paragraphs
}

func describe(f incident.Finding) string {
	lines := []string{f.Summary}
	add := func(label, value string) {
		if value != "" {
			lines = append(lines, label+": "+value)
		}
	}
	const layout = "2006-01-02 15:04:05 MST"
	add("Since", f.Since.UTC().Format(layout))
	if !f.Cleared.IsZero() {
		add("Until", f.Cleared.UTC().Format(layout))
	}
	if len(f.Producers) > 1 {
		add("Producers", strings.Join(f.Producers, ", "))
	} else {
		add("Producer", f.Producer)
	}
	if len(f.Events) > 1 {
		add("Event types", strings.Join(f.Events, ", "))
	} else {
		add("Event type", strings.Join(f.Events, ""))
	}
	add("Contract version", f.Version)
	if f.Records > 0 {
		add("Records", strconv.FormatInt(f.Records, 10))
	}
	add("Consumers that depend on it", strings.Join(f.Consumers, ", "))
	add("Next", f.Action)
	return strings.Join(lines, "\n")
}

// text is the whole page as plain text.
func (p page) text() string {
	paragraphs := append([]string{p.heading()}, p.paragraphs()...)
	if p.link != "" {
		paragraphs = append(paragraphs, p.link)
	}
	return strings.Join(paragraphs, "\n\n")
}

// printable escapes unprintable characters, so that a name cannot forge a line of a page, and limits the length.
func printable(text string, limit int) string {
	return clip(text, limit, func(r rune) string {
		if unicode.IsGraphic(r) {
			return string(r)
		}
		return strings.Trim(strconv.QuoteRune(r), "'")
	})
}

// clip applies rewrite to each character, and cuts the result to limit bytes. It never cuts
// inside one character's replacement.
func clip(text string, limit int, rewrite func(rune) string) string {
	const ellipsis = "…"
	out, fits := make([]byte, 0, min(len(text), limit)+utf8.UTFMax), 0
	for _, r := range text {
		out = append(out, rewrite(r)...)
		if len(out) > limit {
			return string(out[:fits]) + ellipsis
		}
		if len(out)+len(ellipsis) <= limit {
			fits = len(out)
		}
	}
	return string(out)
}
