package server

import (
	"flag"
	"log"
	"runtime"
	"strconv"
	"testing"
)

// TestMain runs at least four tests at once, unless -parallel is given, because they mostly wait for the gateway's timers.
func TestMain(m *testing.M) {
	if err := flag.Set("test.parallel", strconv.Itoa(max(4, runtime.GOMAXPROCS(0)))); err != nil {
		log.Fatal(err)
	}
	m.Run()
}
