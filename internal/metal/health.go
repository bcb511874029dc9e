package metal

import (
	"context"
	"fmt"
	"time"

	"github.com/metal-stack/metal-go/api/client/machine"
	"github.com/metal-stack/metal-go/api/models"
	"k8s.io/apimachinery/pkg/util/duration"
	"k8s.io/utils/ptr"
)

// Liveliness says whether metal-api still hears from a server. It is empty if metal-api has no record of its events.
type Liveliness string

// After five minutes of silence, an allocated server is Silent and a free one Dead.
const (
	Alive  Liveliness = "Alive"
	Silent Liveliness = "Unknown"
	Dead   Liveliness = "Dead"
)

// EventPhonedHome ends an installation: the server runs its operating system.
const EventPhonedHome = "Phoned Home"

// Event is a step in a server's provisioning, such as "Installing".
type Event struct {
	Name    string    `json:"name"`
	Time    time.Time `json:"time,omitzero"`
	Message string    `json:"message,omitempty"`
}

// Health is what metal-api has heard from a server.
type Health struct {
	Liveliness Liveliness `json:"liveliness"`
	// LastHeard includes the signs of life that make no event.
	LastHeard time.Time `json:"lastHeard,omitzero"`
	LastEvent Event     `json:"lastEvent,omitzero"`
	// LastError may be old, and from another allocation.
	LastError Event `json:"lastError,omitzero"`
	CrashLoop bool  `json:"crashLoop"`
}

// IsSilent reports whether the server has stopped sending signs of life.
func (h Health) IsSilent() bool {
	return h.Liveliness == Silent || h.Liveliness == Dead
}

// Problem says what is wrong with the server, as the predicate of a sentence. It is empty if nothing is.
func (h Health) Problem(now time.Time) string {
	switch {
	case h.IsSilent() && h.LastHeard.IsZero():
		return "is silent"
	case h.IsSilent():
		return fmt.Sprintf("has been silent for %s, after the event %s", duration.HumanDuration(max(0, now.Sub(h.LastHeard))), h.LastEvent.Name)
	case h.CrashLoop && h.LastError.Message != "":
		return "is in a crash loop: " + h.LastError.Message
	case h.CrashLoop:
		return "is in a crash loop"
	default:
		return ""
	}
}

// Issues returns the IDs of metal-api's issues, such as "crashloop", for those of the owner's workers and firewalls that have
// any. The key is the machine's ID. metal-api reads the events of all its machines for this, and audits the call.
func (c *Client) Issues(ctx context.Context, owner Owner) (map[string][]string, error) {
	if err := owner.validate(); err != nil {
		return nil, err
	}
	request := &models.V1MachineIssuesRequest{AllocationProject: owner.ProjectID, Tags: []string{owner.Tag()}}
	reply, err := c.api.Machine.Issues(machine.NewIssuesParams().WithContext(ctx).WithBody(request), nil)
	if err != nil {
		return nil, err
	}
	issues := map[string][]string{}
	for _, model := range reply.Payload {
		if model == nil || ptr.Deref(model.Machineid, "") == "" {
			return nil, incomplete("a machine's issues")
		}
		issues[*model.Machineid] = model.Issues
	}
	return issues, nil
}

func convertHealth(model *models.V1MachineResponse) Health {
	events := ptr.Deref(model.Events, models.V1MachineRecentProvisioningEvents{})
	health := Health{
		Liveliness: Liveliness(ptr.Deref(model.Liveliness, "")),
		LastHeard:  time.Time(events.LastEventTime),
		LastError:  convertEvent(events.LastErrorEvent),
		CrashLoop:  ptr.Deref(events.CrashLoop, false),
	}
	// The newest event comes first.
	if len(events.Log) > 0 {
		health.LastEvent = convertEvent(events.Log[0])
	}
	return health
}

func convertEvent(model *models.V1MachineProvisioningEvent) Event {
	if model == nil {
		return Event{}
	}
	return Event{Name: ptr.Deref(model.Event, ""), Time: time.Time(model.Time), Message: model.Message}
}
