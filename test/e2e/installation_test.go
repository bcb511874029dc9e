package e2e_test

import (
	"context"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"

	operatorv1alpha1 "github.com/gardener/gardener/pkg/apis/operator/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/cli/manifest"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/kube"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/metalsim"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/programs"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox/charts"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox/pods"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox/seed"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/yamlfile"
)

func onlyDocument(path string) manifest.Document {
	GinkgoHelper()
	documents, err := yamlfile.Read(path)
	Expect(err).NotTo(HaveOccurred())
	Expect(documents).To(HaveLen(1))
	return documents[0]
}

func createStrictly(ctx context.Context, in client.Client, document manifest.Document, options ...client.CreateOption) error {
	object := &unstructured.Unstructured{}
	Expect(object.UnmarshalJSON(document.JSON)).To(Succeed())
	return in.Create(ctx, object, append(options, client.FieldValidation("Strict"))...)
}

var _ = Describe("The registration", func() {
	var extension operatorv1alpha1.Extension
	BeforeEach(func() { Expect(yamlfile.Decode(onlyDocument(examples+"extension.yaml"), &extension)).To(Succeed()) })

	It("names exactly the kinds for which the binary runs a controller", func(ctx SpecContext) {
		registration, err := charts.ReadRegistration("")
		Expect(err).NotTo(HaveOccurred())
		Expect(extension.Spec.Resources).To(Equal(registration.Registration.Spec.Resources))

		var registered []string
		for _, resource := range extension.Spec.Resources {
			if resource.Type == "metal" {
				registered = append(registered, strings.ToLower(resource.Kind))
			} else {
				registered = append(registered, strings.TrimPrefix(resource.Type, "metal-"))
			}
		}
		Eventually(ctx, func(ctx context.Context) (running []string) {
			for _, match := range regexp.MustCompile(`controller_runtime_max_concurrent_reconciles\{controller="(.+)"}`).FindAllStringSubmatch(get(ctx, landscape.Provider.MetricsAddress, "/metrics"), -1) {
				// These serve no kind of their own.
				if !regexp.MustCompile("^(heartbeat|healthcheck|webhook-certificate|firewall|wipe-consent|environments-revocation)").MatchString(match[1]) {
					running = append(running, match[1])
				}
			}
			return running
		}).Should(ConsistOf(registered))
	})

	It("as an Extension passes gardener-operator's CRD", func(ctx SpecContext) {
		gardener, err := programs.ModuleDir(ctx, "github.com/gardener/gardener")
		Expect(err).NotTo(HaveOccurred())
		Expect(createStrictly(ctx, landscape.Seed, onlyDocument(filepath.Join(gardener, "example", "operator", "10-crd-operator.gardener.cloud_extensions.yaml")))).To(Succeed())
		Eventually(ctx, createStrictly).WithArguments(landscape.Seed, onlyDocument(examples+"extension.yaml"), client.DryRunAll).Should(Succeed())
	})
})

var _ = Describe("Two replicas", func() {
	It("both serve webhooks, and one finishes what the other had begun when it died", func(ctx SpecContext) {
		const mirrored = "mirror.example.com/gardener-extension-provider-metal@sha256:0123"
		own := startSandbox(ctx, sandbox.Options{ProviderValues: "{replicaCount: 2, image: {repository: mirror.example.com/gardener-extension-provider-metal, tag: 'sha256:0123'}}"})
		Expect(own.Provider.Replicas).To(HaveLen(2))
		metrics := func(replica seed.Replica) string { return get(ctx, replica.MetricsAddress, "/metrics") }
		const leading = `leader_election_master_status{name="provider-metal-leader-election"} 1`
		leader, standby := own.Provider.Replicas[0], own.Provider.Replicas[1]
		if !strings.Contains(metrics(leader), leading) {
			leader, standby = standby, leader
		}
		Expect(metrics(leader)).To(ContainSubstring(leading))
		Expect(metrics(standby)).NotTo(Or(ContainSubstring(leading), ContainSubstring(`controller="infrastructure"`)))
		lease := read[coordinationv1.Lease](ctx, own.Seed, client.ObjectKey{Namespace: own.Provider.Namespace, Name: "provider-metal-leader-election"})
		firstHolder := *lease.Spec.HolderIdentity

		By("killing the leader while metal-api allocates its network, so that it never learns of it")
		s, asked, dead := newShoot(ctx, own, example()), make(chan struct{}), make(chan struct{})
		die := sync.OnceFunc(func() { close(dead) })
		DeferCleanup(die)
		own.Metal.Inject(metalsim.Fault{Operation: metalsim.AllocateNetwork, Times: 1, Effect: metalsim.Before(func() {
			close(asked)
			<-dead
		})})
		reconciled := inBackground(ctx, s.ReconcileInfrastructure)
		Eventually(ctx, asked).Should(BeClosed())
		Expect(own.Crash(leader.Pod)).To(Succeed())
		Eventually(ctx, func(ctx context.Context) error { return pods.Check(read[corev1.Pod](ctx, own.Seed, leader.Pod)) }).Should(MatchError(ContainSubstring("crashed")))
		// The standby goes by the duration in the Lease, so the spec decides when the lease expires.
		Expect(own.Seed.Patch(ctx, lease, kube.MergePatch(`{"spec": {"leaseDurationSeconds": 3600}}`))).To(Succeed())
		die()

		By("asking the other for a mutation while the dead one still holds the lease")
		Expect(s.sidecar(ctx)).To(And(HaveField("Image", mirrored), HaveField("ImagePullPolicy", corev1.PullIfNotPresent)))
		Expect(own.Seed.Patch(ctx, lease, kube.MergePatch(`{"spec": {"leaseDurationSeconds": 1}}`))).To(Succeed())
		Expect(lease.Spec.HolderIdentity).To(HaveValue(Equal(firstHolder)))

		Expect(reconciled()).To(Succeed())
		Expect(metrics(standby)).To(ContainSubstring(leading))
		Expect(s.networks()).To(HaveLen(1))
		Expect(changes(own.Metal)).To(HaveExactElements(metalsim.AllocateNetwork))

		By("rolling to a new configuration, by updating only the chart's values")
		const overrideStockDriver = `imageVectorOverwrite: "images:\n- {name: ` + sidecarName + `, repository: mirror.example.com/stock, tag: v0.1.29}"`
		Expect(own.UpdateProvider(ctx, "config: {imagePullPolicy: Never}\n"+overrideStockDriver)).To(Succeed())
		Expect(own.Provider.Replicas).To(HaveExactElements(HaveField("Pod", Not(BeElementOf(leader.Pod, standby.Pod)))))
		sidecar := newShoot(ctx, own, example()).sidecar(ctx)
		Expect(sidecar.ImagePullPolicy).To(Equal(corev1.PullNever))

		By("ignoring the override of the stock driver's image, and logging that")
		Expect(sidecar.Image).To(ContainSubstring("/" + extensionName + ":"))
		Expect(sidecar.Args[0]).To(Equal("machine-controller"))
		Expect(os.ReadFile(own.Provider.LogFile)).To(MatchRegexp("Ignoring the image override.*" + sidecarName))
		Expect(s.DeleteInfrastructure(ctx)).To(Succeed())
		s.expectNothingLeft()
	})
})
