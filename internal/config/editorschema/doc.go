// Package editorschema holds the source of docs/contract.schema.json and
// docs/gateway.schema.json, and the tests that keep both true to the loaders.
// `make schemas` rewrites the two files from schemas.yaml.
package editorschema
