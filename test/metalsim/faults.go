package metalsim

import (
	"net/http"
	"slices"
	"sync"
)

// Fault disturbs calls. It strikes before authentication, as a proxy in front of the server would.
type Fault struct {
	// Operation limits the fault to one endpoint. Empty means all.
	Operation Operation
	// Times is the number of calls to disturb. Zero means all, until the fault is removed.
	Times int
	// Skip lets this many calls pass first.
	Skip int
	// Callers says whose calls are disturbed.
	Callers Callers
	// Effect is what happens to a disturbed call.
	Effect Effect
	// OnStrike, if set, hears of each disturbed call. It must not use the simulator.
	OnStrike func()
}

// Callers are the clients that a Fault strikes.
type Callers int

// The choices of Callers. The sandbox's metal-ccm is known by CloudControllerAgent.
const (
	AllButCloudController Callers = iota
	OnlyCloudController
	AllCallers
)

func (c Callers) include(e exchange) bool {
	return c == AllCallers || (c == OnlyCloudController) == e.isCloudController()
}

// Effect is what a Fault does to a call: Error, RawReply, Hang, LoseReply, Late, AnswerAs or Before.
// The zero value does nothing.
type Effect struct {
	apply func(exchange) reply
}

// Error answers with an error in metal-api's own form and changes nothing.
func Error(status int, message string) Effect {
	return Effect{func(exchange) reply { return errorReply(failure(status, "%s", message)) }}
}

// RawReply answers with exactly this reply, such as a proxy's HTML page or an empty 200, and changes nothing.
// An empty content type leaves the header out.
func RawReply(status int, contentType, body string) Effect {
	return Effect{func(exchange) reply {
		return reply{status: status, contentType: contentType, body: []byte(body)}
	}}
}

// EmptyList answers a search as if nothing had matched, which metal-api can do by mistake.
func EmptyList() Effect { return RawReply(http.StatusOK, "application/json", "[]") }

// Hang gives no answer until the client gives up or the simulator is closed, and changes nothing.
func Hang() Effect {
	return Effect{func(e exchange) reply {
		<-e.request.Context().Done()
		return reply{lost: true}
	}}
}

// LoseReply serves the call and then drops the connection: the change is made, but the client cannot know.
func LoseReply() Effect {
	return Effect{func(e exchange) reply {
		served := e.serve()
		served.lost = true
		return served
	}}
}

// Late drops the connection at once, as if the client had timed out, and carries the call out when release is closed.
// Whoever looks at the simulator after that sees the change.
func Late(release <-chan struct{}) Effect {
	return Effect{func(e exchange) reply {
		e.serveAfter(release)
		return reply{lost: true}
	}}
}

// AnswerAs lets another simulator serve the call, as if the endpoint led to another installation that takes the
// same credentials.
func AnswerAs(other *Simulator) Effect {
	return Effect{func(e exchange) reply {
		e.simulator = other
		return e.serve()
	}}
}

// Before runs the callback just before the call is served, to stage a race. The callback may use the simulator and
// its Client. If it calls the disturbed operation itself, the fault needs Times, or it would recurse for ever.
func Before(callback func()) Effect {
	return Effect{func(e exchange) reply {
		callback()
		return e.serve()
	}}
}

// Inject activates the fault until it is used up or remove is called. A call suffers one fault at most, the oldest
// that is due, so several faults with Times play out one after the other.
func (s *Simulator) Inject(fault Fault) (remove func()) {
	s.faults.mutex.Lock()
	defer s.faults.mutex.Unlock()
	s.faults.active = append(s.faults.active, &fault)

	return func() {
		s.faults.mutex.Lock()
		defer s.faults.mutex.Unlock()
		s.faults.remove(&fault)
	}
}

type faults struct {
	mutex  sync.Mutex
	active []*Fault
}

// disturb serves a call under the effect that is due, if any.
func (f *faults) disturb(e exchange) reply {
	if effect := f.take(e); effect.apply != nil {
		return effect.apply(e)
	}
	return e.serve()
}

func (f *faults) take(e exchange) Effect {
	f.mutex.Lock()
	defer f.mutex.Unlock()

	for _, fault := range f.active {
		if !matches(fault.Operation, e.call.Operation) || !fault.Callers.include(e) {
			continue
		}
		if fault.Skip > 0 {
			fault.Skip--
			continue
		}
		if fault.Times == 1 {
			f.remove(fault)
		} else if fault.Times > 1 {
			fault.Times--
		}
		if fault.OnStrike != nil {
			fault.OnStrike()
		}
		return fault.Effect
	}
	return Effect{}
}

func (f *faults) remove(fault *Fault) {
	f.active = slices.DeleteFunc(f.active, func(other *Fault) bool { return other == fault })
}
