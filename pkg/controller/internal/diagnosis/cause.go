package diagnosis

import (
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/metal"
)

// silenceNoticed is the time within which metal-api marks a server as silent: five minutes, and its next evaluation.
const silenceNoticed = 6 * time.Minute

// cause is what a finding comes down to. A report has the causes in this order.
type cause int

const (
	undiagnosed cause = iota
	lostServer
	deadServer
	failedInstallation
	failedBoot
	blockedFirewall
	blockedNetwork
	lostContact
	faultOnNode
	rebooting
	installing
	starting
)

const askOperator = "give the server's ID to the operator of metal-stack"

var explanations = map[cause]struct{ title, advice string }{
	lostServer:         {"Lost server", "To learn what has become of it, " + askOperator},
	deadServer:         {"Dead server", "Such a server is off, hangs or has lost its link, and no change in the shoot helps: " + askOperator},
	failedInstallation: {"Failed installation", "If several servers fail alike, try another image; otherwise " + askOperator},
	failedBoot:         {"Failed boot", "Such a server does not start its installed system: " + askOperator},
	blockedFirewall: {"Blocked network", "The firewall's server is installed and runs, but its controller does not report: " +
		"check that the firewall's networks lead to the controller's download, and to the API servers of the shoot and the seed"},
	blockedNetwork: {"Blocked network", "Such a server is installed and runs, but its kubelet does not reach the API server, or has stopped: " +
		"check the firewall in the condition SystemComponentsHealthy, and that the ClusterwideNetworkPolicies allow DNS, NTP, the registries and the API server"},
	lostContact: {"Contact just lost", "It takes metal-api five minutes to tell a dead server from a blocked network"},
	faultOnNode: {"Fault on the node", "Such a server runs and reaches the API server: look at the Node's conditions, taints and pods"},
	rebooting:   {"Reboot", "If it does not come back, " + askOperator},
	installing:  {"Installation in progress", ""},
	starting:    {"Installed and starting", "If this lasts for more than a few minutes, suspect a blocked network"},
}

// causeOf judges a finding by its server. A new server gets half of its creation timeout for each step, so that its owner
// learns the cause before it is replaced.
func causeOf(f finding, server metal.Machine) cause {
	event := server.Health.LastEvent
	isOnTime := f.isJoining() && min(time.Since(event.Time), time.Since(server.Allocated)) < f.timeout/2
	hasBooted := event.Name == metal.EventPhonedHome
	switch {
	// metal-api has no record of the server's events.
	case event.Name == "":
		return undiagnosed
	case server.IsCrashing() && f.hasServed:
		return failedBoot
	case server.IsCrashing():
		return failedInstallation
	case event.Name == metal.EventBootingNewKernel && isOnTime:
		return installing
	case event.Name == metal.EventBootingNewKernel && !f.hasServed:
		return failedInstallation
	case server.Health.IsSilent():
		return deadServer
	case isOnTime && hasBooted:
		return starting
	case isOnTime:
		return installing
	case !hasBooted && f.hasServed:
		return rebooting
	case !hasBooted:
		return failedInstallation
	case f.isFirewall:
		return blockedFirewall
	case f.ready == nil:
		return blockedNetwork
	case f.ready.Status != corev1.ConditionUnknown:
		return faultOnNode
	case time.Since(f.ready.LastTransitionTime.Time) < silenceNoticed:
		return lostContact
	default:
		return blockedNetwork
	}
}
