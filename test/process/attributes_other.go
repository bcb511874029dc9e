//go:build !linux

package process

import "syscall"

// childAttributes cannot make the child end with this process: only Linux has a parent-death signal.
func childAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true}
}
