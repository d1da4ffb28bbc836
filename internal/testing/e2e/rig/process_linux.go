//go:build e2e

package rig

import "syscall"

// dieWithParent has the kernel kill a child when the test process ends without
// cleaning up, as it does on a timeout or a panic.
func dieWithParent() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
}
