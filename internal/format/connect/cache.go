package connect

import (
	"bytes"
	"slices"

	"contractgateway/internal/format/jsonscan"
	"contractgateway/internal/format/schema"
)

// A Reader keeps at most maxCached schemas. Apart from the newest, their inline text has at most maxCachedText bytes.
const (
	maxCached     = 32
	maxCachedText = 256 << 10
)

// cache holds the schemas that a Reader has seen, the most recently used first.
type cache []*knownSchema

// knownSchema is either an inline schema with its text, or a writer schema.
type knownSchema struct {
	text   []byte
	inline *Schema
	writer *schema.Schema
	// These describe the row in a change event, and the whole value as a row. They are nil until they are needed.
	inChange, inWrapper *rowTypes
}

// rowTypes is what a schema says about the row. The pointers are nil if the schema does not describe a row.
type rowTypes struct {
	inline     *Schema
	schema     *schema.Schema
	columns    *column
	namesTypes bool
}

// inlineAt returns the inline schema with which b starts, or nil.
func (c *cache) inlineAt(b []byte) *knownSchema {
	for i, known := range *c {
		if known.inline != nil && bytes.HasPrefix(b, known.text) {
			return c.use(i)
		}
	}
	return nil
}

// addInline returns nil if text is not a Connect schema.
func (c *cache) addInline(text []byte) *knownSchema {
	if jsonscan.At(text, 0) != '{' || len(text) > schema.MaxText {
		return nil
	}
	inline := ParseSchema(text)
	if inline == nil {
		return nil
	}
	return c.add(&knownSchema{text: bytes.Clone(text), inline: inline})
}

func (c *cache) ofWriter(writer *schema.Schema) *knownSchema {
	for i, known := range *c {
		if known.writer == writer {
			return c.use(i)
		}
	}
	return c.add(&knownSchema{writer: writer})
}

func (c *cache) use(i int) *knownSchema {
	known := (*c)[i]
	copy((*c)[1:], (*c)[:i])
	(*c)[0] = known
	return known
}

func (c *cache) add(known *knownSchema) *knownSchema {
	keep, size := 0, 0
	for _, older := range (*c)[:min(len(*c), maxCached-1)] {
		size += len(older.text)
		if size > maxCachedText {
			break
		}
		keep++
	}
	*c = slices.Insert(slices.Delete(*c, keep, len(*c)), 0, known)
	return known
}

func (k *knownSchema) rowIn(envelope Envelope) *rowTypes {
	row := &k.inChange
	if envelope == Wrapper {
		row = &k.inWrapper
	}
	if *row == nil {
		*row = k.describeRow(envelope)
	}
	return *row
}

func (k *knownSchema) describeRow(envelope Envelope) *rowTypes {
	row := &rowTypes{inline: k.inline}
	if envelope == Debezium {
		row.inline = k.inline.Member("after")
	}
	switch {
	case k.writer != nil && envelope == Wrapper:
		row.schema, row.namesTypes = AsRow(k.writer), NamesTypes(k.writer)
	case k.writer != nil:
		row.schema, row.namesTypes = RowSchema(k.writer), NamesTypes(k.writer)
	case row.inline != nil:
		row.schema, row.namesTypes = &schema.Schema{Format: schema.JSON, Root: row.inline.presentType()}, true
	}
	if row.schema != nil {
		row.columns = compileColumns(row.schema.Root)
	}
	return row
}

// column is a type of a row's schema, in the form in which its values are converted.
type column struct {
	// t is not a union of null and one type.
	t *schema.Type
	// fields are a record's, and elem is for an array's items or a map's values.
	fields map[string]*column
	elem   *column
}

func compileColumns(root *schema.Type) *column {
	columns := map[*schema.Type]*column{}
	var pending []*column
	columnOf := func(t *schema.Type) *column {
		t = withoutNull(t)
		if t != nil && columns[t] == nil {
			columns[t] = &column{t: t}
			pending = append(pending, columns[t])
		}
		return columns[t]
	}
	first := columnOf(root)
	for i := 0; i < len(pending); i++ {
		c := pending[i]
		c.elem = columnOf(c.t.Elem)
		if len(c.t.Fields) > 0 {
			c.fields = make(map[string]*column, len(c.t.Fields))
		}
		for _, f := range c.t.Fields {
			c.fields[f.Name] = columnOf(f.Type)
		}
	}
	return first
}
