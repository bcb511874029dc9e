package metalsim_test

import (
	"encoding/json"
	"net/http"
	"path/filepath"
	"reflect"
	"runtime"
	"strings"

	"github.com/go-openapi/loads"
	"github.com/go-openapi/spec"
	"github.com/go-openapi/strfmt"
	"github.com/go-openapi/validate"
	metalgo "github.com/metal-stack/metal-go"
	"github.com/metal-stack/metal-go/api/models"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/metalsim"
)

// sample is a request that succeeds.
type sample struct{ parameter, body string }

func encode[T any](request T) string {
	GinkgoHelper()
	return string(must(json.Marshal(request)))
}

// samples fills the simulator, so that no list is empty, and returns a request for each operation that needs more
// than its path.
func samples(l lab) map[metalsim.Operation]sample {
	GinkgoHelper()
	nodes, unused := *l.privateNetwork(partitionID).ID, *l.privateNetwork(dualStackID).ID
	worker := *must(l.allocateMachine(machineIn(nodes))).ID
	gateway := *must(l.allocateFirewall(firewallIn(nodes, internet))).ID
	address := *must(l.allocateIP(ipIn(internet))).Ipaddress
	l.AddFilesystemLayout("small", metalsim.Disk{Bytes: 1 << 30})
	l.AddSizeReservation(metalsim.SizeReservation{PartitionID: dualStackID, SizeID: sizeID, ProjectID: projectID, Amount: 1})
	Expect(l.SetCrashLoop(worker, true)).To(Succeed())

	return map[metalsim.Operation]sample{
		metalsim.FindNetwork:        {parameter: nodes},
		metalsim.FindNetworks:       {body: "{}"},
		metalsim.AllocateNetwork:    {body: encode(models.V1NetworkAllocateRequest{Projectid: projectID, Partitionid: dualStackID})},
		metalsim.FreeNetwork:        {parameter: unused},
		metalsim.FindIP:             {parameter: address},
		metalsim.FindIPs:            {body: "{}"},
		metalsim.AllocateIP:         {body: encode(ipIn(internet))},
		metalsim.AllocateSpecificIP: {parameter: "203.0.113.99", body: encode(ipIn(internet))},
		metalsim.UpdateIP:           {body: encode(models.V1IPUpdateRequest{Ipaddress: &address, Tags: []string{}})},
		metalsim.FreeIP:             {parameter: address},
		metalsim.FindMachine:        {parameter: worker},
		metalsim.FindMachines:       {body: "{}"},
		metalsim.AllocateMachine:    {body: encode(machineIn(nodes))},
		metalsim.UpdateMachine:      {body: encode(models.V1MachineUpdateRequest{ID: &worker, Tags: []string{"a=b"}})},
		metalsim.FreeMachine:        {parameter: worker},
		metalsim.MachineOn:          {parameter: worker, body: "{}"},
		metalsim.MachineOff:         {parameter: worker, body: "{}"},
		metalsim.MachineCycle:       {parameter: worker, body: "{}"},
		metalsim.MachineReset:       {parameter: worker, body: "{}"},
		metalsim.MachineDisk:        {parameter: worker, body: "{}"},
		metalsim.MachinePXE:         {parameter: worker, body: "{}"},
		metalsim.MachineIssues:      {body: "{}"},
		metalsim.FindFirewall:       {parameter: gateway},
		metalsim.FindFirewalls:      {body: "{}"},
		metalsim.AllocateFirewall:   {body: encode(firewallIn(nodes, internet))},
		metalsim.FindImage:          {parameter: machineImage},
		metalsim.FindLatestImage:    {parameter: "ubuntu-24.4"},
		metalsim.FindSize:           {parameter: sizeID},
		metalsim.FindPartition:      {parameter: partitionID},
		metalsim.PartitionCapacity:  {body: "{}"},
		metalsim.FindProject:        {parameter: projectID},

		metalsim.SizeReservationsUsage:  {body: "{}"},
		metalsim.TryFilesystemLayout:    {body: encode(models.V1FilesystemLayoutTryRequest{Size: new(sizeID), Image: new(machineImage)})},
		metalsim.MatchFilesystemLayout:  {body: encode(models.V1FilesystemLayoutMatchRequest{Machine: &worker, Filesystemlayout: new("small")})},
		metalsim.TrySizeImageConstraint: {body: encode(models.V1SizeImageConstraintTryRequest{Size: new(sizeID), Image: new(machineImage)})},
	}
}

var _ = Describe("Replies, held against metal-go's OpenAPI file", Ordered, ContinueOnFailure, func() {
	var document *loads.Document

	BeforeAll(func() {
		// The file stands beside the source of metal-go's root package.
		entry := reflect.ValueOf(metalgo.NewDriver).Pointer()
		source, _ := runtime.FuncForPC(entry).FileLine(entry)
		document = must(loads.JSONSpec(filepath.Join(filepath.Dir(source), "metal-api.json")))
	})

	violations := func(schema *spec.Schema, body string) []error {
		var decoded any
		Expect(json.Unmarshal([]byte(body), &decoded)).To(Succeed())
		return validate.NewSchemaValidator(schema, document.Spec(), "", strfmt.Default).Validate(decoded).Errors
	}

	// call takes method and path from the file, which checks the simulator's routes and operation names as well.
	call := func(l lab, operation metalsim.Operation, request sample) (rawReply, *spec.Responses) {
		method, path, described, found := document.Analyzer.OperationForName(string(operation))
		Expect(found).To(BeTrue(), "the file has no operation %q", operation)
		path = strings.NewReplacer("{id}", request.parameter, "{ip}", request.parameter).Replace(path)
		l.ResetCalls()
		reply := l.raw(method, path, request.body)
		Expect(l.Calls()).To(ConsistOf(HaveField("Operation", operation)))
		Expect(reply.ContentType).To(Equal("application/json"))
		return reply, described.Responses
	}

	for _, operation := range metalsim.Operations() {
		It("fit for "+string(operation), func() {
			l := stockedLab()
			reply, responses := call(l, operation, samples(l)[operation])

			Expect(reply.Status).To(BeNumerically("<", http.StatusMultipleChoices), reply.Body)
			Expect(responses.StatusCodeResponses).To(HaveKey(reply.Status))
			// The file's definitions lack "type: object", so the validator would also let a string, null or [] pass.
			Expect(reply.Body).To(MatchRegexp(`^\[?\{`))
			Expect(violations(responses.StatusCodeResponses[reply.Status].Schema, reply.Body)).To(BeEmpty())
		})
	}

	It("fit for a failing health check", func() {
		l := stockedLab()
		l.SetHealth(metalsim.Unhealthy)
		reply, responses := call(l, metalsim.CheckHealth, sample{})

		Expect(reply.Status).To(Equal(http.StatusInternalServerError))
		Expect(violations(responses.StatusCodeResponses[reply.Status].Schema, reply.Body)).To(BeEmpty())
	})

	It("fit for an error only after a second decoding, as on the real server", func() {
		reply, responses := call(stockedLab(), metalsim.FindNetwork, sample{parameter: "x"})
		Expect(reply.Body).To(Equal(`"{\"statuscode\":404,\"message\":\"NotFound no network with id \\\"x\\\" found\"}"`))

		var inner string
		Expect(json.Unmarshal([]byte(reply.Body), &inner)).To(Succeed())
		Expect(violations(responses.Default.Schema, inner)).To(BeEmpty())
	})

	It("would not fit with a nested required field missing", func() {
		l := stockedLab()
		reply, responses := call(l, metalsim.FindMachine, samples(l)[metalsim.FindMachine])
		damaged := strings.Replace(reply.Body, `"networkid"`, `"renamed"`, 1)
		Expect(violations(responses.StatusCodeResponses[reply.Status].Schema, damaged)).To(ContainElement(MatchError(ContainSubstring("networkid"))))
	})
})
