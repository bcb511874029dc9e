package e2e_test

import (
	"context"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/programs"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox"
)

func writeFile(name, content string) string {
	GinkgoHelper()
	path := filepath.Join(GinkgoT().TempDir(), name)
	Expect(os.WriteFile(path, []byte(content), 0o600)).To(Succeed())
	return path
}

func get(ctx context.Context, address, path string) string {
	GinkgoHelper()
	status, body := getWithStatus(ctx, address, path)
	Expect(status).To(Equal(http.StatusOK), body)
	return body
}

func getWithStatus(ctx context.Context, address, path string) (int, string) {
	GinkgoHelper()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+address+path, nil)
	Expect(err).NotTo(HaveOccurred())
	response, err := http.DefaultClient.Do(request)
	Expect(err).NotTo(HaveOccurred())
	defer func() { Expect(response.Body.Close()).To(Succeed()) }()
	body, err := io.ReadAll(response.Body)
	Expect(err).NotTo(HaveOccurred())
	return response.StatusCode, string(body)
}

var _ = Describe("The binary", Ordered, ContinueOnFailure, func() {
	var binary string
	BeforeAll(func(ctx SpecContext) {
		paths, err := programs.Ensure(ctx, GinkgoWriter, programs.Extension)
		Expect(err).NotTo(HaveOccurred())
		binary = paths[programs.Extension]
	})
	run := func(ctx context.Context, args ...string) (string, error) {
		command := exec.CommandContext(ctx, binary, args...)
		// Whatever gets as far as a cluster must find the sandbox's, and not the developer's.
		command.Env = []string{"KUBECONFIG=" + landscape.SeedKubeconfig}
		output, err := command.CombinedOutput()
		return string(output), err
	}

	It("tells its version in every subcommand", func(ctx SpecContext) {
		for _, args := range [][]string{{"--version"}, {"provider", "--version"}, {"machine-controller", "--version"}} {
			Expect(run(ctx, args...)).To(MatchRegexp(`^gardener-extension \S+ \(Gardener v1\.\d+\.\d+\)\n$`))
		}
	})

	It("has the flags that operators pass", func(ctx SpecContext) {
		help, err := run(ctx, "provider", "--help")
		Expect(err).NotTo(HaveOccurred())
		for _, flag := range []string{
			"config-file", "kubeconfig", "gardener-version", "leader-election", "leader-election-id", "log-level", "metrics-bind-address",
			"health-bind-address", "ignore-operation-annotation", "disable-controllers", "disable-webhooks", "webhook-config-namespace",
			"webhook-config-server-port", "webhook-config-service-port", "heartbeat-namespace", "heartbeat-renew-interval-seconds",
			"controlplane-max-concurrent-reconciles", "infrastructure-max-concurrent-reconciles", "worker-max-concurrent-reconciles",
			"healthcheck-max-concurrent-reconciles",
		} {
			Expect(help).To(ContainSubstring("--" + flag + " "))
		}
	})

	DescribeTable("stops at start, and says why, with", func(ctx SpecContext, config string, flags []string, message string) {
		path := writeFile("config.yaml", "apiVersion: metal.provider.extensions.config.gardener.cloud/v1alpha1\nkind: ControllerConfiguration\n"+config)
		output, err := run(ctx, append([]string{"provider", "--config-file=" + path}, flags...)...)
		Expect(err).To(MatchError("exit status 1"))
		Expect(output).To(ContainSubstring(message))
	},
		Entry("a bad field", "firewallInternalPrefixes: [nonsense]", nil, "firewallInternalPrefixes[0]"),
		Entry("no configuration file", "", []string{"--config-file="}, "--config-file is required"),
		Entry("an unknown controller", "", []string{"--disable-controllers=nonsense"}, `"nonsense"`),
	)
})

var _ = Describe("The running provider", func() {
	It("is healthy, ready and measured", func(ctx SpecContext) {
		Expect(get(ctx, landscape.Provider.HealthAddress, "/healthz")).To(Equal("ok"))
		// The readiness check gives the informers a millisecond, so a busy provider fails it now and then.
		Eventually(ctx, func(g Gomega) {
			status, body := getWithStatus(ctx, landscape.Provider.HealthAddress, "/readyz")
			g.Expect(status).To(Equal(http.StatusOK), body)
		}).Should(Succeed())
		Eventually(ctx, get).WithArguments(landscape.Provider.MetricsAddress, "/metrics").Should(ContainSubstring(`controller_runtime_reconcile_total{controller="infrastructure"`))
	})

	It("has its namespace, its seed's name and Gardener's version from gardenlet", func(ctx SpecContext) {
		Expect(read[corev1.Namespace](ctx, landscape.Seed, client.ObjectKey{Name: landscape.Provider.Namespace}).Labels).To(And(
			HaveKeyWithValue("controllerregistration.core.gardener.cloud/name", "provider-metal"),
			HaveKeyWithValue("pod-security.kubernetes.io/enforce", "restricted"),
		))
		Expect(read[corev1.Pod](ctx, landscape.Seed, landscape.Provider.Pod).Spec.Containers).To(ConsistOf(And(
			HaveField("Env", ContainElement(corev1.EnvVar{Name: "SEED_NAME", Value: "seed"})),
			HaveField("Args", ContainElement(HavePrefix("--gardener-version=v1."))),
		)))
	})

	It("leads and keeps a heartbeat", func(ctx SpecContext) {
		Eventually(ctx, func(ctx context.Context) []coordinationv1.Lease {
			return list(ctx, landscape.Seed, &coordinationv1.LeaseList{}, client.InNamespace(landscape.Provider.Namespace)).Items
		}).Should(ConsistOf(HaveField("Name", "provider-metal-leader-election"), HaveField("Name", "gardener-extension-heartbeat")))
	})

	It("has installed its CRDs, protected from deletion", func(ctx SpecContext) {
		for _, resource := range []string{"firewalls.firewall", "firewallsets.firewall", "firewalldeployments.firewall", "duros.storage"} {
			Expect(read[apiextensionsv1.CustomResourceDefinition](ctx, landscape.Seed, client.ObjectKey{Name: resource + ".metal-stack.io"}).Labels).To(
				HaveKeyWithValue("gardener.cloud/deletion-protected", "true"))
		}
	})
})

var _ = Describe("An operator", func() {
	It("disables both webhooks with controlplane, and a controller by its name", func(ctx SpecContext) {
		own := startSandbox(ctx, sandbox.Options{ProviderValues: "{disableWebhooks: [controlplane, shoot], disableControllers: [worker, healthcheck]}"})
		Eventually(ctx, func(ctx context.Context) string { return get(ctx, own.Provider.MetricsAddress, "/metrics") }).Should(ContainSubstring(`controller="infrastructure"`))
		Expect(get(ctx, own.Provider.MetricsAddress, "/metrics")).NotTo(Or(ContainSubstring(`controller="worker"`), ContainSubstring(`webhook="/controlplane`)))
		config := &admissionregistrationv1.MutatingWebhookConfiguration{}
		Eventually(ctx, own.Seed.Get).WithArguments(client.ObjectKey{Name: extensionName}, config).Should(Succeed())
		Expect(config.Webhooks).NotTo(ContainElement(HaveField("Name", HavePrefix("controlplane"))))
	})
})
