package metalsim

import (
	"fmt"
	"slices"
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

// SetSilent makes a machine die or hang, or revives it. A silent machine sends no events, so its installation or its wipe
// stops until it is revived. Its liveliness changes at once, where the real server waits for five minutes.
func (s *Simulator) SetSilent(id string, silent bool) error {
	return s.changeMachine(id, func(m *machine) {
		if m.power.hung = false; m.silent != silent {
			m.silent, m.heard = silent, now()
			m.send()
		}
	})
}

// SetCrashLoop makes a machine report a crash and get no further, or lets it go on. The crash stays its last error.
func (s *Simulator) SetCrashLoop(id string, crashLoop bool) error {
	return s.changeMachine(id, func(m *machine) {
		if crashLoop && !m.crashLoop {
			// The machine comes back to the step at which it crashed.
			if step := m.lastEvent(); step != EventMachineReclaim {
				m.unsent = slices.Insert(m.unsent, 0, step)
			}
			m.log(EventCrashed)
			m.lastError = m.events[0]
		}
		m.crashLoop = crashLoop
		m.send()
	})
}

// Crash starts a crash loop whose event has a message, as the installer sends its error.
func (s *Simulator) Crash(id, message string) error {
	if err := s.SetCrashLoop(id, true); err != nil {
		return err
	}
	return s.changeMachine(id, func(m *machine) { m.lastError.Message = message })
}

// SetSilentBMC puts a machine's BMC in or out of the state that it has after twenty minutes without a report.
func (s *Simulator) SetSilentBMC(id string, silent bool) error {
	return s.changeMachine(id, func(m *machine) { m.silentBMC = silent })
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
