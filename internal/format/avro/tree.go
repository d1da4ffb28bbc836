package avro

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/twmb/avro"

	"contractgateway/internal/format/schema"
)

var kinds = map[string]schema.Kind{
	"null": schema.Null, "boolean": schema.Boolean, "int": schema.Int32, "long": schema.Int64,
	"float": schema.Float, "double": schema.Double, "string": schema.String, "bytes": schema.Bytes,
	"fixed": schema.Fixed, "enum": schema.Enum, "record": schema.Record, "error": schema.Record,
	"array": schema.Array, "map": schema.Map, "union": schema.Union,
}

var ticksPerSecond = map[string]int64{"timestamp-millis": 1e3, "timestamp-micros": 1e6, "timestamp-nanos": 1e9}

// builder turns the parser's nodes, which refer to each other by name, into types.
type builder struct {
	definitions map[string]*avro.SchemaNode
	named       map[string]*schema.Type
	all         []*schema.Type
}

func buildTree(root *avro.SchemaNode, references []*avro.SchemaNode) (*schema.Type, error) {
	b := builder{definitions: map[string]*avro.SchemaNode{}, named: map[string]*schema.Type{}}
	for pending := append(slices.Clip(references), root); len(pending) > 0; pending = pending[1:] {
		node := pending[0]
		if node.Name != "" {
			b.definitions[fullName(node.Namespace, node.Name)] = node
		}
		pending = append(pending, children(node)...)
	}
	tree, err := b.build(root, "", 0)
	if err != nil {
		return nil, err
	}
	return tree, checkFinite(b.all)
}

func children(node *avro.SchemaNode) (nodes []*avro.SchemaNode) {
	for i := range node.Fields {
		nodes = append(nodes, &node.Fields[i].Type)
	}
	for i := range node.Branches {
		nodes = append(nodes, &node.Branches[i])
	}
	for _, inner := range []*avro.SchemaNode{node.Items, node.Values} {
		if inner != nil {
			nodes = append(nodes, inner)
		}
	}
	return nodes
}

func fullName(namespace, name string) string {
	if namespace == "" || strings.Contains(name, ".") {
		return strings.TrimPrefix(name, ".")
	}
	return namespace + "." + name
}

// resolve returns the definition that a node names, or the node itself if it is not a name.
func (b *builder) resolve(node *avro.SchemaNode, namespace string) *avro.SchemaNode {
	_, builtIn := kinds[node.Type]
	if builtIn && (node.Type != "union" || node.Branches != nil || b.definitions[fullName(namespace, "union")] == nil) {
		return node
	}
	return cmp.Or(b.definitions[fullName(namespace, node.Type)], b.definitions[node.Type])
}

func (b *builder) build(use *avro.SchemaNode, namespace string, depth int) (*schema.Type, error) {
	node := b.resolve(use, namespace)
	if node == nil {
		return nil, fmt.Errorf("the type %q cannot be resolved; define it before it is used, or add it as a reference", use.Type)
	}
	t := &schema.Type{Kind: kinds[node.Type], Doc: node.Doc, Size: node.Size}
	t.ConnectName, _ = node.Props[connectNameKey].(string)
	if node.Name != "" {
		t.Name = fullName(node.Namespace, node.Name)
		if known := b.named[t.Name]; known != nil {
			return known, nil
		}
		b.named[t.Name] = t
		namespace = t.Name[:max(0, strings.LastIndexByte(t.Name, '.'))]
	}
	if depth > maxNesting {
		return nil, errTooDeep
	}
	b.all = append(b.all, t)
	setLogical(t, node)
	if t.Scale > schema.MaxScale {
		return nil, fmt.Errorf("a decimal has the scale %d, and the limit is %d; lower it", t.Scale, schema.MaxScale)
	}
	for i, symbol := range node.Symbols {
		t.Symbols = append(t.Symbols, schema.Symbol{Name: symbol, Number: int32(i)})
	}
	if t.Kind == schema.Map {
		t.Key = &schema.Type{Kind: schema.String}
	}
	for i, child := range children(node) {
		inner, err := b.build(child, namespace, depth+1)
		if err != nil {
			return nil, err
		}
		switch t.Kind {
		case schema.Record:
			field := &node.Fields[i]
			hasDefault := field.Props[defaultKey] != nil
			t.Fields = append(t.Fields, &schema.Field{Name: field.Name, Doc: field.Doc, Aliases: field.Aliases, HasDefault: hasDefault, Type: inner})
		case schema.Union:
			t.Branches = append(t.Branches, inner)
		default:
			t.Elem = inner
		}
	}
	return t, nil
}

// setLogical leaves a type plain if its logical type is unknown or invalid, or is a time of day or a duration.
func setLogical(t *schema.Type, node *avro.SchemaNode) {
	name, _ := node.Props[logicalKey].(string)
	instant, local := strings.CutPrefix(name, "local-")
	switch {
	case name == "decimal" && (t.Kind == schema.Bytes || t.Kind == schema.Fixed):
		setDecimal(t, node)
	case name == "big-decimal" && t.Kind == schema.Bytes:
		t.Logical = schema.BigDecimal
	case name == "uuid" && (t.Kind == schema.String || t.Kind == schema.Fixed && t.Size == 16):
		t.Logical = schema.UUID
	case name == "date" && t.Kind == schema.Int32:
		t.Logical = schema.Date
	case ticksPerSecond[instant] != 0 && t.Kind == schema.Int64:
		t.Logical, t.Unit = schema.Timestamp, ticksPerSecond[instant]
		if local {
			t.Logical = schema.LocalTimestamp
		}
	}
}

func setDecimal(t *schema.Type, node *avro.SchemaNode) {
	precision, _ := node.Props["precision"].(int64)
	scale, whole := node.Props["scale"].(int64)
	most := int64(math.MaxInt32)
	if t.Kind == schema.Fixed {
		most = min(most, int64(math.Log10(2)*(8*float64(t.Size)-1)))
	}
	if precision >= 1 && precision <= most && scale >= 0 && scale <= precision && (whole || node.Props["scale"] == nil) {
		t.Logical, t.Precision, t.Scale = schema.Decimal, int(precision), int(scale)
	}
}

// checkFinite refuses a record that no value can end. A record can end if all of its
// fields can, a union if one of its branches can, and every other type always can.
func checkFinite(all []*schema.Type) error {
	waiting := map[*schema.Type]int{}
	users := map[*schema.Type][]*schema.Type{}
	var finite []*schema.Type
	for _, t := range all {
		for _, field := range t.Fields {
			users[field.Type] = append(users[field.Type], t)
		}
		for _, branch := range t.Branches {
			users[branch] = append(users[branch], t)
		}
		waiting[t] = len(t.Fields) + min(1, len(t.Branches))
		if waiting[t] == 0 {
			finite = append(finite, t)
		}
	}
	for ; len(finite) > 0; finite = finite[1:] {
		for _, user := range users[finite[0]] {
			waiting[user]--
			if waiting[user] == 0 {
				finite = append(finite, user)
			}
		}
	}
	for _, t := range slices.Backward(all) {
		if t.Kind == schema.Record && waiting[t] > 0 {
			return fmt.Errorf("no value of the record %q can end, because a record must contain itself; put the recursive field in a union with null", t.Name)
		}
	}
	return nil
}
