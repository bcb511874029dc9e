package metal

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/metal-stack/metal-go/api/client/machine"
	"github.com/metal-stack/metal-go/api/models"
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

const (
	// EventBootingNewKernel is the installer's last event. A server that is slow to boot counts as silent after it.
	EventBootingNewKernel = "Booting New Kernel"
	// EventPhonedHome ends an installation: the server runs its operating system. Its switch reports this, so it needs no firewall.
	EventPhonedHome = "Phoned Home"
)

// Event is a step in a server's provisioning, such as "Installing". Its texts are fit for a status: see redact.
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

// IsCrashing reports whether the server has crashed since its allocation. metal-api keeps the flag of a free server's crash until
// the next installation has ended.
func (m Machine) IsCrashing() bool {
	return m.Health.CrashLoop && !m.Health.LastError.Time.Before(m.Allocated)
}

// Problem says what is wrong with the server, as the predicate of a sentence. It is empty if nothing is. It names no duration,
// so that a status which quotes it stays the same while time passes.
func (m Machine) Problem() string {
	var problems []string
	switch {
	case m.Health.IsSilent() && m.Health.LastHeard.IsZero():
		problems = append(problems, "is silent")
	case m.Health.IsSilent():
		problems = append(problems, "has been silent since "+m.Health.LastHeard.UTC().Format(time.RFC3339))
	}
	switch {
	case m.IsCrashing() && m.Health.LastError.Message != "":
		problems = append(problems, fmt.Sprintf("is in a crash loop with the error %q", m.Health.LastError.Message))
	case m.IsCrashing():
		problems = append(problems, "is in a crash loop")
	}
	return strings.Join(problems, " and ")
}

// Describe names the server with its rack and its health, for somebody who cannot ask metal-api.
func (m Machine) Describe() string {
	text := "server " + m.ID + " in rack " + cmp.Or(m.Rack, "unknown")
	if problem := m.Problem(); problem != "" {
		text += ", which " + problem
	}
	return fmt.Sprintf("%s (liveliness %s, last event %s)", text, cmp.Or(m.Health.Liveliness, "not recorded"), cmp.Or(m.Health.LastEvent.Name, "not recorded"))
}

// DescribeMissing is Describe for a server that a search for the shoot's servers has not found.
func DescribeMissing(id string) string {
	return "server " + id + ", which metal-api does not list as this shoot's: it was freed, or has lost its tag"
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
	userData := ptr.Deref(model.Allocation, models.V1MachineAllocation{}).UserData
	health := Health{
		Liveliness: Liveliness(ptr.Deref(model.Liveliness, "")),
		LastHeard:  time.Time(events.LastEventTime),
		LastError:  convertEvent(events.LastErrorEvent, userData),
		CrashLoop:  ptr.Deref(events.CrashLoop, false),
	}
	// The newest event comes first.
	if len(events.Log) > 0 {
		health.LastEvent = convertEvent(events.Log[0], userData)
	}
	return health
}

func convertEvent(model *models.V1MachineProvisioningEvent, userData string) Event {
	if model == nil {
		return Event{}
	}
	return Event{Name: redact(ptr.Deref(model.Event, ""), userData), Time: time.Time(model.Time), Message: redact(model.Message, userData)}
}
