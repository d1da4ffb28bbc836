// Package serializers tests the gateway with Confluent's Avro, Protobuf and JSON Schema serializers, on real
// Kafka. Its tests need the build tag e2e.
package serializers
