package auditforwarder

import "context"

// DetachPollers keeps Run from polling for acknowledgments, and returns a function that makes one round.
func (f *Forwarder) DetachPollers() func(context.Context) {
	pollers := f.pollers
	f.pollers = nil
	return func(ctx context.Context) {
		for _, poller := range pollers {
			poller.poll(ctx)
		}
	}
}
