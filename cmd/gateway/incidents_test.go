//go:build unix

package main

import (
	"testing"

	"contractgateway/internal/server"
)

func TestIncidentsCommand(t *testing.T) {
	t.Parallel()
	gateway := startEmbedded(t, server.Options{Contracts: "testdata/incidents"})
	runScript(t, "testdata/incidents.txtar", "http://"+gateway.HTTPAddr(), nil)
}
