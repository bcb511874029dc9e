package protection_test

import (
	"context"
	"testing"
	"time"

	machinev1alpha1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/safeguard/protection"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/inmemory"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/kube"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox/hardware"
)

const (
	allowWipe = "metal.provider.extensions.gardener.cloud/allow-wipe"
	namespace = fixture.Namespace
)

// cluster is both the seed and the shoot. Each spec has its own.
var cluster client.Client

func TestProtection(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Wipe protection")
}

var _ = BeforeEach(func() { cluster = inmemory.Client() })

func create(ctx context.Context, objects ...client.Object) {
	GinkgoHelper()
	for _, object := range objects {
		Expect(cluster.Create(ctx, object)).To(Succeed())
	}
}

func consent(ctx context.Context, object client.Object) {
	GinkgoHelper()
	kube.Merge(ctx, cluster, object, `{"metadata": {"annotations": {"`+allowWipe+`": "true"}}}`)
}

func guardOf(shoot client.Client) protection.Guard {
	return protection.Guard{Namespace: namespace, Seed: protection.Clients{Live: cluster, Cache: cluster}, Shoot: protection.Clients{Live: shoot, Cache: shoot}}
}

func sync(ctx context.Context) {
	GinkgoHelper()
	Expect(guardOf(cluster).Sync(ctx)).To(Succeed())
}

// pool is the pool "default", with maxSurge 1 and maxUnavailable 0.
type pool struct {
	deployment *machinev1alpha1.MachineDeployment
}

func meta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: namespace, Name: name, Labels: map[string]string{"name": namespace + "-default"}}
}

func template(hash string) machinev1alpha1.MachineTemplateSpec {
	return machinev1alpha1.MachineTemplateSpec{Spec: machinev1alpha1.MachineSpec{Class: machinev1alpha1.ClassSpec{Name: namespace + "-default-" + hash}}}
}

// newPool wants the class with the hash "new".
func newPool(ctx context.Context, replicas int32) pool {
	GinkgoHelper()
	p := pool{&machinev1alpha1.MachineDeployment{ObjectMeta: meta(namespace + "-default"), Spec: machinev1alpha1.MachineDeploymentSpec{
		Replicas: replicas, Template: template("new"),
		Strategy: machinev1alpha1.MachineDeploymentStrategy{RollingUpdate: &machinev1alpha1.RollingUpdateMachineDeployment{
			UpdateConfiguration: machinev1alpha1.UpdateConfiguration{MaxSurge: new(intstr.FromInt32(1)), MaxUnavailable: new(intstr.FromInt32(0))},
		}},
	}}}
	create(ctx, p.deployment)
	return p
}

type set struct {
	object *machinev1alpha1.MachineSet
	class  *machinev1alpha1.MachineClass
}

func (pool) addSet(ctx context.Context, hash string, replicas int32) set {
	GinkgoHelper()
	s := set{
		object: &machinev1alpha1.MachineSet{ObjectMeta: meta(hash), Spec: machinev1alpha1.MachineSetSpec{Replicas: replicas, Template: template(hash)}},
		class:  &machinev1alpha1.MachineClass{ObjectMeta: meta(template(hash).Spec.Class.Name), Provider: "metal", ProviderSpec: *fixture.Raw(struct{}{})},
	}
	create(ctx, s.object, s.class)
	return s
}

// worker is a running Machine with its Node.
type worker struct {
	machine *machinev1alpha1.Machine
	node    *corev1.Node
}

func (s set) addWorker(ctx context.Context, name string) worker {
	GinkgoHelper()
	w := worker{
		machine: &machinev1alpha1.Machine{ObjectMeta: meta(name), Spec: s.object.Spec.Template.Spec},
		node:    &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name, Finalizers: []string{"node.machine.sapcloud.io/machine-controller"}}},
	}
	w.machine.Finalizers = []string{"machine.sapcloud.io/machine-controller-manager"}
	w.machine.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(s.object, machinev1alpha1.SchemeGroupVersion.WithKind("MachineSet"))}
	create(ctx, w.machine, w.node)
	w.setPhase(ctx, machinev1alpha1.MachineRunning)
	return w
}

func (s set) addProtectedWorker(ctx context.Context, name string) worker {
	GinkgoHelper()
	claim, volume := hardware.LocalVolume("data-"+name, name)
	create(ctx, claim, volume)
	return s.addWorker(ctx, name)
}

func (w worker) setPhase(ctx context.Context, phase machinev1alpha1.MachinePhase) {
	GinkgoHelper()
	kube.SetStatus(ctx, cluster, w.machine, `{"currentStatus": {"phase": "`+string(phase)+`"}}`)
}

func (w worker) preserve(ctx context.Context, timeLeft time.Duration) {
	GinkgoHelper()
	kube.SetStatus(ctx, cluster, w.machine, `{"currentStatus": {"preserveExpiryTime": "`+time.Now().Add(timeLeft).Format(time.RFC3339)+`"}}`)
}

func annotations[Object client.Object](ctx context.Context, object Object) map[string]string {
	GinkgoHelper()
	Expect(cluster.Get(ctx, client.ObjectKeyFromObject(object), object)).To(Succeed())
	return object.GetAnnotations()
}

func (w worker) state(ctx context.Context) protection.State {
	GinkgoHelper()
	return protection.State(annotations(ctx, w.machine)[protection.AnnotationState])
}

func (w worker) priority(ctx context.Context) string {
	GinkgoHelper()
	return annotations(ctx, w.machine)["machinepriority.machine.sapcloud.io"]
}
