package validate_test

import (
	"fmt"
	"log"

	"contractgateway/contract"
	"contractgateway/validate"
)

// A bare Avro payload has no schema id. It is read with the contract's own schema.
func Example_avro() {
	c, _, err := contract.Parse("rides.yaml", []byte(`
topic: rides
version: 1
owner: mobility
format: avro
framing: none
schema: |
  {"type": "record", "name": "Ride", "fields": [
    {"name": "id", "type": "long"},
    {"name": "city", "type": ["null", "string"]}]}
max_null: {city: 2%}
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
	for _, payload := range []string{
		"\x02\x02\x0aOsaka", // The id is 1, and the city is Osaka.
		"\x04\x00",          // The id is 2, and the city is null.
		"\x06\x02\x0aOs",    // The city is cut short.
	} {
		if validator.Validate([]byte(payload), &result) {
			result.AddNulls(nulls)
		}
		for _, violation := range result.Violations {
			fmt.Printf("%s: %s\n", violation.Code, violation.Field)
		}
	}
	fmt.Printf("%s is null in %d of %d\n", fields[0].Path, nulls[0].Nulls, nulls[0].Total)
	// Output:
	// malformed: city
	// city is null in 1 of 2
}
