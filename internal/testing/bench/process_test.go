//go:build e2e && linux

package bench

import (
	"fmt"
	"os"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// cpuTime returns the user and kernel CPU time that all threads of a process have used.
func cpuTime(pid int) (time.Duration, error) {
	// Linux derives the id of a process's CPU clock from its pid and this constant, as clock_getcpuclockid(3)
	// does.
	const schedulerClock = 2
	var used unix.Timespec
	if err := unix.ClockGettime(int32(^pid<<3|schedulerClock), &used); err != nil {
		return 0, fmt.Errorf("read the CPU time of process %d, which must run on this machine: %w", pid, err)
	}
	return time.Duration(used.Nano()), nil
}

// peakMemory returns the peak resident memory of a process, in MB.
func peakMemory(pid int) (float64, error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	if err != nil {
		return 0, err
	}
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	var kiB float64
	if _, err := fmt.Sscan(rest, &kiB); err != nil {
		return 0, fmt.Errorf("read the peak memory of process %d: %w", pid, err)
	}
	return kiB * 1024 / 1e6, nil
}
