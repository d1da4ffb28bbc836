package contract_test

import (
	"fmt"
	"log"

	"contractgateway/contract"
)

func Example() {
	c, _, err := contract.Parse("orders.yaml", []byte(`
topic: orders
version: 1
owner: payments
fields:
  order_id: uuid
  email: {type: string, max_null: 2%}
  items: {type: array, items: {type: object, fields: {sku: string}}}
freshness: {every: 1h}
`))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(c.Topic, c.Version, "is owned by", c.Owner, "and due every", c.Freshness.Every)
	c.Root.Walk(func(path string, f *contract.Field) {
		if path != "" {
			fmt.Printf("%s: %s\n", path, f.Types)
		}
	})
	// Output:
	// orders 1 is owned by payments and due every 1h0m0s
	// order_id: uuid
	// email: string
	// items: array
	// items[]: object
	// items[].sku: string
}

func ExampleParse_mistake() {
	_, _, err := contract.Parse("orders.yaml", []byte("topic: orders\nversion: 1\nowner: payments\nfields: {amount: numbr}"))
	fmt.Println(err)
	// Output:
	// orders.yaml:4:18: unknown type `numbr`; did you mean `number`?
}

func ExampleCompare() {
	orders := func(fields string) *contract.Contract {
		c, _, err := contract.Parse("orders.yaml", []byte("{topic: orders, version: 1, owner: payments, fields: "+fields+"}"))
		if err != nil {
			log.Fatal(err)
		}
		return c
	}
	before, after := orders("{amount: number}"), orders("{amount: int64, coupon: {type: string, nullable: true}}")
	for _, change := range contract.Compare(before, after) {
		fmt.Printf("%s %s (%s), breaking: %t\n", change.Kind, change.Field, change.Detail, change.Breaking())
	}
	// Output:
	// narrowed amount (was number, now int64), breaking: true
	// added coupon (string, may be absent), breaking: false
}
