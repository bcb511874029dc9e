package programs

import (
	"bytes"
	"context"
	"fmt"
	"os/exec"
	"strings"
	"time"
)

const (
	// heartbeatInterval is how long a command may run before the user hears that it is still alive.
	heartbeatInterval = 30 * time.Second
	// outputGrace bounds the wait for a killed command's children, which may hold its output open.
	outputGrace = time.Second
	// errorLines is how much of a failed command's output an error keeps.
	errorLines = 30
	// withoutDebugInfo are linker flags. Stack traces and profiles still name their functions.
	withoutDebugInfo = "-s -w"
)

func command(ctx context.Context, name string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.WaitDelay = outputGrace
	return cmd
}

func goCommand(ctx context.Context, dir string, args ...string) *exec.Cmd {
	cmd := command(ctx, "go", args...)
	cmd.Dir = dir
	// A workspace around the checkout would override the pinned versions.
	cmd.Env = append(cmd.Environ(), "GOWORK=off")
	return cmd
}

// goBuild builds in the module at dir. The compiler's own files go to scratch, so that they are
// removed with it after an interruption.
func goBuild(ctx context.Context, dir, scratch string, args ...string) *exec.Cmd {
	// Without a VCS stamp, a commit alone is no reason to link again. Without debug information, linking is quicker.
	cmd := goCommand(ctx, dir, append([]string{"build", "-buildvcs=false", "-ldflags=" + withoutDebugInfo}, args...)...)
	// As in the Makefile. Under the race detector, which needs cgo, every program would otherwise be compiled anew.
	cmd.Env = append(cmd.Env, "GOTMPDIR="+scratch, "CGO_ENABLED=0")
	return cmd
}

// output runs cmd and returns its standard output. An error holds the end of what cmd printed.
func output(cmd *exec.Cmd) ([]byte, error) {
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); err != nil {
		lines := strings.Split(strings.TrimSpace(stdout.String()+stderr.String()), "\n")
		return nil, fmt.Errorf("%w\n%s", err, strings.Join(lines[max(0, len(lines)-errorLines):], "\n"))
	}
	return stdout.Bytes(), nil
}

// run runs a command that may be slow. activity says what it does, as in "building etcd".
func (p provider) run(ctx context.Context, activity string, cmd *exec.Cmd) error {
	done := make(chan error, 1)
	go func() {
		_, err := output(cmd)
		done <- err
	}()

	start := time.Now()
	heartbeat := time.NewTicker(heartbeatInterval)
	defer heartbeat.Stop()
	for {
		select {
		case <-heartbeat.C:
			p.say("  still %s (%s)", activity, time.Since(start).Round(time.Second))
		case err := <-done:
			if err == nil {
				return nil
			}
			if ctx.Err() != nil {
				err = ctx.Err()
			}
			return fmt.Errorf("%s: %w", activity, err)
		}
	}
}
