package contract

import (
	"cmp"
	"regexp"
	"slices"

	"go.yaml.in/yaml/v3"

	"contractgateway/internal/base/text"
	"contractgateway/internal/base/yamlfile"
	out "contractgateway/internal/base/yamlfile/yamlwrite"
	"contractgateway/internal/format/schema"
)

// Binary reports whether the format is Avro or Protobuf, whose records only a writer schema can decode.
func (f Format) Binary() bool { return f == FormatAvro || f == FormatProtobuf }

// format reads `format` and `framing`, and refuses the keys that do not go with them.
func (r *reader) format(n *yamlfile.Node) {
	c, framing, hasSchema := r.c, n.Get("framing"), n.Get("schema") != nil
	hasSchema = hasSchema || len(n.Get("events").Entries()) > 0 &&
		!slices.ContainsFunc(n.Get("events").Entries(), func(event *yamlfile.Node) bool { return event.Get("schema") == nil })
	c.Format = cmp.Or(yamlfile.Choice(n.Get("format"), FormatJSON, FormatAvro, FormatProtobuf, FormatOpaque), FormatJSON)
	c.Framing = yamlfile.Choice(framing, FramingConfluent, FramingNone)
	c.Framing = c.framing()
	if c.Format == FormatOpaque {
		failIfOpaque(framing)
	}
	if c.Format.Binary() && c.Framing == FramingNone && !hasSchema {
		framing.Fail("a record with `framing: none` does not name the schema that wrote it, so nothing can decode it",
			"give that schema under `schema`, in place of `fields`")
	}
	r.refuseStraySchemaKeys(n)
	c.Envelope = yamlfile.Choice(n.Get("envelope"), EnvelopeDebezium, EnvelopeConnect)
	switch {
	case c.Format == FormatOpaque:
		failIfOpaque(n.Get("envelope"))
	case c.Format.Binary() && c.Envelope == EnvelopeConnect:
		n.Get("envelope").Fail("only JSON records have Connect's schema and payload wrapper", "remove `envelope`")
	}
}

// refuseStraySchemaKeys checks a contract, or one of its events, for keys that only its own schema can use.
func (r *reader) refuseStraySchemaKeys(n *yamlfile.Node) {
	hasSchema := n.Get("schema") != nil
	if r.c.Format != FormatProtobuf || !hasSchema {
		n.Get("message").Key().Fail("`message` goes with `format: protobuf` and a `schema`", "remove it, or add those")
	}
	if !r.c.Format.Binary() || !hasSchema {
		n.Get("imports").Key().Fail("`imports` goes with an Avro or Protobuf `schema`", "remove it")
	}
}

func (r *reader) neverRewritten() string {
	return " cannot work with `format: " + string(r.c.Format) + "`, whose records are never rewritten"
}

func (r *reader) refuseAliases(aliases *yamlfile.Node) {
	if r.c.Format.Binary() && len(aliases.List()) > 0 {
		aliases.Key().Fail("`aliases`"+r.neverRewritten(), "remove them, and give the new name a new version")
	}
}

// refuseRewrites refuses the keys that would change a record's bytes, which must keep fitting their writer schema.
// It also refuses to adopt fields where records do not name them.
func (r *reader) refuseRewrites(n *yamlfile.Node) {
	if !r.c.Format.Binary() {
		return
	}
	because := r.neverRewritten()
	policy := n.Get("policy")
	if r.c.Policy.UnknownFields == UnknownStrip {
		policy.Get("unknown_fields").Fail("`strip`"+because, "use `allow`, `adopt` or `forbid`")
	}
	if r.c.Framing == FramingNone {
		const unnamed = " cannot work with `framing: none`, where only the contract's own schema can name a field"
		n.Get("discovered").Key().Fail("`discovered`"+unnamed, "add the fields to the schema")
		if r.c.Policy.UnknownFields == UnknownAdopt {
			policy.Get("unknown_fields").Fail("`adopt`"+unnamed, "use `allow` or `forbid`")
		}
	}
	for i, rule := range policy.Get("drift_rules").List() {
		if r.c.Policy.DriftRules[i].Remap {
			rule.Get("remap").Fail("`remap`"+because, "remove it")
		}
	}
}

func printFormat(m *out.Map, c *Contract) {
	if c.Format != FormatJSON {
		m.Set("format", out.Plain(c.Format))
	}
	if !c.Format.Binary() || c.Framing != FramingConfluent {
		m.Set("framing", out.Plain(c.Framing))
	}
}

// indentedText matches the lines of printable ASCII that read back unchanged from a YAML block.
var indentedText = regexp.MustCompile(`^[!-~](?:[ -~]*[!-~])?(?:\n+[ -~]*[!-~])+\n?$`)

func printSchema(m *out.Map, c *Contract) {
	writer := c.Schema.Writer
	if !c.Format.Binary() || writer == nil {
		m.Set("schema", out.JSON(c.Schema.Document))
		m.Set("schema_formats", printSchemaFormats(c.Schema))
		return
	}
	inline := func(text string) *yaml.Node {
		if writer.Format == schema.Avro {
			return out.JSON(avroDocument(text))
		}
		n := out.Text(text)
		if indentedText.MatchString(text) {
			n.Style = yaml.LiteralStyle
		}
		return n
	}
	if writer.Format == schema.Protobuf {
		m.Set("message", out.Text(writer.Root.Name))
	}
	m.Set("schema", inline(writer.File.Source.Text))
	var imports out.Map
	for _, reference := range writer.File.Source.References {
		imports.Set(reference.Name, inline(reference.Text))
	}
	m.Set("imports", imports.Node())
}

// warnNeverNull warns of a max_null on a repeated field or a map, to which no Protobuf schema can give presence.
// It also names the scalars with a max_null, because whether they have presence is up to each writer schema.
func (r *reader) warnNeverNull(fields *yamlfile.Node) {
	if r.c.Format != FormatProtobuf || fields == nil {
		return
	}
	var scalars []string
	r.c.Root.Walk(func(path string, f *Field) {
		if f.MaxNull != nil && f.NullValues == nil && f.Types&(TypeObject|TypeArray|TypeMap|TypeAny) == 0 {
			scalars = append(scalars, text.Quote(path))
		}
		element := cmp.Or(f.Items, f.Values)
		if f.MaxNull != nil && f.Types&^(TypeArray|TypeMap) == 0 && element != nil && element.Types&TypeAny == 0 {
			fields.Key().Warn("the `max_null` of " + text.Quote(path) +
				" does not count an omitted repeated field or map, which Protobuf reads as empty; remove it, or wrap the field in a message")
		}
	})
	if scalars != nil {
		fields.Key().Warn("the `max_null` of " + text.Some(scalars, 5) + " can be measured only if the producer's field has presence, " +
			"as an `optional` one does; `gateway check --schema` says whether it has")
	}
}
