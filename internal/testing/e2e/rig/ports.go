//go:build e2e

package rig

import (
	"errors"
	"math/rand/v2"
	"net"
	"strconv"
	"testing"
)

// The port blocks lie below the ephemeral port range of every operating system. Otherwise an outgoing connection
// could take a server's port while the server restarts.
const (
	firstPort  = 10240
	blockSize  = 128
	blockCount = 64
)

// Ports is a block of 127 consecutive free loopback ports. The block is reserved by listening on the port just
// below it, so other test runs skip the block until this process releases it or exits.
type Ports struct {
	first int
	claim net.Listener
}

// ReservePorts reserves a block of ports until the test ends.
func ReservePorts(t testing.TB) *Ports {
	t.Helper()
	ports, err := reservePorts()
	Must(t, err)
	t.Cleanup(ports.release)
	return ports
}

// Addr returns the address of the block's port i, counted from 0.
func (p *Ports) Addr(i int) string { return loopback(p.first + i) }

// Number returns the port number of the block's port i, counted from 0.
func (p *Ports) Number(i int) int { return p.first + i }

func (p *Ports) release() { p.claim.Close() }

func reservePorts() (*Ports, error) {
	for _, block := range rand.Perm(blockCount) {
		base := firstPort + block*blockSize
		claim, err := net.Listen("tcp", loopback(base))
		if err != nil {
			continue
		}
		ports := &Ports{first: base + 1, claim: claim}
		if ports.free() {
			return ports, nil
		}
		claim.Close()
	}
	return nil, errors.New("no block of loopback ports is free; wait for other test runs to end")
}

func (p *Ports) free() bool {
	for i := range blockSize - 1 {
		listener, err := net.Listen("tcp", p.Addr(i))
		if err != nil {
			return false
		}
		listener.Close()
	}
	return true
}

func loopback(port int) string { return "127.0.0.1:" + strconv.Itoa(port) }
