// Package e2e tests the gateway binary with real clients and real Apache Kafka.
// The tests need the build tag e2e; run them with make e2e.
package e2e
