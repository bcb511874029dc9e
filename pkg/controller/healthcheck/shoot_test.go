package healthcheck_test

import (
	"context"
	"encoding/json"
	"fmt"

	extensionshealthcheck "github.com/gardener/gardener/extensions/pkg/controller/healthcheck"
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
	"k8s.io/apimachinery/pkg/util/rand"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/controller/healthcheck"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/kube"
)

// testShoot starts out healthy. A spec then breaks one thing.
type testShoot struct{ namespace string }

// newNamespace makes a shoot that has only its kubeconfig and its Cluster resource.
func newNamespace(ctx context.Context, networkType string) *testShoot {
	s := &testShoot{namespace: "shoot--dev--" + rand.String(6)}
	create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: s.namespace}}, "")
	create(ctx, &corev1.Secret{ObjectMeta: s.meta("gardener"), Data: map[string][]byte{"kubeconfig": server.Environment.KubeConfig}}, "")
	create(ctx, &extensionsv1alpha1.Cluster{ObjectMeta: metav1.ObjectMeta{Name: s.namespace}, Spec: extensionsv1alpha1.ClusterSpec{
		CloudProfile: runtime.RawExtension{Raw: []byte(`{"apiVersion": "core.gardener.cloud/v1beta1", "kind": "CloudProfile"}`)},
		Shoot:        runtime.RawExtension{Raw: []byte(`{"apiVersion": "core.gardener.cloud/v1beta1", "kind": "Shoot", "spec": {"networking": {"type": "` + networkType + `"}}}`)},
	}}, "")
	return s
}

// newControlPlane adds what the checks read in the seed.
func newControlPlane(ctx context.Context, networkType string) *testShoot {
	s := newNamespace(ctx, networkType)
	createDeployment(ctx, s.meta("cloud-controller-manager"))
	createDeployment(ctx, s.meta("firewall-controller-manager"))
	for _, name := range []string{"extension-controlplane-shoot", "extension-controlplane-storageclasses"} {
		create(ctx, &resourcesv1alpha1.ManagedResource{ObjectMeta: s.meta(name), Spec: resourcesv1alpha1.ManagedResourceSpec{SecretRefs: []corev1.LocalObjectReference{}}},
			`{"observedGeneration": 1, "conditions": `+conditions("", "ResourcesApplied", "ResourcesHealthy")+`}`)
	}
	create(ctx, &firewallv2.FirewallDeployment{ObjectMeta: s.meta("shoot-firewall"), Spec: firewallv2.FirewallDeploymentSpec{
		Template: firewallv2.FirewallTemplateSpec{Spec: firewallv2.FirewallSpec{Networks: []string{}}},
	}}, deploymentStatus(1, 1, ""))
	s.createFirewall(ctx, "old", "")
	create(ctx, &machinev1alpha1.Machine{ObjectMeta: s.meta("node")}, `{"currentStatus": {"phase": "Running"}}`)
	return s
}

// newShoot adds what the checks read in the shoot. There is room for one at a time.
func newShoot(ctx context.Context, networkType string) *testShoot {
	Expect(client.IgnoreAlreadyExists(server.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "metallb-system"}}))).To(Succeed())
	if networkType != "cilium" {
		deleteAfterSpec(createDeployment(ctx, metalLBMeta("controller")))
		createForSpec(ctx, &corev1.ConfigMap{ObjectMeta: metalLBMeta("health"), Data: map[string]string{"configLoaded": "true", "configStale": "false"}})
	}
	createForSpec(ctx, theNode())
	kube.SetStatus(ctx, server, theNode(), `{"conditions": [{"type": "Ready", "status": "True"}]}`)
	return newControlPlane(ctx, networkType)
}

func (s *testShoot) cluster() *extensionsv1alpha1.Cluster {
	return &extensionsv1alpha1.Cluster{ObjectMeta: metav1.ObjectMeta{Name: s.namespace}}
}

func (s *testShoot) meta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: s.namespace, Name: name}
}

func metalLBMeta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: "metallb-system", Name: name}
}

// create makes an object with the given status.
func create(ctx context.Context, object client.Object, status string) {
	GinkgoHelper()
	Expect(server.Create(ctx, object)).To(Succeed())
	if status != "" {
		kube.SetStatus(ctx, server, object, status)
	}
}

// createForSpec is for an object that later specs would see.
func createForSpec(ctx context.Context, object client.Object) {
	GinkgoHelper()
	create(ctx, object, "")
	deleteAfterSpec(object)
}

func deleteAfterSpec(object client.Object) {
	DeferCleanup(func(ctx SpecContext) error { return client.IgnoreNotFound(server.Delete(ctx, object)) })
}

func createDeployment(ctx context.Context, meta metav1.ObjectMeta) *appsv1.Deployment {
	GinkgoHelper()
	labels := map[string]string{"app": meta.Name}
	deployment := &appsv1.Deployment{ObjectMeta: meta, Spec: appsv1.DeploymentSpec{
		Selector: &metav1.LabelSelector{MatchLabels: labels},
		Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: labels}, Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: meta.Name, Image: "i"}}}},
	}}
	create(ctx, deployment, `{"observedGeneration": 1, "replicas": 1, "readyReplicas": 1, "conditions": [{"type": "Available", "status": "True"}]}`)
	return deployment
}

// createFirewall makes a running Firewall whose conditions all hold, but for the failing one.
func (s *testShoot) createFirewall(ctx context.Context, name, failing string) {
	GinkgoHelper()
	create(ctx, &firewallv2.Firewall{ObjectMeta: s.meta(name), Spec: firewallv2.FirewallSpec{Networks: []string{}}}, firewallStatus(failing))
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

// check runs the checks of one condition.
func (s *testShoot) check(ctx context.Context, kind gardencorev1beta1.ConditionType) *extensionshealthcheck.Result {
	GinkgoHelper()
	results, err := healthcheck.RunChecks(ctx, direct, s.namespace, string(kind))
	Expect(err).NotTo(HaveOccurred())
	Expect(*results).To(HaveLen(1))
	return &(*results)[0]
}

// expect runs the checks of one condition, and returns the error codes.
func (s *testShoot) expect(ctx context.Context, kind gardencorev1beta1.ConditionType, status gardencorev1beta1.ConditionStatus, message string) []gardencorev1beta1.ErrorCode {
	GinkgoHelper()
	result := s.check(ctx, kind)
	Expect(result.GetDetails()).To(MatchRegexp(message))
	Expect(result.Status).To(Equal(status), result.GetDetails())
	return result.Codes
}
