package metalsim

import "net/http"

func endpoints() []endpoint {
	const (
		get, post, del = http.MethodGet, http.MethodPost, http.MethodDelete
		ok, created    = http.StatusOK, http.StatusCreated
	)
	return append([]endpoint{
		{ListNetworks, get, "/network", RoleView, unfiltered((*state).listNetworks)},
		{FindNetwork, get, "/network/{id}", RoleView, byID((*state).findNetwork)},
		{FindNetworks, post, "/network/find", RoleView, withBody(ok, (*state).findNetworks)},
		{AllocateNetwork, post, "/network/allocate", RoleEdit, withBody(created, (*state).allocateNetwork)},
		{FreeNetwork, del, "/network/free/{id}", RoleEdit, byID((*state).freeNetwork)},

		{ListIPs, get, "/ip", RoleView, unfiltered((*state).findIPs)},
		{FindIP, get, "/ip/{id}", RoleView, byID((*state).findIP)},
		{FindIPs, post, "/ip/find", RoleView, withBody(ok, (*state).findIPs)},
		{AllocateIP, post, "/ip/allocate", RoleEdit, withIDAndBody(created, (*state).allocateIP)},
		{AllocateSpecificIP, post, "/ip/allocate/{id}", RoleEdit, withIDAndBody(created, (*state).allocateIP)},
		{UpdateIP, post, "/ip", RoleEdit, withBody(ok, (*state).updateIP)},
		{FreeIP, del, "/ip/free/{id}", RoleEdit, byID((*state).freeIP)},

		{ListMachines, get, "/machine", RoleView, unfiltered((*state).findMachines)},
		{FindMachine, get, "/machine/{id}", RoleView, byID((*state).findMachine)},
		{FindMachines, post, "/machine/find", RoleView, withBody(ok, (*state).findMachines)},
		{AllocateMachine, post, "/machine/allocate", RoleEdit, withBody(ok, (*state).allocateMachine)},
		{UpdateMachine, post, "/machine", RoleAdmin, withBody(ok, (*state).updateMachine)},
		{FreeMachine, del, "/machine/{id}/free", RoleEdit, byID((*state).freeMachine)},
		{MachineIssues, post, "/machine/issues/evaluate", RoleView, withBody(ok, (*state).evaluateIssues)},

		{ListFirewalls, get, "/firewall", RoleView, unfiltered((*state).findFirewalls)},
		{FindFirewall, get, "/firewall/{id}", RoleView, byID((*state).findFirewall)},
		{FindFirewalls, post, "/firewall/find", RoleView, withBody(ok, (*state).findFirewalls)},
		{AllocateFirewall, post, "/firewall/allocate", RoleEdit, withBody(ok, (*state).allocateFirewall)},

		{ListImages, get, "/image", RoleNone, plain((*state).listImages)},
		{FindImage, get, "/image/{id}", RoleNone, byID((*state).findImage)},
		{FindLatestImage, get, "/image/{id}/latest", RoleNone, byID((*state).findLatestImage)},
		{ListSizes, get, "/size", RoleNone, plain((*state).listSizes)},
		{FindSize, get, "/size/{id}", RoleNone, byID((*state).findSize)},
		{SizeReservationsUsage, post, "/size/reservations/usage", RoleNone, withBody(ok, (*state).reservationsUsage)},
		{ListPartitions, get, "/partition", RoleNone, plain((*state).listPartitions)},
		{FindPartition, get, "/partition/{id}", RoleNone, byID((*state).findPartition)},
		{PartitionCapacity, post, "/partition/capacity", RoleNone, withBody(ok, (*state).partitionCapacity)},
		{FindProject, get, "/project/{id}", RoleView, byID((*state).findProject)},

		{ListFilesystemLayouts, get, "/filesystemlayout", RoleView, plain((*state).listLayouts)},
		{TryFilesystemLayout, post, "/filesystemlayout/try", RoleAdmin, withBody(ok, (*state).tryLayout)},
		{MatchFilesystemLayout, post, "/filesystemlayout/matches", RoleAdmin, withBody(ok, (*state).matchLayout)},
		{TrySizeImageConstraint, post, "/size-image-constraint/try", RoleAdmin, withBody(ok, (*state).tryImageConstraint)},

		{CheckHealth, get, "/health", anonymous, (*state).checkHealth},
		{VersionInfo, get, "/version", anonymous, plain((*state).versionInfo)},
	}, powerEndpoints()...)
}
