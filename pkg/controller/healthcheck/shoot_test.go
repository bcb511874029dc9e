package healthcheck_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	v1beta1helper "github.com/gardener/gardener/pkg/api/core/v1beta1/helper"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	machinev1alpha1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	firewallv2 "github.com/metal-stack/firewall-controller-manager/api/v2"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/rand"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/apiserver"
)

// testShoot starts out healthy. A spec then breaks one thing.
type testShoot struct {
	api       apiserver.Server
	namespace string
}

func newShoot(ctx context.Context, api apiserver.Server, networkType string) *testShoot {
	s := &testShoot{api: api, namespace: "shoot--dev--" + rand.String(6)}
	for server, namespace := range map[apiserver.Server]string{seed: s.namespace, api: "metallb-system"} {
		Expect(client.IgnoreAlreadyExists(server.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace}}))).To(Succeed())
	}
	create(ctx, seed, &corev1.Secret{ObjectMeta: s.meta("gardener"), Data: map[string][]byte{"kubeconfig": api.Environment.KubeConfig}}, "")
	create(ctx, seed, &extensionsv1alpha1.Cluster{ObjectMeta: metav1.ObjectMeta{Name: s.namespace}, Spec: extensionsv1alpha1.ClusterSpec{
		CloudProfile: runtime.RawExtension{Raw: []byte(`{"apiVersion": "core.gardener.cloud/v1beta1", "kind": "CloudProfile"}`)},
		Shoot:        runtime.RawExtension{Raw: []byte(`{"apiVersion": "core.gardener.cloud/v1beta1", "kind": "Shoot", "spec": {"networking": {"type": "` + networkType + `"}}}`)},
	}}, "")

	createDeployment(ctx, seed, s.meta("cloud-controller-manager"))
	createDeployment(ctx, seed, s.meta("firewall-controller-manager"))
	for _, name := range []string{"extension-controlplane-shoot", "extension-controlplane-storageclasses"} {
		create(ctx, seed, &resourcesv1alpha1.ManagedResource{ObjectMeta: s.meta(name), Spec: resourcesv1alpha1.ManagedResourceSpec{SecretRefs: []corev1.LocalObjectReference{}}},
			`{"observedGeneration": 1, "conditions": `+conditions("", "ResourcesApplied", "ResourcesHealthy")+`}`)
	}
	create(ctx, seed, &firewallv2.FirewallDeployment{ObjectMeta: s.meta("shoot-firewall"), Spec: firewallv2.FirewallDeploymentSpec{
		Template: firewallv2.FirewallTemplateSpec{Spec: firewallv2.FirewallSpec{Networks: []string{}}},
	}}, deploymentStatus(1, 1, ""))
	s.createFirewall(ctx, "old", "")

	createDeployment(ctx, api, metalLBMeta("controller"))
	create(ctx, api, &corev1.ConfigMap{ObjectMeta: metalLBMeta("health"), Data: map[string]string{"configLoaded": "true", "configStale": "false"}}, "")
	create(ctx, api, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "node"}}, `{"conditions": [{"type": "Ready", "status": "True"}]}`)
	create(ctx, seed, &machinev1alpha1.Machine{ObjectMeta: s.meta("node")}, `{"currentStatus": {"phase": "Running"}}`)

	metal := extensionsv1alpha1.DefaultSpec{Type: "metal"}
	create(ctx, seed, &extensionsv1alpha1.ControlPlane{ObjectMeta: s.meta("web"), Spec: extensionsv1alpha1.ControlPlaneSpec{DefaultSpec: metal}}, "")
	create(ctx, seed, &extensionsv1alpha1.Worker{ObjectMeta: s.meta("web"), Spec: extensionsv1alpha1.WorkerSpec{DefaultSpec: metal, Pools: []extensionsv1alpha1.WorkerPool{}}}, "")
	return s
}

func (s *testShoot) meta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: s.namespace, Name: name}
}

func metalLBMeta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: "metallb-system", Name: name}
}

// create makes an object with the given status, for the length of the spec.
func create(ctx context.Context, server apiserver.Server, object client.Object, status string) {
	GinkgoHelper()
	Expect(server.Create(ctx, object)).To(Succeed())
	DeferCleanup(func(ctx SpecContext) error { return client.IgnoreNotFound(server.Delete(ctx, object)) })
	if status != "" {
		setStatus(ctx, server, object, status)
	}
}

func setStatus(ctx context.Context, server apiserver.Server, object client.Object, status string) {
	GinkgoHelper()
	Expect(server.Status().Patch(ctx, object, mergePatch(`{"status": `+status+`}`))).To(Succeed())
}

func mergePatch(json string) client.Patch { return client.RawPatch(types.MergePatchType, []byte(json)) }

func createDeployment(ctx context.Context, server apiserver.Server, meta metav1.ObjectMeta) {
	GinkgoHelper()
	labels := map[string]string{"app": meta.Name}
	create(ctx, server, &appsv1.Deployment{ObjectMeta: meta, Spec: appsv1.DeploymentSpec{
		Selector: &metav1.LabelSelector{MatchLabels: labels},
		Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: labels}, Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "c", Image: "i"}}}},
	}}, `{"observedGeneration": 1, "replicas": 1, "readyReplicas": 1, "conditions": [{"type": "Available", "status": "True"}]}`)
}

// createFirewall makes a running Firewall whose conditions all hold, but for the failing one.
func (s *testShoot) createFirewall(ctx context.Context, name, failing string) {
	GinkgoHelper()
	create(ctx, seed, &firewallv2.Firewall{ObjectMeta: s.meta(name), Spec: firewallv2.FirewallSpec{Networks: []string{}}}, firewallStatus(failing))
}

func firewallStatus(failing string) string {
	return `{"phase": "Running", "conditions": ` + conditions(failing, "Created", "Ready", "Connected", "SeedConnected", "Distance", "Provisioned") + `}`
}

func deploymentStatus(target, ready int, failing string) string {
	return fmt.Sprintf(`{"targetReplicas": %d, "readyReplicas": %d, "progressingReplicas": 0, "unhealthyReplicas": %d, "observedRevision": 0, "conditions": %s}`,
		target, ready, target-ready, conditions(failing, "Progressing"))
}

func conditions(failing string, kinds ...string) string {
	var list []gardencorev1beta1.Condition
	for _, kind := range kinds {
		condition := gardencorev1beta1.Condition{
			Type: gardencorev1beta1.ConditionType(kind), Status: gardencorev1beta1.ConditionTrue, LastTransitionTime: metav1.Now(), LastUpdateTime: metav1.Now(),
		}
		if kind == failing {
			condition.Status, condition.Message = gardencorev1beta1.ConditionFalse, "its own explanation"
		}
		list = append(list, condition)
	}
	encoded, err := json.Marshal(list)
	Expect(err).NotTo(HaveOccurred())
	return string(encoded)
}

// check asks for a run of the checks, and returns the condition as it is now.
func (s *testShoot) check(ctx context.Context, kind gardencorev1beta1.ConditionType) (*gardencorev1beta1.Condition, error) {
	cluster := &extensionsv1alpha1.Cluster{ObjectMeta: metav1.ObjectMeta{Name: s.namespace}}
	controlPlane, worker, key := &extensionsv1alpha1.ControlPlane{}, &extensionsv1alpha1.Worker{}, client.ObjectKey{Namespace: s.namespace, Name: "web"}
	err := errors.Join(
		seed.Patch(ctx, cluster, mergePatch(fmt.Sprintf(`{"metadata": {"annotations": {"asked": "%d"}}}`, time.Now().UnixNano()))),
		seed.Get(ctx, key, controlPlane),
		seed.Get(ctx, key, worker),
	)
	return v1beta1helper.GetCondition(append(controlPlane.Status.Conditions, worker.Status.Conditions...), kind), err
}

func (s *testShoot) expect(ctx context.Context, kind gardencorev1beta1.ConditionType, status gardencorev1beta1.ConditionStatus, message string) {
	GinkgoHelper()
	Eventually(ctx, s.check).WithArguments(kind).Should(And(Not(BeNil()), HaveField("Status", status), HaveField("Message", MatchRegexp(message))))
}
