package status_test

import (
	"context"
	"encoding/json"
	"strings"
	"testing"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	clienttesting "k8s.io/client-go/testing"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/cli/status"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/scheme"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/metalsim"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/runningshoot"
)

var (
	kinds = scheme.New()
	sim   *metalsim.Simulator
)

func TestStatus(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "status")
}

var _ = BeforeEach(func() {
	sim = runningshoot.StartMetal(20)
	DeferCleanup(sim.Close)
})

// newShoot returns a shoot with two installed nodes.
func newShoot(ctx context.Context, project, name string) *runningshoot.Shoot {
	defer sim.FinishJobs()
	return runningshoot.New(ctx, sim, project, name, 2)
}

// seedWith returns a seed in memory.
func seedWith(shoots ...*runningshoot.Shoot) client.Reader {
	name := func(object client.Object) []string { return []string{object.GetName()} }
	builder := fake.NewClientBuilder().WithScheme(kinds).
		// The default tracker keeps managed fields, which is slow.
		WithObjectTracker(clienttesting.NewObjectTracker(kinds, serializer.NewCodecFactory(kinds).UniversalDecoder())).
		WithIndex(&extensionsv1alpha1.Cluster{}, "metadata.name", name).
		WithIndex(&corev1.Secret{}, "metadata.name", name)
	for _, s := range shoots {
		for _, object := range s.Objects() {
			builder.WithObjects(object.DeepCopyObject().(client.Object))
		}
	}
	return builder.Build()
}

// read expects that no secret is printed, and that metal-api is only read.
func read(ctx context.Context, seed client.Reader, options status.Options) (status.Result, string) {
	GinkgoHelper()
	sim.ResetCalls()
	result, err := status.Read(ctx, seed, options)
	Expect(err).NotTo(HaveOccurred())
	var text strings.Builder
	Expect(result.WriteText(&text)).To(Succeed())
	encoded, err := json.Marshal(result)
	Expect(text.String()+string(encoded), err).NotTo(Or(ContainSubstring(runningshoot.UserData), ContainSubstring(fixture.HMAC)))
	Expect(sim.Calls()).NotTo(ContainElement(HaveField("Operation", Not(BeElementOf(metalsim.FindMachines, metalsim.MachineIssues, metalsim.FindNetworks, metalsim.FindIPs)))))
	return result, text.String()
}

// page returns a shoot's full status and its text.
func page(ctx context.Context, s *runningshoot.Shoot) (status.Shoot, string) {
	GinkgoHelper()
	result, text := read(ctx, seedWith(s), status.Options{Namespaces: []string{s.Namespace}})
	Expect(result.Shoots).To(HaveLen(1))
	return result.Shoots[0], text
}
