package main

import (
	"encoding/json"
	"errors"
	"slices"

	"contractgateway/contract"
	"contractgateway/internal/format/confluent"
	"contractgateway/internal/format/jsonscan"
	"contractgateway/internal/gate"
	"contractgateway/validate"
)

const kcatFormat = `give one JSON object for each record, as "kcat -C -J" and "gateway sample --kcat" write them`

// kcatRecord is one line of `kcat -J`. A key, a payload or a header's value is a string, null, or else JSON in place.
type kcatRecord struct {
	Key     json.RawMessage `json:"key"`
	Payload json.RawMessage `json:"payload"`
	// Headers is a list in which names and values alternate, or an object.
	Headers json.RawMessage `json:"headers"`
}

// parseKcat reads a whole record. Its errors quote nothing from the line.
func parseKcat(line []byte) (validate.Record, error) {
	var written kcatRecord
	if json.Unmarshal(line, &written) != nil || written.Payload == nil {
		return validate.Record{}, errors.New("it is not a JSON object with a payload")
	}
	record := validate.Record{Key: kcatBytes(written.Key), Value: kcatBytes(written.Payload)}
	var list []json.RawMessage
	var object map[string]json.RawMessage
	switch {
	case written.Headers == nil:
	case json.Unmarshal(written.Headers, &list) == nil && len(list)%2 == 0:
		for pair := range slices.Chunk(list, 2) {
			record.Headers = append(record.Headers, validate.Header{Key: kcatBytes(pair[0]), Value: kcatBytes(pair[1])})
		}
	case json.Unmarshal(written.Headers, &object) == nil:
		for name, value := range object {
			record.Headers = append(record.Headers, validate.Header{Key: []byte(name), Value: kcatBytes(value)})
		}
	default:
		return validate.Record{}, errors.New("its headers are neither an object nor a list of names and values")
	}
	return record, nil
}

// kcatBytes keeps the bytes of a string that are not UTF-8, which encoding/json would replace.
func kcatBytes(value json.RawMessage) []byte {
	switch {
	case value == nil || string(value) == "null":
		return nil
	case value[0] == '"':
		return jsonscan.Unescape([]byte{}, value[1:len(value)-1])
	}
	return value
}

// checkKcat checks one line of `kcat -J`, and leaves the outcome in c.result.
func (c *recordChecker) checkKcat(line []byte) (valid bool, _ error) {
	record, err := parseKcat(line)
	if err != nil {
		return false, err
	}
	if record.Value == nil && c.contract.Policy.Tombstones == contract.TombstonesForbid {
		c.result.Fail(gate.ForbiddenTombstone())
		return false, nil
	}
	payload := confluent.Payload(record.Value)
	_, hasID := validate.LastHeader(record.Headers, confluent.SchemaHeader)
	encoding := validate.Encoding{Registered: hasID || len(payload) < len(record.Value)}
	record.Value = payload
	return c.validator.ValidateEncoded(&record, encoding, &c.result), nil
}
