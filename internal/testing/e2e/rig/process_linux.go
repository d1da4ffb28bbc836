//go:build e2e

package rig

import "syscall"

// dieWithParent makes the kernel kill a child process if the test process exits without cleaning up, which happens
// after a timeout or a panic.
func dieWithParent() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
}
