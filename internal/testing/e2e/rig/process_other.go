//go:build e2e && !linux

package rig

import "syscall"

// dieWithParent asks for nothing, because only Linux can tie a child's life to
// its parent's.
func dieWithParent() *syscall.SysProcAttr { return nil }
