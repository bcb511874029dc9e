// Package e2e_test runs the extension's binary in the sandbox.
package e2e_test

import (
	"context"
	"encoding/base64"
	"os"
	"testing"
	"time"

	"github.com/go-logr/logr"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/sets"
	logf "sigs.k8s.io/controller-runtime/pkg/log"

	configv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/config/v1alpha1"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/metalsim"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox"
)

const (
	examples     = "../../example/"
	dockerConfig = `{"auths":{"registry.example.com":{"auth":"cHVsbDpzZWNyZXQ="}}}`
)

// landscape serves every spec that needs no provider settings of its own. Each spec has its own shoot and project.
var landscape *sandbox.Sandbox

func TestE2E(t *testing.T) {
	logf.SetLogger(logr.Discard())
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(4 * time.Minute)
	SetDefaultEventuallyPollingInterval(250 * time.Millisecond)
	EnforceDefaultTimeoutsWhenUsingContexts()
	RunSpecs(t, "End to end")
}

// The containers that take minutes start first, so that the processes end together.
const (
	long    = SpecPriority(1)
	longest = SpecPriority(2)
)

var _ = BeforeSuite(func(ctx SpecContext) {
	config := example().ControllerConfiguration
	config.NetworkPolicies = &configv1alpha1.NetworkPolicies{
		IngressController: &configv1alpha1.IngressController{Namespace: "ingress", PodSelector: map[string]string{"app": "nginx"}},
	}
	config.ImagePullPolicy = "Always"
	config.Bastion.DNS.Enabled = true
	config.Audit.AllowedEgressCIDRs = []string{"10.9.0.0/24"}
	config.ImagePullSecret = &configv1alpha1.ImagePullSecret{EncodedDockerConfigJSON: base64.StdEncoding.EncodeToString([]byte(dockerConfig))}
	config.ETCD = configv1alpha1.ETCD{
		Storage:           configv1alpha1.ETCDStorage{ClassName: new("local"), EventsClassName: "cheap", Capacity: new(resource.MustParse("32Gi"))},
		Backup:            configv1alpha1.ETCDBackup{Schedule: new("0 */2 * * *"), DeltaSnapshotPeriod: new("5m")},
		IsEvictionAllowed: true,
	}
	config.Storage.Duros = configv1alpha1.DurosConfiguration{Enabled: true, PartitionConfig: map[string]configv1alpha1.DurosPartitionConfiguration{partition: {
		Endpoints: []string{"198.51.100.10:4420"}, APIEndpoint: "storage.example.com:443", AdminKey: "duros-key", AdminToken: "duros-token",
		StorageClasses: []configv1alpha1.DurosStorageClass{
			{Name: "silver", ReplicaCount: 2}, {Name: "gold", ReplicaCount: 3}, {Name: "sealed", ReplicaCount: 3, Encryption: true},
		},
	}}}
	landscape = startSandbox(ctx, sandbox.Options{Config: config})
})

// A spec that kills the provider at random can end before that has started again.
var _ = BeforeEach(func(ctx SpecContext) { Eventually(ctx, landscape.CheckProvider).Should(Succeed()) })

// startSandbox keeps the logs if a spec has failed by the time that it stops.
func startSandbox(ctx context.Context, options sandbox.Options) *sandbox.Sandbox {
	GinkgoHelper()
	dir, err := os.MkdirTemp("", "metal-e2e-")
	Expect(err).NotTo(HaveOccurred())
	options.Dir, options.Progress, options.Metal = dir, GinkgoWriter, metalsim.Options{Seed: GinkgoRandomSeed()}

	started, err := sandbox.Start(ctx, options)
	Expect(err).NotTo(HaveOccurred(), "the logs are in %s", sandbox.LogDir(dir))
	DeferCleanup(func() {
		started.Stop()
		if anySpecFailed || CurrentSpecReport().Failed() {
			AddReportEntry("The sandbox's logs", started.LogDir)
		} else {
			Expect(os.RemoveAll(dir)).To(Succeed())
		}
	})
	DeferCleanup(expectNothingForbidden, started)
	return started
}

// expectNothingForbidden checks in the audit log that the chart's roles have allowed every request of the provider.
// This also finds a refusal that the provider ignores, such as that of an event.
func expectNothingForbidden(in *sandbox.Sandbox) {
	requests, err := in.ProviderRequests()
	Expect(err).NotTo(HaveOccurred())
	forbidden := sets.New[string]()
	for _, request := range requests {
		if request.Annotations["authorization.k8s.io/decision"] == "forbid" {
			forbidden.Insert(request.Verb + " " + request.RequestURI)
		}
	}
	Expect(sets.List(forbidden)).To(BeEmpty())
}

var anySpecFailed bool

var _ = ReportAfterEach(func(report SpecReport) { anySpecFailed = anySpecFailed || report.Failed() })
