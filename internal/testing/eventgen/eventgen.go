// Package eventgen turns the demo's orders into a topic with many event types, for benchmarks.
package eventgen

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"contractgateway/internal/server/demo/orders"
)

// Names holds the event types. Each has all the fields of an order.
var Names = strings.Fields("placed paid packed shipped delivered cancelled refunded returned amended held released split merged invoiced archived")

// Contracts returns the text of two contracts for Records: one with an enum in place of event types, and one with them.
// last puts the field `type` after the other fields, and not before them.
func Contracts(last bool) (plain, byEvent string) {
	head, rest, _ := strings.Cut(orders.Contract, "fields:\n")
	fields, tail, _ := strings.Cut(rest, "freshness:")
	if last {
		fields += "  type: string\n"
	} else {
		fields = "  type: string\n" + fields
	}
	enum := "  type: {type: string, enum: [" + strings.Join(Names, ", ") + "]}\n"
	plain = head + "fields:\n" + strings.Replace(fields, "  type: string\n", enum, 1) + "freshness:" + tail
	byEvent = head + "event_type: {field: type}\nevents:\n"
	for _, name := range Names {
		byEvent += fmt.Sprintf("  %s:\n    fields:\n    %s\n", name, strings.ReplaceAll(fields, "\n", "\n    "))
	}
	return plain, byEvent + "freshness:" + tail
}

// Records returns orders as JSON, each with a random one of Names in the field `type`.
func Records(count int, last bool) [][]byte {
	generator, random := orders.New(1, 0), rand.New(rand.NewPCG(1, 1))
	records := make([][]byte, count)
	for i := range records {
		order, _ := generator.Next()
		order = bytes.TrimSpace(order)
		member := `"type":"` + Names[random.IntN(len(Names))] + `"`
		if last {
			records[i] = slices.Concat(order[:len(order)-1], []byte(","+member+"}"))
		} else {
			records[i] = slices.Concat([]byte("{"+member+","), order[1:])
		}
	}
	return records
}
