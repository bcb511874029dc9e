package steps

import (
	"slices"
	"sync"
)

// Cleanup undoes a start, also a half-finished one, in reverse order. The zero value is ready for use.
type Cleanup struct {
	mutex sync.Mutex
	undo  []func()
}

// Add notes one more thing to undo.
func (c *Cleanup) Add(undo func()) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.undo = append(c.undo, undo)
}

// Run undoes everything noted since the last Run.
func (c *Cleanup) Run() {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	for _, undo := range slices.Backward(c.undo) {
		undo()
	}
	c.undo = nil
}

// MoveTo leaves everything noted so far to another Cleanup.
func (c *Cleanup) MoveTo(other *Cleanup) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	for _, undo := range c.undo {
		other.Add(undo)
	}
	c.undo = nil
}
