package metalsim

// Operation names an endpoint by its operationId in metal-api's OpenAPI file.
type Operation string

// The operations that the simulator serves.
const (
	ListNetworks    Operation = "listNetworks"
	FindNetwork     Operation = "findNetwork"
	FindNetworks    Operation = "findNetworks"
	AllocateNetwork Operation = "allocateNetwork"
	FreeNetwork     Operation = "freeNetwork"

	ListIPs            Operation = "listIPs"
	FindIP             Operation = "findIP"
	FindIPs            Operation = "findIPs"
	AllocateIP         Operation = "allocateIP"
	AllocateSpecificIP Operation = "allocateSpecificIP"
	UpdateIP           Operation = "updateIP"
	FreeIP             Operation = "freeIP"

	ListMachines    Operation = "listMachines"
	FindMachine     Operation = "findMachine"
	FindMachines    Operation = "findMachines"
	AllocateMachine Operation = "allocateMachine"
	UpdateMachine   Operation = "updateMachine"
	FreeMachine     Operation = "freeMachine"
	MachineIssues   Operation = "issues"

	ListFirewalls    Operation = "listFirewalls"
	FindFirewall     Operation = "findFirewall"
	FindFirewalls    Operation = "findFirewalls"
	AllocateFirewall Operation = "allocateFirewall"

	ListImages        Operation = "listImages"
	FindImage         Operation = "findImage"
	FindLatestImage   Operation = "findLatestImage"
	ListSizes         Operation = "listSizes"
	FindSize          Operation = "findSize"
	ListPartitions    Operation = "listPartitions"
	FindPartition     Operation = "findPartition"
	PartitionCapacity Operation = "partitionCapacity"
	FindProject       Operation = "findProject"

	SizeReservationsUsage  Operation = "sizeReservationsUsage"
	ListFilesystemLayouts  Operation = "listFilesystemLayouts"
	TryFilesystemLayout    Operation = "tryFilesystemLayout"
	MatchFilesystemLayout  Operation = "matchFilesystemLayout"
	TrySizeImageConstraint Operation = "trySizeImageConstraint"

	CheckHealth Operation = "health"
	VersionInfo Operation = "info"
)

// UnknownRoute stands for every request that matches no endpoint, such as one with a wrong base path.
const UnknownRoute Operation = "unknownRoute"

// Operations returns every operation that the simulator serves.
func Operations() []Operation {
	return convert(endpoints(), func(e endpoint) Operation { return e.operation })
}
