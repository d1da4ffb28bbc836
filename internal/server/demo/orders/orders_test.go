package orders_test

import (
	"bytes"
	"encoding/json"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v5"

	"contractgateway/internal/server/demo/orders"
)

func TestOnlyBadOrdersBreakTheSchema(t *testing.T) {
	const count = 2000
	schema := jsonschema.MustCompileString("orders.schema.json", orders.Schema)
	generator := orders.New(1, 0.1)
	var size, badCount int
	for i := range count {
		record, bad := generator.Next()
		var order map[string]any
		if err := json.Unmarshal(record, &order); err != nil {
			t.Fatalf("%s: %v", record, err)
		}
		if got := order["order_id"]; got != float64(orders.FirstID+i) {
			t.Fatalf("order %d has order_id %v", i, got)
		}
		if err := schema.Validate(order); (err != nil) != bad {
			t.Fatalf("%s: bad is %t, but the schema says: %v", record, bad, err)
		}
		if bad {
			badCount++
			order["total"] = 1.0
			if err := schema.Validate(order); err != nil {
				t.Fatalf("%s has more wrong than its total: %v", record, err)
			}
		}
		size += len(record)
	}
	if badCount < 150 || badCount > 250 {
		t.Errorf("%d of %d orders are bad, want about a tenth", badCount, count)
	}
	if mean := size / count; mean < 410 || mean > 430 {
		t.Errorf("an order has %d bytes on average, want about 420", mean)
	}
}

func TestTheSeedDecidesTheOrders(t *testing.T) {
	first, _ := orders.New(1, 0).Next()
	again, _ := orders.New(1, 0).Next()
	other, _ := orders.New(2, 0).Next()
	if !bytes.Equal(first, again) || bytes.Equal(first, other) {
		t.Errorf("seeds 1, 1 and 2 gave:\n%s\n%s\n%s", first, again, other)
	}
}
