package validate

import (
	"contractgateway/internal/format/avro"
	"contractgateway/internal/format/schema"
)

// avroPlan is the walker of an Avro schema.
type avroPlan struct {
	root *avroStep
	// bare says that a payload is one bytes value without its length.
	bare bool
	// framed says that a payload came after a schema id.
	framed bool
}

// avroStep reads one type of the writer schema at one node of the contract. For a union,
// a record, an array or a map, only the node and the writer of its scalarCheck are set.
type avroStep struct {
	kind    schema.Kind
	logical schema.Logical
	scalarCheck
	// fields are a record's. counted holds the presentCounter of each of them
	// that has one, and missing holds the required fields that the record lacks.
	fields  []avroField
	counted []int32
	missing []*node
	// branches are a union's.
	branches []*avroStep
	// element reads an array's items, or a map's values under undeclared keys.
	element *avroStep
	// declared reads a map's values under the keys in node.fields, and repeated reads those under a repeat of such a key.
	declared []*avroStep
	repeated *avroStep
	// refused is set if the node does not allow this container, and reads it without any rule.
	refused *avroStep
}

type avroField struct {
	step *avroStep
	// name is nil if the contract declares the field.
	name []byte
	// mark tells an undeclared field from its siblings in Result.Shape.
	mark uint64
	// isText says that the field is a declared string.
	isText bool
}

// avroCompiler makes one step for each pair of node and type. Everything that the
// contract does not describe has the node anyValue, so recursive types end in a cycle.
type avroCompiler struct {
	steps map[avroPair]*avroStep
	size  int
}

type avroPair struct {
	node   *node
	writer *schema.Type
}

func compileAvro(root *node, writer *schema.Schema, framed bool) walker {
	c := avroCompiler{steps: map[avroPair]*avroStep{}}
	step := c.step(root, writer.Root)
	if c.size > maxPlanSize {
		return oversizedPlan{}
	}
	return &avroPlan{root: step, framed: framed, bare: framed && avro.BareUnderConfluent(writer)}
}

// step returns nil once the plan is too large. A nil node stands for anyValue.
func (c *avroCompiler) step(n *node, t *schema.Type) *avroStep {
	if n == nil {
		n = anyValue
	}
	c.size++
	s := c.steps[avroPair{n, t}]
	if s != nil || c.size > maxPlanSize {
		return s
	}
	s = &avroStep{kind: t.Kind, logical: t.Logical, scalarCheck: scalarCheck{node: n, writer: t}}
	c.steps[avroPair{n, t}] = s
	switch {
	case t.Kind == schema.Union:
		for _, branch := range t.Branches {
			s.branches = append(s.branches, c.step(n, branch))
		}
	case t.Kind == schema.Array && n.allowed&kindArray == 0,
		(t.Kind == schema.Record || t.Kind == schema.Map) && n.allowed&kindObject == 0:
		s.refused = c.step(anyValue, t)
	case t.Kind == schema.Array:
		s.element = c.step(n.items, t.Elem)
	case t.Kind == schema.Map:
		s.element, s.repeated = c.step(n.values, t.Elem), c.step(anyValue, t.Elem)
		for i := range n.fields {
			s.declared = append(s.declared, c.step(&n.fields[i], t.Elem))
		}
	case t.Kind == schema.Record:
		c.record(s)
	default:
		s.scalarCheck = newScalarCheck(n, t)
		c.size += len(s.passes)
	}
	return s
}

func (c *avroCompiler) record(s *avroStep) {
	n := s.node
	c.size += len(n.fields)
	written := make([]bool, len(n.fields))
	for _, field := range s.writer.Fields {
		c.size += len(field.Name) / 64
		if c.size > maxPlanSize {
			return
		}
		name := []byte(field.Name)
		index := n.names.find(name)
		if index < 0 {
			s.fields = append(s.fields, avroField{step: c.step(n.values, field.Type), name: name, mark: hashPath(field.Name) ^ n.pathHash | 1})
			continue
		}
		declared := &n.fields[index]
		written[index] = true
		s.fields = append(s.fields, avroField{step: c.step(declared, field.Type), isText: field.Type.Kind == schema.String})
		if declared.presentCounter != 0 {
			s.counted = append(s.counted, declared.presentCounter)
		}
	}
	for i := range n.fields {
		if !written[i] && !n.fields[i].field.Optional {
			s.missing = append(s.missing, &n.fields[i])
		}
	}
}
