//go:build !linux

package process

import "syscall"

// childAttributes cannot tie the child's life to ours: only Linux has a parent-death signal.
func childAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true}
}
