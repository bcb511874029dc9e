package impact_test

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
	extensionsworker "github.com/gardener/gardener/extensions/pkg/controller/worker"
	"github.com/gardener/gardener/imagevector"
	v1beta1helper "github.com/gardener/gardener/pkg/api/core/v1beta1/helper"
	gardencorevalidation "github.com/gardener/gardener/pkg/api/core/validation"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"github.com/gardener/gardener/pkg/component/extensions/operatingsystemconfig"
	workerdeployer "github.com/gardener/gardener/pkg/component/extensions/worker"
	gardenletfeatures "github.com/gardener/gardener/pkg/gardenlet/features"
	imagevectorutils "github.com/gardener/gardener/pkg/utils/imagevector"
	fakesecretsmanager "github.com/gardener/gardener/pkg/utils/secrets/manager/fake"
	machinev1alpha1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	machinecontroller "github.com/gardener/machine-controller-manager/pkg/controller"
	"github.com/go-logr/logr"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/util/validation/field"
	clienttesting "k8s.io/client-go/testing"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/admission/apiserver"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/admission/impact"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/scheme"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fakegarden"
)

// The predictions imitate parts of gardenlet and machine-controller-manager. These specs fail when a new release of
// either comes to differ.

// deployedPool returns the first pool as gardenlet's own deployers write it into the Worker.
func deployedPool(ctx context.Context, shoot *gardencorev1beta1.Shoot) extensionsv1alpha1.WorkerPool {
	GinkgoHelper()
	const namespace = "shoot--dev--demo"
	gardenletfeatures.RegisterFeatureGates()
	seedScheme := scheme.New()
	// The builder's own tracker takes far longer to set up than a spec takes to run.
	tracker := clienttesting.NewObjectTracker(seedScheme, serializer.NewCodecFactory(seedScheme).UniversalDecoder())
	seed := fake.NewClientBuilder().WithScheme(seedScheme).WithObjectTracker(tracker).Build()
	for _, name := range []string{"ca", "ca-kubelet"} {
		Expect(seed.Create(ctx, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}})).To(Succeed())
	}
	images := map[string]*imagevectorutils.Image{}
	for _, image := range imagevector.Containers() {
		images[image.Name] = &imagevectorutils.Image{Name: image.Name, Repository: new("example.com/" + image.Name), Tag: new("v1.0.0")}
	}

	kubernetes, localDNS := shoot.Spec.Kubernetes, v1beta1helper.IsNodeLocalDNSEnabled(shoot.Spec.SystemComponents)
	values := &operatingsystemconfig.Values{
		Namespace: namespace, KubernetesVersion: semver.MustParse(kubernetes.Version), Workers: shoot.Spec.Provider.Workers,
		OriginalValues: operatingsystemconfig.OriginalValues{Images: images, KubeletConfig: kubernetes.Kubelet, KubeProxyConfig: kubernetes.KubeProxy, NodeLocalDNSEnabled: localDNS},
	}
	if credentials := shoot.Status.Credentials; credentials != nil {
		values.CredentialsRotationStatus = credentials.Rotation
	}
	configs := operatingsystemconfig.New(logr.Discard(), seed, fakesecretsmanager.New(seed, namespace), values, 0, 0, 0)
	Expect(configs.Deploy(ctx)).To(Succeed())
	byPool := configs.WorkerPoolNameToOperatingSystemConfigsMap()
	for _, config := range byPool {
		config.Init.SecretName = new("user-data")
	}

	deployer := workerdeployer.New(logr.Discard(), seed, &workerdeployer.Values{
		Namespace: namespace, Name: shoot.Name, Workers: values.Workers, KubernetesVersion: values.KubernetesVersion, KubeletConfig: kubernetes.Kubelet,
		WorkerPoolNameToOperatingSystemConfigsMap: byPool, NodeLocalDNSEnabled: localDNS,
	}, 0, 0, 0)
	Expect(deployer.Deploy(ctx)).To(Succeed())
	worker, err := deployer.Get(ctx)
	Expect(err).NotTo(HaveOccurred())
	return worker.Spec.Pools[0]
}

var _ = DescribeTable("WorkerPool has the hash and the labels of the pool that gardenlet deploys, with", func(ctx SpecContext, changes ...string) {
	for _, strategy := range []edits{nil, inPlace} {
		object, _ := fakegarden.Defaulted(shoot.With(strategy...).With(changes...), profile, nil)
		ours, err := impact.WorkerPool(object.Shoot, object.Spec.Provider.Workers[0])
		Expect(err).NotTo(HaveOccurred())
		deployed := deployedPool(ctx, object.DeepCopy())
		wanted, err := extensionsworker.WorkerPoolHash(deployed, object.Cluster(), nil, nil)
		Expect(err).NotTo(HaveOccurred())
		Expect(extensionsworker.WorkerPoolHash(ours, object.Cluster(), nil, nil)).To(Equal(wanted))
		Expect(ours.Labels).To(Equal(deployed.Labels))
	}
},
	Entry("the defaults"),
	Entry("the shoot's kubelet settings", "/spec/kubernetes/kubelet = {cpuManagerPolicy: static, evictionHard: {memoryAvailable: 1Gi}, kubeReserved: {cpu: 1}}"),
	Entry("the pool's own version and kubelet", pool+"/kubernetes = {version: 1.33.5, kubelet: {maxPods: 50}}"),
	Entry("node-local DNS before 1.34", version+"1.33.5", localDNS),
	Entry("node-local DNS and IPVS", localDNS, "/spec/kubernetes/kubeProxy/mode = IPVS"),
	Entry("the pool's other fields", pool+"/labels = {a: b}", pool+"/taints = [{key: a, effect: NoSchedule}]", pool+"/volume = {size: 50Gi}",
		pool+"/providerConfig = {a: b}", pool+"/sysctls = {a: b}", pool+"/zones = [partition-a]"),
	Entry("rotated credentials", "/status/credentials/rotation = {certificateAuthorities: {lastInitiationTime: '2026-01-01T00:00:00Z'}, "+
		"serviceAccountKey: {lastInitiationTime: '2026-02-01T00:00:00Z', pendingWorkersRollouts: [{name: default}]}}"),
)

var _ = It("Every operation that Gardener knows is classified as rolling a pool or not", func() {
	rolling := edits{"rollout-workers=default", "rotate-ca-start", "rotate-credentials-start", "rotate-rollout-workers=default", "rotate-serviceaccount-key-start"}
	others := edits{
		"force-in-place-update", "maintain", "reconcile", "renew-garden-access-secrets", "renew-workload-identity-tokens", "retry",
		"rotate-ca-complete", "rotate-ca-start-without-workers-rollout", "rotate-credentials-complete", "rotate-credentials-start-without-workers-rollout",
		"rotate-etcd-encryption-key", "rotate-etcd-encryption-key-complete", "rotate-etcd-encryption-key-start", "rotate-observability-credentials",
		"rotate-serviceaccount-key-complete", "rotate-serviceaccount-key-start-without-workers-rollout", "rotate-ssh-keypair",
	}
	var classified []string
	for _, text := range slices.Concat(rolling, others) {
		Expect(predict(nil, edits{operation + text})[0].Wipes()).To(Equal(slices.Contains(rolling, text)), text)
		classified = append(classified, strings.TrimSuffix(text, "=default"))
	}

	// Gardener does not export its operations, but lists them when it refuses an unknown one.
	unknown, _ := fakegarden.Defaulted(shoot.With(operation+"unknown"), profile, nil)
	var refusal *field.Error
	Expect(apiserver.Check(func() field.ErrorList { return gardencorevalidation.ValidateShoot(apiserver.Internal(unknown.Shoot)) })).To(ContainElement(HaveField("BadValue", "unknown"), &refusal))
	known := strings.Split(strings.ReplaceAll(strings.TrimPrefix(refusal.Detail, "supported values: "), `"`, ""), ", ")
	Expect(known).To(ConsistOf(classified), "find out whether a new operation replaces machines, and add it to requestsFor if it does")
})

var _ = DescribeTable("A roll needs as many spare servers as machine-controller-manager creates at its start:", func(strategy string, running, wanted int32, surge string) {
	size := func(n int32) edits {
		return edits{fmt.Sprint(pool+"/minimum = ", n), fmt.Sprint(pool+"/maximum = ", n)}
	}
	before := append(size(running), pool+"/updateStrategy = "+strategy, imageVersion+"'12.0'", pool+"/maxSurge = "+surge)
	change := predict(before, append(size(wanted), version+"1.35.4"))[0]

	config := machinev1alpha1.UpdateConfiguration{MaxSurge: fakegarden.Decode[gardencorev1beta1.Shoot](shoot.With(before...)).Spec.Provider.Workers[0].MaxSurge}
	deployment := &machinev1alpha1.MachineDeployment{Spec: machinev1alpha1.MachineDeploymentSpec{Replicas: wanted, Strategy: map[string]machinev1alpha1.MachineDeploymentStrategy{
		"AutoRollingUpdate": {Type: machinev1alpha1.RollingUpdateMachineDeploymentStrategyType, RollingUpdate: &machinev1alpha1.RollingUpdateMachineDeployment{UpdateConfiguration: config}},
		"AutoInPlaceUpdate": {Type: machinev1alpha1.InPlaceUpdateMachineDeploymentStrategyType,
			InPlaceUpdate: &machinev1alpha1.InPlaceUpdateMachineDeployment{UpdateConfiguration: config, OrchestrationType: machinev1alpha1.OrchestrationTypeAuto}},
		"ManualInPlaceUpdate": {Type: machinev1alpha1.InPlaceUpdateMachineDeploymentStrategyType,
			InPlaceUpdate: &machinev1alpha1.InPlaceUpdateMachineDeployment{UpdateConfiguration: config, OrchestrationType: machinev1alpha1.OrchestrationTypeManual}},
	}[strategy]}}
	oldSet := &machinev1alpha1.MachineSet{Spec: machinev1alpha1.MachineSetSpec{Replicas: running}, Status: machinev1alpha1.MachineSetStatus{Replicas: running}}
	created, err := machinecontroller.NewISNewReplicas(deployment, []*machinev1alpha1.MachineSet{oldSet}, &machinev1alpha1.MachineSet{})
	Expect(err).NotTo(HaveOccurred())
	Expect(change.Spare).To(Equal(impact.Count{Min: int(created), Max: int(created)}))
},
	Entry(nil, "AutoRollingUpdate", int32(3), int32(3), "1"),
	Entry(nil, "AutoRollingUpdate", int32(3), int32(3), "0"),
	Entry(nil, "AutoRollingUpdate", int32(3), int32(3), "34%"),
	Entry(nil, "AutoRollingUpdate", int32(2), int32(2), "5"),
	Entry(nil, "AutoRollingUpdate", int32(2), int32(4), "1"),
	Entry(nil, "AutoRollingUpdate", int32(4), int32(2), "1"),
	Entry(nil, "AutoInPlaceUpdate", int32(3), int32(3), "0"),
	Entry(nil, "AutoInPlaceUpdate", int32(3), int32(3), "50%"),
	Entry(nil, "AutoInPlaceUpdate", int32(2), int32(4), "1"),
	Entry(nil, "ManualInPlaceUpdate", int32(3), int32(3), "1"),
)
