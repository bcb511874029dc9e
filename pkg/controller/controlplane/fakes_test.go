package controlplane_test

import (
	"context"
	"slices"
	"strconv"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	"github.com/gardener/gardener/pkg/controllerutils"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	durosv1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/apis/duros/v1"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/csilvm"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/kube"
)

// applyResources gives one turn to fakes of gardener-resource-manager and duros-controller. The status of the
// ManagedResources lists all objects, but only those that the actuator reads back are created.
func (s *testShoot) applyResources(ctx context.Context) {
	GinkgoHelper()
	for _, name := range []string{seedResource, storageResource} {
		resource := kube.Read[resourcesv1alpha1.ManagedResource](ctx, s.Client, s.Namespace, name)
		if resource.Annotations[resourcesv1alpha1.Ignore] == "true" {
			resource.Status.Conditions = []gardencorev1beta1.Condition{{
				Type: resourcesv1alpha1.ResourcesApplied, Status: gardencorev1beta1.ConditionTrue, Reason: resourcesv1alpha1.ConditionManagedResourceIgnored,
				LastTransitionTime: metav1.Now(), LastUpdateTime: metav1.Now(),
			}}
			Expect(s.Client.Status().Update(ctx, resource)).To(Succeed())
			continue
		}
		if resource.Status.ObservedGeneration == resource.Generation {
			continue
		}
		removed := resource.Status.Resources
		resource.Status = resourcesv1alpha1.ManagedResourceStatus{ObservedGeneration: resource.Generation}
		for _, object := range s.deployed(ctx, name) {
			kind := object.GetObjectKind().GroupVersionKind()
			reference := corev1.ObjectReference{APIVersion: kind.GroupVersion().String(), Kind: kind.Kind, Namespace: object.GetNamespace(), Name: object.GetName()}
			removed = slices.DeleteFunc(removed, func(old resourcesv1alpha1.ObjectReference) bool { return old.ObjectReference == reference })
			if object.GetAnnotations()[resourcesv1alpha1.Mode] == resourcesv1alpha1.ModeIgnore {
				continue
			}
			resource.Status.Resources = append(resource.Status.Resources, resourcesv1alpha1.ObjectReference{ObjectReference: reference})
			if in, live := s.locate(reference); in != nil {
				Expect(client.IgnoreNotFound(in.Get(ctx, client.ObjectKeyFromObject(live), live))).To(Succeed())
				if object.SetResourceVersion(live.GetResourceVersion()); live.GetResourceVersion() == "" {
					Expect(in.Create(ctx, object)).To(Succeed())
				} else {
					Expect(in.Update(ctx, object)).To(Succeed())
				}
			}
		}
		for _, reference := range removed {
			if in, live := s.locate(reference.ObjectReference); in != nil {
				Expect(client.IgnoreNotFound(in.Delete(ctx, live))).To(Succeed())
			}
		}
		Expect(s.Client.Status().Update(ctx, resource)).To(Succeed())
	}
	s.maintainDurosClasses(ctx)
}

// locate returns no cluster for an object that the fake does not create.
func (s *testShoot) locate(reference corev1.ObjectReference) (client.Client, client.Object) {
	meta := metav1.ObjectMeta{Namespace: reference.Namespace, Name: reference.Name}
	switch {
	case reference.Kind == "StorageClass":
		return inShoot, &storagev1.StorageClass{ObjectMeta: meta}
	case reference.Kind == "Duros":
		return seed, &durosv1.Duros{ObjectMeta: meta}
	case reference.Kind == "Deployment" && reference.Namespace == s.Namespace:
		return seed, &appsv1.Deployment{ObjectMeta: meta}
	default:
		return nil, nil
	}
}

// maintainDurosClasses forgets the classes that have left the spec, as duros-controller does.
func (s *testShoot) maintainDurosClasses(ctx context.Context) {
	resources := &durosv1.DurosList{}
	Expect(s.Client.List(ctx, resources)).To(Succeed())
	for _, resource := range resources.Items {
		for _, wanted := range resource.Spec.StorageClasses {
			class := &storagev1.StorageClass{ObjectMeta: named(wanted.Name), Provisioner: durosv1.CSIDriver}
			_, err := controllerutil.CreateOrUpdate(ctx, inShoot, class, func() error {
				metav1.SetMetaDataAnnotation(&class.ObjectMeta, csilvm.AnnotationDefaultClass, strconv.FormatBool(wanted.Default))
				return nil
			})
			Expect(err).NotTo(HaveOccurred())
		}
	}
}

// addToShoot creates an object until the spec ends, or until the returned function is called.
func addToShoot(ctx context.Context, manifest string) (remove func(context.Context)) {
	GinkgoHelper()
	object := &unstructured.Unstructured{}
	Expect(object.UnmarshalJSON(fixture.FromYAML(manifest))).To(Succeed())
	Expect(inShoot.Create(ctx, object)).To(Succeed())
	remove = func(ctx context.Context) {
		// No controller runs here that would lift a volume's protection.
		Expect(client.IgnoreNotFound(controllerutils.RemoveAllFinalizers(ctx, inShoot, object))).To(Succeed())
		Expect(client.IgnoreNotFound(inShoot.Delete(ctx, object))).To(Succeed())
	}
	DeferCleanup(remove)
	return remove
}
