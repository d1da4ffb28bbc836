// Package editorschema holds the source of docs/contract.schema.json and docs/gateway.schema.json, and the tests that
// check both against the loaders. `make schemas` regenerates the two files from schemas.yaml.
package editorschema
