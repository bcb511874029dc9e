// Package process runs the sandbox's child processes so that none outlives it, and finds ports for them.
package process

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"
	"time"
)

// Spec says what to run.
type Spec struct {
	Executable string
	Args       []string
	// Env is the whole environment. Nothing is inherited, so that no child finds the user's kubeconfig or proxy.
	Env []string
	// Dir is the working and home directory.
	Dir string
	// LogFile has both output streams appended to it.
	LogFile string
}

// RareCollections is an entry for Env. It halves the work of the garbage collector, and lets a heap grow to three
// times its live size. A higher value costs gigabytes, because the end-to-end tests run dozens of programs at once.
const RareCollections = "GOGC=200"

// Process is a started child.
type Process struct {
	spec   Spec
	cmd    *exec.Cmd
	exited chan struct{}
	// logOffset is where this run's output starts in the log file.
	logOffset int64
}

// Start starts a child in a process group of its own: Ctrl-C then reaches only the sandbox, which stops its
// children in order.
func Start(spec Spec) (*Process, error) {
	log, offset, err := openLog(spec.LogFile)
	if err != nil {
		return nil, err
	}
	defer func() { _ = log.Close() }()

	cmd := exec.Command(spec.Executable, spec.Args...)
	cmd.Env = append([]string{"HOME=" + spec.Dir, "TMPDIR=" + spec.Dir}, spec.Env...)
	cmd.Dir = spec.Dir
	cmd.Stdout, cmd.Stderr = log, log
	cmd.SysProcAttr = childAttributes()

	p := &Process{spec: spec, cmd: cmd, exited: make(chan struct{}), logOffset: offset}
	started := make(chan error)
	go p.run(started)
	if err := <-started; err != nil {
		return nil, fmt.Errorf("starting %s: %w", filepath.Base(spec.Executable), err)
	}
	return p, nil
}

func (p *Process) run(started chan<- error) {
	// Linux sends the parent-death signal when the forking thread ends, so that thread must outlive the child.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	defer close(p.exited)

	err := p.cmd.Start()
	started <- err
	if err == nil {
		_ = p.cmd.Wait() // Err reads the outcome from ProcessState.
	}
}

// PID returns the process's ID.
func (p *Process) PID() int {
	return p.cmd.Process.Pid
}

// Err is nil while the process runs. Afterwards it says how it ended, with the likely cause and its log file.
func (p *Process) Err() error {
	select {
	case <-p.exited:
		return fmt.Errorf("%s ended with %s: %s (log: %s)",
			filepath.Base(p.spec.Executable), p.cmd.ProcessState, causeInLog(p.spec.LogFile, p.logOffset), p.spec.LogFile)
	default:
		return nil
	}
}

// Stop asks the process to end, kills it once the grace period is over, and returns when it is gone.
func (p *Process) Stop(grace time.Duration) {
	// Signalling fails only if the process has ended already.
	_ = p.cmd.Process.Signal(syscall.SIGTERM)
	select {
	case <-p.exited:
	case <-time.After(grace):
		p.Kill()
	}
}

// Kill ends the process without a warning, and returns when it is gone.
func (p *Process) Kill() {
	_ = p.cmd.Process.Kill()
	<-p.exited
}

func openLog(path string) (*os.File, int64, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, 0, err
	}
	var size int64
	if info, err := os.Stat(path); err == nil {
		size = info.Size()
	}
	log, err := os.OpenFile(path, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	return log, size, err
}
