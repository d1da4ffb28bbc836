//go:build e2e && linux

package bench

import (
	"fmt"
	"os"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// cpuTime is what all of a process's threads have used, in the kernel too.
func cpuTime(pid int) (time.Duration, error) {
	// This is how Linux numbers the clock that clock_getcpuclockid returns.
	const schedulerClock = 2
	var used unix.Timespec
	if err := unix.ClockGettime(int32(^pid<<3|schedulerClock), &used); err != nil {
		return 0, fmt.Errorf("read the CPU time of process %d, which must run on this machine: %w", pid, err)
	}
	return time.Duration(used.Nano()), nil
}

// peakMemory is the most that a process has had resident since it started, in MB.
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
