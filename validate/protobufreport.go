package validate

import (
	"bytes"
	"encoding/json"
	"errors"
	"math"

	"contractgateway/contract"
	"contractgateway/internal/format/protobuf"
	"contractgateway/internal/format/schema"
)

const protoTooWide = "an integer does not fit in 32 bits"

// malformed makes the record's only violation that it cannot be read, and returns false.
func (w *protoWalk) malformed(n *node, at int32, cause string) bool {
	w.r.malformedBinary(n, schema.Protobuf, int(at), cause+"; "+w.remedy())
	return false
}

// refuse makes an error of the protobuf package the record's only violation, and returns false.
func (w *protoWalk) refuse(n *node, err error) bool {
	fault := &schema.Error{Cause: err.Error()}
	errors.As(err, &fault)
	if fault.Cause == protobuf.TooDeep {
		w.r.tooDeepBinary(n, fault.Offset)
		return false
	}
	return w.malformed(n, int32(fault.Offset), fault.Cause)
}

// remedy names the likeliest reason why the payload was not written with the plan's schema.
func (w *protoWalk) remedy() string {
	text := bytes.TrimSpace(w.payload)
	switch {
	case len(text) > 0 && (text[0] == '{' || text[0] == '[') && json.Valid(text):
		return "the payload is JSON, so send it with a Protobuf serializer"
	case w.plan.framed:
		return "check that the producer uses Confluent's Protobuf serializer, which writes message indexes after the schema id, and not Avro"
	case len(w.payload) > 0 && w.payload[0] <= 1:
		return unwantedFraming
	}
	return "check that the producer writes " + w.plan.root.Name + " as Protobuf, and not as Avro"
}

// wrongWire reports a field of the object n that has a wire type which its schema does not allow.
func (w *protoWalk) wrongWire(f *protoField, n *node) {
	if w.r.full() {
		return
	}
	at := w.r.declared(n)
	index := n.names.find(f.name)
	switch {
	case index >= 0:
		at = &n.fields[index]
	case n != anyValue:
		at = undeclaredNode(n, f.name)
	}
	w.r.report(CodeWrongType, at, "the wire type that its schema gives", "another wire type",
		"has a wire type that its schema does not allow; "+w.remedy())
}

// unknownInWellKnown handles unknown fields in a message that stands for the value at n. Consumers
// skip them and read the value, so they matter only inside an object that forbids undeclared keys.
func (w *protoWalk) unknownInWellKnown(t *protoType, n *node) {
	if n == anyValue || n.field.Types&contract.TypeAny != 0 || w.r.full() {
		return
	}
	for object := n; object != nil; object = object.parent {
		if object.undeclared == forbidKeys {
			w.r.report(CodeUnknownField, n, "only the fields of "+t.Name, "another field number", "holds a field number that "+t.Name+" does not have")
			return
		}
	}
}

// spend counts JSON that takes no bytes on the wire, such as the names of omitted fields, and so bounds the walk's
// time. If the record might be too large as JSON, the renderer decides, so that both refuse the same records.
func (w *protoWalk) spend(n *node, size int) bool {
	w.budget -= size
	return w.budget >= 0 || w.fitsAsJSON(n)
}

func (w *protoWalk) fitsAsJSON(n *node) bool {
	_, err := protobuf.AppendJSON(nil, w.plan.writer, w.payload)
	w.budget = math.MaxInt
	return err == nil || w.refuse(n, err)
}

// checkContainerEnum compares a list, a map or a message with n's enum.
func (w *protoWalk) checkContainerEnum(t *protoType, n *node, chain int32, found string) bool {
	if len(n.enum.others) == 0 {
		w.r.notInEnum(n, found)
		return true
	}
	var occurrences []protobuf.Occurrence
	for ; chain != 0; chain = w.items[chain].next {
		item := w.items[chain]
		occurrences = append(occurrences, protobuf.Occurrence{Start: int(item.start), End: int(item.end), Wire: item.wire})
	}
	rendered, err := protobuf.AppendValueJSON(w.r.output[:0], &t.Type, w.payload, occurrences)
	if err != nil {
		return w.refuse(n, err)
	}
	w.r.output = rendered
	if !w.r.inEnum(n.enum, rendered, 0) {
		w.r.notInEnum(n, found)
	}
	return true
}
