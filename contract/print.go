package contract

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"contractgateway/internal/base/fieldpath"
	out "contractgateway/internal/base/yamlfile/yamlwrite"
)

// Print writes a contract as one self-contained YAML file. Equivalent contracts give the same text, however they were
// written.
//
// The map comments, which may be nil, holds the comment to put above the field at each path. The comment for the empty
// path goes at the top of the file. The comments of an event are under the keys that [EventComment] returns.
func Print(c *Contract, comments map[string]string) string {
	return out.Encode(printer{comments: comments}.contract(c))
}

// YAML returns the contract as one self-contained file. Normally that is the exact text that the contract was read
// from. If the contract has been modified, or took its schema from another file, YAML prints it afresh and keeps the
// original text's comments.
func (c *Contract) YAML() string {
	printed := Print(c, nil)
	says := func(text string) bool {
		read, _, err := Parse(c.File, []byte(text))
		return err == nil && Print(read, nil) == printed
	}
	if says(c.source) {
		return c.source
	}
	if text := out.EncodeWithComments(printer{}.contract(c), c.source); text != printed && says(text) {
		return text
	}
	return printed
}

// EventComment returns the key, in the comments for [Print], of an event's field. The empty path is the event itself.
func EventComment(event, path string) string { return event + "\n" + path }

type printer struct {
	comments map[string]string
	// event is the name of the event that is being printed, or empty.
	event string
}

func (p printer) comment(path string) string {
	if p.event != "" {
		path = EventComment(p.event, path)
	}
	return p.comments[path]
}

func (p printer) contract(c *Contract) *yaml.Node {
	var m out.Map
	m.Set("topic", out.Quoted(c.Topic), p.comments[""])
	m.Set("version", printVersion(&c.Version))
	m.Set("owner", out.Text(c.Owner))
	m.Set("description", out.Text(c.Description))
	printFormat(&m, c)
	m.Set("envelope", out.Plain(c.Envelope))
	m.Set("key", p.key(c.Key))
	m.Set("headers", p.fields(fieldpath.Headers, &Field{Fields: c.Headers}).Node())
	switch {
	case c.Format == FormatOpaque:
	case c.Schema != nil:
		printSchema(&m, c)
		p.besideSchema(&m, c.Root, nil)
	case c.Root != nil && (len(c.Root.Fields) > 0 || len(c.Events) == 0):
		m.Set("fields", p.fields("", c.Root).Always())
	}
	if c.EventsFromSchema && c.union.chosen {
		m.Set("event_type", p.eventType(&Contract{EventType: c.EventType}))
	} else {
		m.Set("event_type", p.eventType(c))
	}
	m.Set("events", shareSchemas(p.events(c)))
	m.Set("rules", printRules(c.Rules))
	m.Set("freshness", printFreshness(c.Freshness))
	m.Set("sunset", out.Time(c.Sunset))
	m.Set("producers", out.Texts(c.Producers))
	m.Set("consumers", printConsumers(c.Consumers))
	m.Set("policy", printPolicy(c.Policy))
	return m.Node()
}

// shareSchemas writes a .proto file that several events use only once, and refers to it with a YAML alias.
func shareSchemas(events *yaml.Node) *yaml.Node {
	first, anchors := map[string]*yaml.Node{}, 0
	for _, event := range cmp.Or(events, &yaml.Node{}).Content {
		for pair := range slices.Chunk(event.Content, 2) {
			if pair[0].Value != "schema" || pair[1].Tag != "!!str" {
				continue
			}
			original := first[pair[1].Value]
			if original == nil {
				first[pair[1].Value] = pair[1]
				continue
			}
			if original.Anchor == "" {
				anchors++
				original.Anchor = fmt.Sprintf("schema%d", anchors)
			}
			pair[1] = &yaml.Node{Kind: yaml.AliasNode, Value: original.Anchor, Alias: original}
		}
	}
	return events
}

// printVersion quotes 1.10, which other YAML tools would rewrite as 1.1.
func printVersion(v *Version) *yaml.Node {
	switch {
	case v == nil:
		return nil
	case v.Minor != 0 && v.Patch == 0:
		return out.Quoted(v.String())
	}
	return out.Plain(v.String())
}

func printShare(share *float64) *yaml.Node {
	if share == nil {
		return nil
	}
	return out.Plain(out.Percent(*share))
}

func (p printer) fields(path string, parent *Field) *out.Map {
	var m out.Map
	for _, f := range parent.Fields {
		path := fieldpath.Key(path, f.Name)
		m.Set(f.Name, p.field(path, f), p.comment(path))
	}
	return &m
}

func (p printer) field(path string, f *Field) *yaml.Node {
	types := out.Plain(f.Types.String())
	if names := f.Types.names(); len(names) > 1 {
		types = out.Texts(names)
	}
	var m out.Map
	m.Set("type", types)
	m.Set("format", out.Plain(cmp.Or(string(f.TimeFormat), f.StringFormat)))
	m.Set("zone", out.Text(f.Zone))
	m.Set("enum", out.List(f.Enum, out.JSON))
	m.Set("min", out.Plain(f.Min))
	m.Set("max", out.Plain(f.Max))
	m.Set("scale", out.Optional(f.Scale))
	m.Set("min_length", out.Count(f.MinLength))
	m.Set("max_length", out.Optional(f.MaxLength))
	m.Set("pattern", out.Text(f.Pattern))
	m.Set("nullable", out.True(f.Nullable && f.MaxNull == nil))
	m.Set("max_null", printShare(f.MaxNull))
	m.Set("null_values", out.List(f.NullValues, out.JSON))
	m.Set("aliases", out.Texts(f.Aliases))
	m.Set("discovered", out.True(f.Discovered))
	m.Set("description", out.Text(f.Description))
	m.Set("fields", p.fields(path, f).Node())
	if path := fieldpath.Items(path); f.Items != nil {
		m.Set("items", p.field(path, f.Items), p.comment(path))
	}
	if path := fieldpath.Values(path); f.Values != nil && !reflect.DeepEqual(f.Values, anyValue()) {
		m.Set("values", p.field(path, f.Values), p.comment(path))
	}
	if n := m.Always(); len(n.Content) != 2 || types == nil {
		return n
	}
	return types
}

func printFreshness(f *Freshness) *yaml.Node {
	if f == nil {
		return nil
	}
	var m out.Map
	m.Set("every", out.Duration(f.Every))
	if f.Grace != f.Every/2 {
		m.Set("grace", cmp.Or(out.Duration(f.Grace), out.Plain("0s")))
	}
	m.Set("active", printCalendar(f.Active))
	m.Set("max_age", out.Duration(f.MaxAge))
	m.Set("time_field", out.Text(f.TimeField))
	return m.Node()
}

func printCalendar(c *Calendar) *yaml.Node {
	if c == nil {
		return nil
	}
	var m out.Map
	m.Set("days", printDays(c.Days))
	clock := func(d time.Duration) string { return fmt.Sprintf("%02d:%02d", d/time.Hour, d%time.Hour/time.Minute) }
	if c.From != c.To || len(c.Days) == 0 {
		m.Set("hours", out.Quoted(clock(c.From)+"-"+clock(cmp.Or(c.To, 24*time.Hour))))
	}
	if zone := c.Location.String(); zone != "UTC" {
		m.Set("timezone", out.Quoted(zone))
	}
	return m.Node()
}

// printDays writes three or more days in a row as a range.
func printDays(days []time.Weekday) *yaml.Node {
	var names []string
	inRow := len(days) > 2
	for i, day := range days {
		names = append(names, strings.ToLower(day.String()[:3]))
		inRow = inRow && day == days[0]+time.Weekday(i)
	}
	if inRow {
		return out.Plain(names[0] + "-" + names[len(names)-1])
	}
	return out.Texts(names)
}

func printConsumers(consumers []Consumer) *yaml.Node {
	if len(consumers) == 0 {
		return nil
	}
	return out.List(consumers, func(c Consumer) *yaml.Node {
		var m out.Map
		m.Set("name", out.Quoted(c.Name))
		m.Set("owner", out.Text(c.Owner))
		m.Set("fields", out.Texts(c.Fields))
		return m.Node()
	})
}

func printPolicy(p Policy) *yaml.Node {
	var m out.Map
	for _, key := range p.Keys() {
		m.Set(key.Name, key.Write())
	}
	return m.Node()
}
