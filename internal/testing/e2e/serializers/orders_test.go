//go:build e2e

package serializers

import (
	"fmt"
	"path/filepath"
)

// An order has the same fields in every format. Only the second schemas have a currency.
type order struct {
	ID       int    `json:"id"`
	Amount   int    `json:"amount"`
	Status   int    `json:"status"`
	Cart     string `json:"cart"`
	Payment  string `json:"payment"`
	Currency string `json:"currency,omitempty"`
}

// A sentOrder is an order, and the facts about it that the gateway must work out.
type sentOrder struct {
	order
	// version is the contract version to which the order's schema belongs: 1 or 2.
	version int
	bad     bool
	// inHeader says that the schema is named in a header, and not before the payload.
	inHeader bool
}

// newOrder returns an order for a version's schema. A good order has values that only its own version allows, and a
// bad order has values that only the other version allows. So the wrong version always gives the wrong verdict.
func newOrder(id, version int, bad bool) sentOrder {
	uuid := fmt.Sprintf("00000000-0000-4000-8000-%012d", id)
	o := order{ID: id, Amount: 1 + id%999, Status: 1, Cart: uuid, Payment: "none"}
	if (version == 2) != bad {
		o = order{ID: id, Amount: 1000 + id, Status: 2, Cart: "none", Payment: uuid}
	}
	if version == 2 {
		o.Currency = "EUR"
	}
	return sentOrder{order: o, version: version, bad: bad}
}

// A subject is a topic with two schemas and two contract versions.
type subject struct {
	name string
	// extension ends the names of the schema files in testdata.
	extension string
	// contracts holds the keys that describe the record, for each version.
	contracts [2]string
	// code and fields give the violation of a bad order, with a field for each version.
	code   string
	fields [2]string
}

// In these subjects each schema is a version's own. The first schema also fits the second version, so the gateway
// chooses correctly only if it recognises the registered schema as the contract's.
var ownSchemas = []subject{
	{
		name: "avro", extension: ".avsc", code: "wrong_type", fields: [2]string{"cart", "payment"},
		contracts: [2]string{"format: avro\nschema: orders-1.avsc", "format: avro\nschema: orders-2.avsc"},
	},
	{
		name: "protobuf", extension: ".proto", code: "constraint", fields: [2]string{"status", "status"},
		contracts: [2]string{
			"format: protobuf\nschema: orders-1.proto\nmessage: shop.Order",
			"format: protobuf\nschema: orders-2.proto\nmessage: shop.Order",
		},
	},
	{
		name: "json", extension: ".schema.json", code: "constraint", fields: [2]string{"amount", "amount"},
		contracts: [2]string{"schema: orders-1.schema.json", "schema: orders-2.schema.json"},
	},
}

// These contracts have no schema, so each schema belongs to the highest version that it fits. The first schema does
// not fit the second version, because it has no currency.
var avroFields = subject{
	name: "avro-fields", extension: ".avsc", code: "constraint", fields: [2]string{"amount", "amount"},
	contracts: [2]string{
		"format: avro\nfields: {id: int64, amount: {type: int32, max: 999}, status: int32, cart: string, payment: string}",
		"format: avro\nfields: {id: int64, amount: {type: int32, min: 1000}, status: int32, cart: string, payment: string, currency: string}",
	},
}

func (s subject) schemaFile(version int) string {
	return filepath.Join("testdata", fmt.Sprintf("orders-%d%s", version, s.extension))
}
