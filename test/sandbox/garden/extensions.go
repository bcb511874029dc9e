package garden

import (
	"context"
	"slices"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox/charts"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox/seed"
)

const (
	// otherExtensions registers the types of all extensions but ours. None of them runs.
	otherExtensions = "other-extensions"
	dnsType         = "sandbox"
)

// registerExtensions names the types that a landscape on metal-stack has. gardener-apiserver refuses all others.
func (g *Garden) registerExtensions(ctx context.Context) error {
	ours, err := charts.ReadRegistration("")
	if err != nil {
		return err
	}
	return seed.Create(ctx, g.Client, &ours.Deployment, &ours.Registration,
		registration(otherExtensions,
			resources(extensionsv1alpha1.NetworkResource, "calico", "cilium"),
			resources(extensionsv1alpha1.OperatingSystemConfigResource, "debian", "ubuntu", "nvidia"),
			resources(extensionsv1alpha1.DNSRecordResource, dnsType),
		),
	)
}

// registerExtensionsFor adds the types that users' objects name, as their own garden has them.
func (g *Garden) registerExtensionsFor(ctx context.Context, object client.Object) error {
	registered := registration(otherExtensions)
	if err := g.Client.Get(ctx, client.ObjectKeyFromObject(registered), registered); err != nil {
		return err
	}
	patch := client.MergeFrom(registered.DeepCopy())
	known := len(registered.Spec.Resources)
	for _, needed := range extensionsNamedBy(object) {
		if needed.Type != "" && !slices.ContainsFunc(registered.Spec.Resources, func(r gardencorev1beta1.ControllerResource) bool {
			return r.Kind == needed.Kind && r.Type == needed.Type
		}) {
			registered.Spec.Resources = append(registered.Spec.Resources, needed)
		}
	}
	if len(registered.Spec.Resources) == known {
		return nil
	}
	return g.Client.Patch(ctx, registered, patch)
}

func extensionsNamedBy(object client.Object) []gardencorev1beta1.ControllerResource {
	var named []gardencorev1beta1.ControllerResource
	add := func(kind string, name *string) {
		if name != nil {
			named = append(named, resources(kind, *name)...)
		}
	}
	addImages := func(images []gardencorev1beta1.MachineImage) {
		for _, image := range images {
			add(extensionsv1alpha1.OperatingSystemConfigResource, &image.Name)
		}
	}

	switch object := object.(type) {
	case *gardencorev1beta1.CloudProfile:
		addImages(object.Spec.MachineImages)
	case *gardencorev1beta1.NamespacedCloudProfile:
		addImages(object.Spec.MachineImages)
	case *gardencorev1beta1.Shoot:
		for _, extension := range object.Spec.Extensions {
			if extension.Type != metalv1alpha1.AuditExtensionType && extension.Type != metalv1alpha1.EnvironmentsExtensionType {
				add(extensionsv1alpha1.ExtensionResource, &extension.Type)
			}
		}
		if object.Spec.Networking != nil {
			add(extensionsv1alpha1.NetworkResource, object.Spec.Networking.Type)
		}
		if object.Spec.DNS != nil {
			for _, provider := range object.Spec.DNS.Providers { //nolint:staticcheck // Users' files still have them.
				add(extensionsv1alpha1.DNSRecordResource, provider.Type)
			}
		}
		for _, pool := range object.Spec.Provider.Workers {
			if pool.CRI != nil {
				for _, runtime := range pool.CRI.ContainerRuntimes {
					add(extensionsv1alpha1.ContainerRuntimeResource, &runtime.Type)
				}
			}
		}
	}
	return named
}

func registration(name string, groups ...[]gardencorev1beta1.ControllerResource) *gardencorev1beta1.ControllerRegistration {
	return &gardencorev1beta1.ControllerRegistration{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec:       gardencorev1beta1.ControllerRegistrationSpec{Resources: slices.Concat(groups...)},
	}
}

func resources(kind string, types ...string) []gardencorev1beta1.ControllerResource {
	var all []gardencorev1beta1.ControllerResource
	for _, name := range types {
		all = append(all, gardencorev1beta1.ControllerResource{Kind: kind, Type: name})
	}
	return all
}
