// Package debezium tests change capture: real Debezium on Kafka Connect reads PostgreSQL, and writes through the
// gateway. The tests need the build tag e2e.
package debezium
