// Package safety tests the gateway's security and limits on real Kafka. Its
// tests need the build tag e2e.
package safety
