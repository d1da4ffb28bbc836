package profile

import (
	"slices"

	"contractgateway/contract"
	"contractgateway/internal/base/fieldpath"
)

// Counts holds the number of values of each kind. Each value counts once, under the narrowest kind that fits it.
type Counts struct {
	Null    int64 `json:"null,omitzero"`
	Boolean int64 `json:"boolean,omitzero"`
	Int32   int64 `json:"int32,omitzero"`
	Int64   int64 `json:"int64,omitzero"`
	// Integer counts the integers that do not fit an int64.
	Integer int64 `json:"integer,omitzero"`
	// Number counts the numbers that are written with a fraction or an exponent, such as 3.0.
	Number int64 `json:"number,omitzero"`
	UUID   int64 `json:"uuid,omitzero"`
	Date   int64 `json:"date,omitzero"`
	// Timestamp counts timestamp strings with a UTC offset, and Local counts those without one.
	Timestamp int64 `json:"timestamp,omitzero"`
	Local     int64 `json:"local,omitzero"`
	// ISO8601 counts timestamp strings with an offset that RFC 3339 does not allow, such as +0200.
	ISO8601 int64 `json:"iso8601,omitzero"`
	String  int64 `json:"string,omitzero"`
	Object  int64 `json:"object,omitzero"`
	Array   int64 `json:"array,omitzero"`
	// Unavailable counts Debezium's placeholders, each of which stands for a value of an unknown kind.
	Unavailable int64 `json:"unavailable,omitzero"`
}

// Numeric counts the numbers of every kind.
func (c *Counts) Numeric() int64 { return c.Int32 + c.Int64 + c.Integer + c.Number }

// Textual counts the strings of every kind.
func (c *Counts) Textual() int64 {
	return c.UUID + c.Date + c.Timestamp + c.Local + c.ISO8601 + c.String
}

// Present counts the values other than null.
func (c *Counts) Present() int64 {
	return c.Boolean + c.Numeric() + c.Textual() + c.Object + c.Array + c.Unavailable
}

// Written counts all values, including explicit nulls.
func (c *Counts) Written() int64 { return c.Present() + c.Null }

// Misfits counts the values that certainly have none of the types of f.
func (c *Counts) Misfits(f *contract.Field) (misfits int64) {
	const wide = contract.TypeInteger | contract.TypeNumber | contract.TypeDecimal
	for _, kind := range []struct {
		count int64
		fits  contract.Types
	}{
		{c.Boolean, contract.TypeBoolean},
		{c.Int32, wide | contract.TypeInt64 | contract.TypeInt32 | contract.TypeTimestamp},
		{c.Int64, wide | contract.TypeInt64 | contract.TypeTimestamp},
		{c.Integer, wide | contract.TypeTimestamp},
		{c.Number, wide | contract.TypeInt64 | contract.TypeInt32 | contract.TypeTimestamp}, // 3.0 is an integer.
		{c.UUID, contract.TypeString | contract.TypeUUID},
		{c.Date, contract.TypeString | contract.TypeDate},
		{c.Timestamp + c.Local + c.ISO8601, contract.TypeString | contract.TypeTimestamp},
		{c.String, contract.TypeString | contract.TypeDecimal | contract.TypeBytes},
		{c.Object, contract.TypeObject | contract.TypeMap},
		{c.Array, contract.TypeArray},
	} {
		if f.Types&(kind.fits|contract.TypeAny) == 0 {
			misfits += kind.count
		}
	}
	return misfits
}

func (c *Counts) merge(o *Counts) {
	*c = Counts{
		c.Null + o.Null, c.Boolean + o.Boolean, c.Int32 + o.Int32, c.Int64 + o.Int64, c.Integer + o.Integer, c.Number + o.Number,
		c.UUID + o.UUID, c.Date + o.Date, c.Timestamp + o.Timestamp, c.Local + o.Local, c.ISO8601 + o.ISO8601, c.String + o.String,
		c.Object + o.Object, c.Array + o.Array, c.Unavailable + o.Unavailable,
	}
}

// Node describes the values at one path.
type Node struct {
	// Name is the field's key. It is empty for the root, for an array's items and for a map's values.
	Name   string `json:"name,omitzero"`
	Counts Counts `json:"counts"`

	// Column is nil unless the values are in a row whose types a schema gives, and the topic has no contract.
	Column *Column `json:"column,omitzero"`

	Numbers *Histogram `json:"numbers,omitzero"`
	// Times describes timestamp strings, and numbers that could be Unix times.
	Times *Times `json:"times,omitzero"`
	// Tokens counts each distinct string, as long as the strings are few and look like enum values. Otherwise Tokens is
	// empty and Varied is set.
	Tokens []Token `json:"tokens,omitzero"`
	Varied bool    `json:"varied,omitzero"`

	// Fields describes the keys of objects, in the order in which they were first seen.
	Fields []*Node `json:"fields,omitzero"`
	// Reordered counts the objects whose keys were in a different order from Fields.
	Reordered int64 `json:"reordered,omitzero"`
	// Churn says which keys are data, and Values describes the values under those keys.
	Churn  Churn `json:"churn,omitzero"`
	Values *Node `json:"values,omitzero"`
	Items  *Node `json:"items,omitzero"`
	// Deep is true if a limit on depth or size stopped the profiling of the objects and arrays at this path.
	Deep bool `json:"deep,omitzero"`
}

// Token is a short string value, with the number of times that it occurred.
type Token struct {
	Text  string `json:"text"`
	Count int64  `json:"count"`
}

// Field returns the field with the given name, or nil.
func (n *Node) Field(name string) *Node {
	if at := n.index(name); at >= 0 {
		return n.Fields[at]
	}
	return nil
}

// Lookup returns the field at a path of keys, or nil.
func (n *Node) Lookup(path string) *Node {
	keys := keysOf(path)
	if keys == nil {
		return nil
	}
	for _, key := range keys {
		if n != nil {
			n = n.Field(key)
		}
	}
	return n
}

func (n *Node) index(name string) int {
	return slices.IndexFunc(n.Fields, func(f *Node) bool { return f.Name == name })
}

// Chances returns how often n could have had a value. For a field, that is how often its parent was an object. The
// root's parent is nil.
func (n *Node) Chances(parent *Node) int64 {
	if parent == nil || n == parent.Items || n == parent.Values {
		return n.Counts.Written()
	}
	return parent.Counts.Object
}

// Nulls returns how often n was null or absent, out of its Chances.
func (n *Node) Nulls(parent *Node) int64 { return n.Chances(parent) - n.Counts.Present() }

// Walk calls visit for n, with an empty path and a nil parent, and then for every node below n.
func (n *Node) Walk(visit func(path string, n, parent *Node)) { n.walk("", nil, visit) }

func (n *Node) walk(path string, parent *Node, visit func(string, *Node, *Node)) {
	visit(path, n, parent)
	for _, f := range n.Fields {
		f.walk(fieldpath.Key(path, f.Name), n, visit)
	}
	if n.Items != nil {
		n.Items.walk(fieldpath.Items(path), n, visit)
	}
	if n.Values != nil {
		n.Values.walk(fieldpath.Values(path), n, visit)
	}
}

// each calls visit for n, and then for every node below n. Unlike in Walk, n may be nil.
func (n *Node) each(visit func(*Node)) {
	if n == nil {
		return
	}
	visit(n)
	for _, f := range n.Fields {
		f.each(visit)
	}
	n.Items.each(visit)
	n.Values.each(visit)
}

func (n *Node) merge(o *Node) {
	n.mergeMembers(o)
	n.Counts.merge(&o.Counts)
	n.Deep = n.Deep || o.Deep
	if o.Column != nil {
		n.addColumn(*o.Column)
	}
	if o.Numbers != nil {
		ensure(&n.Numbers).merge(o.Numbers)
	}
	if o.Times != nil {
		ensure(&n.Times).merge(o.Times)
	}
	if o.Varied {
		n.Tokens, n.Varied = nil, true
	}
	for _, token := range o.Tokens {
		n.addToken([]byte(token.Text), token.Count)
	}
	if o.Items != nil {
		ensure(&n.Items).merge(o.Items)
	}
}

// mergeMembers merges the fields and map values of o into n. A key stays a field only if neither node treated it as
// data, because the field would otherwise be missing some of its values.
func (n *Node) mergeMembers(o *Node) {
	n.fold(func(f *Node) bool { return o.Folds(f.Name) })
	next, reordered := 0, o.Reordered
	for _, theirs := range o.Fields {
		at := next
		if at >= len(n.Fields) || n.Fields[at].Name != theirs.Name {
			at = n.index(theirs.Name)
		}
		switch {
		case at < 0 && n.Churn.covers([]byte(theirs.Name)):
			ensure(&n.Values).merge(theirs)
			continue
		case at < 0:
			at = next
			n.Fields = slices.Insert(n.Fields, at, &Node{Name: theirs.Name})
		case at < next:
			reordered = o.Counts.Object
		}
		n.Fields[at].merge(theirs)
		next = at + 1
	}
	n.Reordered += reordered
	n.Churn = max(n.Churn, o.Churn)
	if o.Values != nil {
		ensure(&n.Values).merge(o.Values)
	}
}

func ensure[T any](p **T) *T {
	if *p == nil {
		*p = new(T)
	}
	return *p
}

// A node keeps at most maxTokens tokens, of at most maxTokenSize bytes each.
const maxTokens, maxTokenSize = 32, 32

func (n *Node) addToken(text []byte, count int64) {
	if n.Varied {
		return
	}
	for i := range n.Tokens {
		if n.Tokens[i].Text == string(text) {
			n.Tokens[i].Count += count
			return
		}
	}
	if len(n.Tokens) == maxTokens || !isToken(text) {
		n.Tokens, n.Varied = nil, true
		return
	}
	n.Tokens = append(n.Tokens, Token{string(text), count})
}

// isToken reports whether text looks like an enum value, rather than a sentence, address, URL or long number.
func isToken(text []byte) bool {
	const mostDigits = 4
	digits := 0
	for _, c := range text {
		switch {
		case isDigit(c):
			digits++
		case c|0x20 >= 'a' && c|0x20 <= 'z', c == '_', c == '-', c == '.', c == '/':
		default:
			return false
		}
	}
	return len(text) <= maxTokenSize && digits <= mostDigits
}

func isDigit(c byte) bool { return c-'0' <= 9 }
