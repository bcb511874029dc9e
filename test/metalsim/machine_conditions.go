package metalsim

import (
	"fmt"
	"time"

	"github.com/go-openapi/strfmt"
)

// LockMachine locks a machine as an operator would: it can be neither allocated nor freed.
func (s *Simulator) LockMachine(id string) error {
	return s.changeMachine(id, func(m *machine) { m.state = stateLocked })
}

// ReserveMachine sets a machine aside: only an allocation that names its id gets it.
func (s *Simulator) ReserveMachine(id string) error {
	return s.changeMachine(id, func(m *machine) { m.state = stateReserved })
}

// UnlockMachine undoes LockMachine and ReserveMachine.
func (s *Simulator) UnlockMachine(id string) error {
	return s.changeMachine(id, func(m *machine) { m.state = stateAvailable })
}

// SetSilent puts a machine in or out of the state that it has after five minutes without a sign of life.
func (s *Simulator) SetSilent(id string, silent bool) error {
	return s.changeMachine(id, func(m *machine) { m.silent = silent })
}

// SetCrashLoop sets or clears the crash loop flag in a machine's events.
func (s *Simulator) SetCrashLoop(id string, crashLoop bool) error {
	return s.changeMachine(id, func(m *machine) { m.crashLoop = crashLoop })
}

// Backdate makes a machine's allocation older.
func (s *Simulator) Backdate(id string, by time.Duration) error {
	return s.changeMachine(id, func(m *machine) {
		if m.isAllocated() {
			m.allocation.Created = new(strfmt.DateTime(time.Time(*m.allocation.Created).Add(-by)))
		}
	})
}

func (s *Simulator) changeMachine(id string, change func(*machine)) error {
	st, unlock := s.lock()
	defer unlock()

	m, known := st.machines[id]
	if !known {
		return fmt.Errorf("machine %q does not exist", id)
	}
	change(m)
	m.changed = now()
	return nil
}
