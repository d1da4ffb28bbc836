//go:build unix

package validate_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	oracle "github.com/twmb/avro"

	"contractgateway/internal/format/schema"
	"contractgateway/internal/testing/eventgen"
	"contractgateway/validate"
)

// typedOrders returns orders of many event types in a format, with their writer schema unless the format is JSON.
func typedOrders(b *testing.B, format schema.Format, last bool) (*schema.Schema, [][]byte) {
	records := eventgen.Records(5000, last)
	switch format {
	case schema.Avro:
		const field = `{"name":"type","type":"string"}`
		text := strings.Replace(ordersAvro, `"fields":[`, `"fields":[`+field+",", 1)
		if last {
			text = strings.TrimSuffix(ordersAvro, "]}") + "," + field + "]}"
		}
		encoder := oracle.MustParse(text)
		for i, record := range records {
			var order map[string]any
			unmarshalOrFail(b, record, &order)
			order["ts"] = time.Unix(1_700_000_000, 0)
			encoded, err := encoder.Encode(order)
			if err != nil {
				b.Fatal(err)
			}
			records[i] = encoded
		}
		return parseAvro(b, text), packed(records)
	case schema.Protobuf:
		writer := parseProto(b, strings.Replace(ordersProto, "message Order {", "message Order { string type = 20;", 1))
		inOrder := *writer.Root
		if last {
			inOrder.Fields = slices.Concat(inOrder.Fields[1:], inOrder.Fields[:1])
		}
		for i, record := range records {
			records[i] = encodeProto(b, &inOrder, record)
		}
		return writer, packed(records)
	}
	return nil, packed(records)
}

// BenchmarkEvents checks orders of 15 interleaved event types. x-plain is the median
// ratio of its CPU time to that of the same records under a contract without event types.
func BenchmarkEvents(b *testing.B) {
	for _, format := range []schema.Format{schema.JSON, schema.Avro, schema.Protobuf} {
		for i, place := range []string{"first", "last"} {
			b.Run(string(format)+"/"+place, func(b *testing.B) {
				writer, records := typedOrders(b, format, i == 1)
				var r validate.Result
				checkOf := func(document string) func([]byte) bool {
					v := compileDocument(b, document, "")
					check := v.Validate
					if writer != nil {
						check = v.Plan(writer, true).Validate
					}
					return func(record []byte) bool { return check(record, &r) }
				}
				plainText, eventsText := eventgen.Contracts(i == 1)
				plain, events := checkOf(plainText), checkOf(eventsText)
				ratios := make([]float64, 15)
				for i := range ratios {
					ratios[i] = float64(cpuTime(b, 4, records, events)) / float64(cpuTime(b, 4, records, plain))
				}
				slices.Sort(ratios)
				b.ReportAllocs()
				for i := 0; b.Loop(); i++ {
					events(records[i%len(records)])
				}
				b.ReportMetric(ratios[len(ratios)/2], "x-plain")
			})
		}
	}
}
