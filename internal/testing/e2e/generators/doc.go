// Package generators checks that the JSON Schemas which pydantic, zod and TypeBox generate load as contracts, and
// accept those libraries' own output. It needs Python and Node.js, but no Kafka.
package generators
