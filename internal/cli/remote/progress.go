package remote

import (
	"fmt"
	"io"
	"sync"
	"time"
)

// ProgressInterval is how often a command says what it is doing. Work that ends sooner prints nothing.
const ProgressInterval = 2 * time.Second

// Progress prints the current step at an interval, in whole lines that also suit a pipeline's log. It is safe for
// concurrent use, and a nil Progress prints nothing.
type Progress struct {
	stop, stopped chan struct{}

	mutex       sync.Mutex
	step        string
	done, total int
}

// StartProgress prints to out, which is standard error, until Stop is called.
func StartProgress(out io.Writer, interval time.Duration) *Progress {
	p := &Progress{stop: make(chan struct{}), stopped: make(chan struct{})}
	go func() {
		defer close(p.stopped)
		start, ticker := time.Now(), time.NewTicker(interval)
		defer ticker.Stop()
		for {
			select {
			case <-p.stop:
				return
			case <-ticker.C:
				if line := p.line(); line != "" {
					_, _ = fmt.Fprintf(out, "%s (%s)\n", line, time.Since(start).Round(time.Second))
				}
			}
		}
	}()
	return p
}

// Step names the work that begins, such as "asking metal-api". The total is the number of its parts, or 0.
func (p *Progress) Step(step string, total int) {
	p.change(func() { p.step, p.done, p.total = step, 0, total })
}

// Advance counts one part of the step as done.
func (p *Progress) Advance() {
	p.change(func() { p.done++ })
}

// Stop returns when nothing more is printed. Call it once, before printing a result or a question.
func (p *Progress) Stop() {
	if p != nil {
		close(p.stop)
		<-p.stopped
	}
}

func (p *Progress) change(change func()) {
	if p != nil {
		p.mutex.Lock()
		defer p.mutex.Unlock()
		change()
	}
}

func (p *Progress) line() string {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.total == 0 {
		return p.step
	}
	return fmt.Sprintf("%s: %d of %d", p.step, p.done, p.total)
}
