package incumbent

import (
	"cmp"
	"context"
	"encoding/json"

	extensionscontroller "github.com/gardener/gardener/extensions/pkg/controller"
	extensionsworker "github.com/gardener/gardener/extensions/pkg/controller/worker"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	machinev1alpha1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	firewallv2 "github.com/metal-stack/firewall-controller-manager/api/v2"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"
)

// LegacyImageConfig is the providerConfig of an OperatingSystemConfig whose nodes get DNS and NTP through files.
const LegacyImageConfig = `{
	"apiVersion": "metal.provider.extensions.gardener.cloud/v1alpha1", "kind": "ImageProviderConfig",
	"networkIsolation": {
		"allowedNetworks": {"ingress": ["192.0.2.0/24"], "egress": ["192.0.2.0/24", "198.51.100.0/24"]},
		"dnsServers": ["198.51.100.53", "198.51.100.54"], "ntpServers": ["198.51.100.123"],
		"registryMirrors": [{"name": "mirror", "endpoint": "https://registry.example.com", "ip": "198.51.100.80", "port": 443,
			"mirrorOf": ["docker.io", "europe-docker.pkg.dev", "ghcr.io", "quay.io", "registry.k8s.io"]}]}}`

func (e *Extension) deployWorker(ctx context.Context, worker *extensionsv1alpha1.Worker) {
	seed := e.Sandbox.Seed
	cluster, err := extensionscontroller.GetCluster(ctx, seed, e.Namespace)
	Expect(err).NotTo(HaveOccurred())
	e.SSHKey = string(worker.Spec.SSHPublicKey)
	create(ctx, seed, e.Objects("firewall"))

	var (
		deployments []client.Object
		replicas    int
	)
	for _, pool := range worker.Spec.Pools {
		hash, err := extensionsworker.WorkerPoolHash(pool, cluster, nil, nil)
		Expect(err).NotTo(HaveOccurred())
		values := e.Values
		values.Pool, values.Hash = pool, cmp.Or(e.EarlierHashes[pool.Name], hash)
		values.UserData, err = extensionsworker.FetchUserData(ctx, seed, e.Namespace, pool)
		Expect(err).NotTo(HaveOccurred())
		create(ctx, seed, values.Objects("classsecret", "class"))
		deployments, replicas = append(deployments, values.Objects("machinedeployment")...), replicas+int(pool.Minimum)

		// Each past roll has leaked a secret, and one that was cut short has left its class too.
		values.Hash = "00000"
		create(ctx, seed, values.Objects("classsecret"))
		values.Hash = "zzzzz"
		create(ctx, seed, values.Objects("classsecret", "class"))
	}
	e.allocateMachines(ctx, deployments, replicas)

	worker.Status.ProviderStatus = &runtime.RawExtension{Raw: []byte(`{
		"apiVersion": "metal.provider.extensions.gardener.cloud/v1alpha1", "kind": "WorkerStatus",
		"machineImages": [{"name": "debian", "version": "12.0.20260901", "image": "debian-12.0.20260901"}]}`)}
}

// allocateMachines borrows our driver, which adds a node template to each class when it starts, and takes those off again.
func (e *Extension) allocateMachines(ctx context.Context, deployments []client.Object, replicas int) {
	seed, classes := e.Sandbox.Seed, &machinev1alpha1.MachineClassList{}
	e.RestartMachineDriver(ctx)
	create(ctx, seed, deployments)
	Eventually(ctx, func(ctx context.Context) (phases []machinev1alpha1.MachinePhase, err error) {
		machines := &machinev1alpha1.MachineList{}
		err = seed.List(ctx, machines, client.InNamespace(e.Namespace))
		for _, machine := range machines.Items {
			phases = append(phases, machine.Status.CurrentStatus.Phase)
		}
		return phases, err
	}).Should(And(HaveLen(replicas), HaveEach(machinev1alpha1.MachineRunning)))

	Expect(seed.List(ctx, classes, client.InNamespace(e.Namespace))).To(Succeed())
	for _, class := range classes.Items {
		Expect(seed.Patch(ctx, &class, client.RawPatch(types.MergePatchType, []byte(`{"nodeTemplate": null}`)))).To(Succeed())
	}
}

// RestartMachineDriver does what the change of the driver's image does in a takeover. It expects every class to get a
// node template, without which the driver would crash.
func (e *Extension) RestartMachineDriver(ctx context.Context) {
	GinkgoHelper()
	seed, namespace := e.Sandbox.Seed, client.InNamespace(e.Namespace)
	Expect(seed.DeleteAllOf(ctx, &corev1.Pod{}, namespace, client.MatchingLabels{"role": "machine-controller-manager"})).To(Succeed())
	Eventually(ctx, func(ctx context.Context) ([]machinev1alpha1.MachineClass, error) {
		classes := &machinev1alpha1.MachineClassList{}
		err := seed.List(ctx, classes, namespace)
		return classes.Items, err
	}).Should(HaveEach(HaveField("NodeTemplate", Not(BeNil()))))
}

// storeFirewalls writes the state as a Worker reconcile does: each Firewall as YAML, with its user data and without a kind.
func (e *Extension) storeFirewalls(ctx context.Context, infrastructure *extensionsv1alpha1.Infrastructure) {
	seed, firewalls := e.Sandbox.Seed, &firewallv2.FirewallList{}
	Expect(seed.List(ctx, firewalls, client.InNamespace(e.Namespace))).To(Succeed())
	var documents []string
	for _, firewall := range firewalls.Items {
		firewall.TypeMeta, firewall.Status = metav1.TypeMeta{}, firewallv2.FirewallStatus{}
		firewall.ResourceVersion, firewall.OwnerReferences, firewall.ManagedFields = "", nil, nil
		document, err := yaml.Marshal(firewall)
		Expect(err).NotTo(HaveOccurred())
		documents = append(documents, string(document))
	}
	state, err := json.Marshal(map[string][]string{"firewalls": documents})
	Expect(err).NotTo(HaveOccurred())
	patch := client.MergeFrom(infrastructure.DeepCopy())
	infrastructure.Status.State = &runtime.RawExtension{Raw: state}
	Expect(seed.Status().Patch(ctx, infrastructure, patch)).To(Succeed())
}

// ageOperatingSystemConfigs makes the nodes date from before metal-api could set DNS and NTP.
func (e *Extension) ageOperatingSystemConfigs(ctx context.Context) {
	seed, configs := e.Sandbox.Seed, &extensionsv1alpha1.OperatingSystemConfigList{}
	Expect(seed.List(ctx, configs, client.InNamespace(e.Namespace))).To(Succeed())
	for _, config := range configs.Items {
		if config.Spec.Purpose != extensionsv1alpha1.OperatingSystemConfigPurposeReconcile {
			continue
		}
		patch := client.MergeFrom(config.DeepCopy())
		for _, path := range []string{"/etc/resolv.conf", "/etc/systemd/resolved.conf.d/dns.conf", "/etc/systemd/timesyncd.conf"} {
			config.Status.ExtensionFiles = append(config.Status.ExtensionFiles, extensionsv1alpha1.File{
				Path: path, Content: extensionsv1alpha1.FileContent{Inline: &extensionsv1alpha1.FileContentInline{Data: "# from os-metal-extension"}},
			})
		}
		Expect(seed.Status().Patch(ctx, &config, patch)).To(Succeed())
		patch = client.MergeFrom(config.DeepCopy())
		config.Spec.ProviderConfig = &runtime.RawExtension{Raw: []byte(LegacyImageConfig)}
		Expect(seed.Patch(ctx, &config, patch)).To(Succeed())
	}
}
