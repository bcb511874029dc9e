package metalsim

import (
	"slices"
	"sync"
)

// CloudControllerAgent is the User-Agent of the sandbox's metal-ccm. It calls at times that no test chooses, so Calls
// leaves it out, and only a Fault that says so disturbs it.
const CloudControllerAgent = "metal-ccm"

// Call is one request that reached the simulator, whatever became of it.
type Call struct {
	// Operation is the endpoint that was called.
	Operation Operation
	// Method is the HTTP method.
	Method string
	// Path is the URL's path, base path included.
	Path string
	// ID is the id or address in the path, if the endpoint has one.
	ID string
	// RequestBody is the body as it was sent.
	RequestBody []byte
	// Status is that of the reply, also of a lost one. It is zero as long as there is none, as for a hanging call
	// or a late one that is not yet released.
	Status int
	// ResponseBytes is the length of the reply's body.
	ResponseBytes int
}

// Calls returns the calls since the start or the last ResetCalls, in order of arrival.
func (s *Simulator) Calls() []Call {
	// The lock carries out the late calls that have been released, and so gives them their status.
	_, unlock := s.lock()
	defer unlock()
	s.calls.mutex.Lock()
	defer s.calls.mutex.Unlock()
	return convert(s.calls.entries, func(entry *Call) Call {
		call := *entry
		call.RequestBody = slices.Clone(entry.RequestBody)
		return call
	})
}

// Count returns how many of Calls are of the operation. The empty operation counts all.
func (s *Simulator) Count(operation Operation) int {
	s.calls.mutex.Lock()
	defer s.calls.mutex.Unlock()
	return len(filter(s.calls.entries, func(call *Call) bool { return matches(operation, call.Operation) }))
}

// ResetCalls forgets the calls so far.
func (s *Simulator) ResetCalls() {
	s.calls.mutex.Lock()
	defer s.calls.mutex.Unlock()
	s.calls.entries = nil
}

type callLog struct {
	mutex   sync.Mutex
	entries []*Call
}

// begin logs a call on arrival, so that a test can wait for one that hangs.
func (l *callLog) begin(call Call) (finish func(reply)) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.entries = append(l.entries, &call)

	return func(r reply) {
		l.mutex.Lock()
		defer l.mutex.Unlock()
		call.Status, call.ResponseBytes = r.status, len(r.body)
	}
}
