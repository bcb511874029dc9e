// Package steps shows the sandbox's work step by step, and waits in a way that explains a timeout.
package steps

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"
)

const nameWidth = 78

// Step is a named piece of work.
type Step struct {
	Name string
	Do   func(context.Context) error
	// Subject, if set, is printed before the name, and is no part of an error.
	Subject string
}

// Runner runs steps and prints each with its time. Several goroutines may share one.
type Runner struct {
	timeout time.Duration

	mutex sync.Mutex
	out   io.Writer
	// open is the step whose name is on the current line, waiting for its time.
	open *Step
}

// NewRunner returns a Runner that gives each step the same time limit.
func NewRunner(out io.Writer, timeout time.Duration) *Runner {
	return &Runner{out: out, timeout: timeout}
}

// Run runs the steps in order, up to the first that fails. Its name leads the error.
func (r *Runner) Run(ctx context.Context, steps ...Step) error {
	for _, step := range steps {
		if err := r.run(ctx, &step); err != nil {
			return fmt.Errorf("%s: %w", step.Name, err)
		}
	}
	return nil
}

func (r *Runner) run(ctx context.Context, step *Step) error {
	ctx, cancel := context.WithTimeoutCause(ctx, r.timeout, fmt.Errorf("timed out after %s", r.timeout))
	defer cancel()

	r.begin(step)
	start := time.Now()
	err := step.Do(ctx)
	r.end(step, time.Since(start), err)
	return err
}

// Write prints other text between the steps. It first ends the line of a step that is still running.
func (r *Runner) Write(text []byte) (int, error) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.closeLine()
	return r.out.Write(text)
}

func (r *Runner) begin(step *Step) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.openLine(step)
}

func (r *Runner) end(step *Step, took time.Duration, err error) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.open != step {
		r.openLine(step)
	}
	outcome := ""
	switch {
	case errors.Is(err, context.Canceled):
		outcome = "  stopped"
	case err != nil:
		outcome = "  failed"
	}
	_, _ = fmt.Fprintf(r.out, " %5.1fs%s\n", took.Seconds(), outcome)
	r.open = nil
}

func (r *Runner) openLine(step *Step) {
	r.closeLine()
	label := step.Name
	if step.Subject != "" {
		label = step.Subject + ": " + label
	}
	_, _ = fmt.Fprintf(r.out, "  %-*s", nameWidth, label)
	r.open = step
}

func (r *Runner) closeLine() {
	if r.open != nil {
		_, _ = fmt.Fprintln(r.out, " ...")
		r.open = nil
	}
}
