//go:build e2e && !linux

package rig

import "syscall"

// dieWithParent returns nil, because only Linux can kill a child process when its parent exits.
func dieWithParent() *syscall.SysProcAttr { return nil }
