package validate_test

import (
	"fmt"
	"log"

	"contractgateway/contract"
	"contractgateway/validate"
)

func Example() {
	c, _, err := contract.Parse("orders.yaml", []byte(`
topic: orders
version: 1
owner: payments
fields:
  id: int64
  email: {type: string, max_null: 2%}
  items:
    type: array
    items:
      type: object
      fields: {sku: string, quantity: {type: int32, min: 1}}
`))
	if err != nil {
		log.Fatal(err)
	}
	validator, err := validate.Compile(c, validate.Options{})
	if err != nil {
		log.Fatal(err)
	}

	var result validate.Result
	fields := validator.NullFields()
	nulls := make([]validate.NullCount, len(fields))
	for _, record := range []string{
		`{"id":1,"email":"a@example.com","items":[{"sku":"A","quantity":2}]}`,
		`{"id":2,"items":[]}`,
		`{"id":"3","items":[{"sku":"A","quantity":0},{"quantity":1}]}`,
	} {
		if validator.Validate([]byte(record), &result) {
			result.AddNulls(nulls)
		}
		for _, violation := range result.Violations {
			fmt.Printf("%s: %s\n", violation.Code, violation.Message)
		}
	}
	fmt.Printf("%s is null in %d of %d\n", fields[0].Path, nulls[0].Nulls, nulls[0].Total)
	// Output:
	// wrong_type: id must be int64, found string
	// constraint: items[0].quantity must be at least 1
	// required: items[1].sku is required, but is absent
	// email is null in 1 of 2
}
