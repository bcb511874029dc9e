package metalsim

import (
	"slices"
	"time"
)

// job is work that the real server does in the background. Due jobs run whenever somebody looks at the state, which
// no observer can tell from a timer, and which needs no goroutine.
type job struct {
	due time.Time
	run func()
}

// RunNextJob runs the earliest pending background job without waiting for its time, and reports whether there was
// one. Together with long delays in Options it lets a test step through provisioning and IP release.
func (s *Simulator) RunNextJob() bool {
	st, unlock := s.lock()
	defer unlock()
	return st.runNextJob()
}

// FinishJobs runs all pending background jobs at once: machines phone home and lingering IPs are released.
func (s *Simulator) FinishJobs() {
	st, unlock := s.lock()
	defer unlock()
	for len(st.jobs) > 0 {
		st.runNextJob()
	}
}

// lateCall is a call that Late holds back. Like a job, it runs when somebody next looks at the state.
type lateCall struct {
	release <-chan struct{}
	run     func()
}

func (st *state) runReleasedCalls() {
	st.late = slices.DeleteFunc(st.late, func(call lateCall) bool {
		select {
		case <-call.release:
			call.run()
			return true
		default:
			return false
		}
	})
}

func (st *state) schedule(delay time.Duration, run func()) {
	st.jobs = append(st.jobs, job{due: time.Now().Add(delay), run: run})
	slices.SortStableFunc(st.jobs, func(a, b job) int { return a.due.Compare(b.due) })
}

func (st *state) runDueJobs() {
	for len(st.jobs) > 0 && !st.jobs[0].due.After(time.Now()) {
		st.runNextJob()
	}
}

func (st *state) runNextJob() bool {
	if len(st.jobs) == 0 {
		return false
	}
	next := st.jobs[0]
	st.jobs = st.jobs[1:]
	next.run()
	return true
}
