package faults_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/gardener/gardener/extensions/pkg/controller/controlplane/genericactuator"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	"github.com/gardener/gardener/pkg/resourcemanager/controller/garbagecollector/references"
	"github.com/gardener/gardener/pkg/utils/managedresources"
	machinev1alpha1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	firewallv2 "github.com/metal-stack/firewall-controller-manager/api/v2"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/apis/machineclass"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/firewall"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/firewallmanager"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fakeseed"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/lists"
)

// objects returns what the provider writes into the shoot's namespace, and what follows from it.
func (s *scenario) objects(ctx context.Context) (all []client.Object, err error) {
	err = lists.Each([]client.ObjectList{
		&extensionsv1alpha1.InfrastructureList{}, &extensionsv1alpha1.WorkerList{}, &resourcesv1alpha1.ManagedResourceList{}, &corev1.SecretList{},
		&machinev1alpha1.MachineClassList{}, &machinev1alpha1.MachineDeploymentList{}, &machinev1alpha1.MachineSetList{}, &machinev1alpha1.MachineList{},
		&firewallv2.FirewallDeploymentList{}, &firewallv2.FirewallSetList{}, &firewallv2.FirewallList{},
	}, func(kind client.ObjectList) error {
		objects, err := fakeseed.List[client.Object](ctx, s.current.client, kind)
		all = append(all, objects...)
		return err
	})
	return all, err
}

// describeSeed has a line for each object, without what differs between two clean runs.
func (s *scenario) describeSeed(ctx context.Context) (lines []string, err error) {
	objects, err := s.objects(ctx)
	if err != nil {
		return nil, err
	}
	err = lists.Each(objects, func(object client.Object) error {
		if isGarbage(object, objects) {
			return nil
		}
		content, err := comparableContent(object)
		if object.GetName() == genericactuator.ControlPlaneSeedChartResourceName && err == nil {
			content, err = s.appendWorkloads(ctx, content)
		}
		lines = append(lines, s.normalize(fmt.Sprintf("%T %s deleted=%t finalizers=%s %s", object, object.GetName(), object.GetDeletionTimestamp() != nil, object.GetFinalizers(), content)))
		return err
	})
	return lines, err
}

// appendWorkloads adds the arguments and the environment of the control plane's programs. Both depend on metal-api's
// answers and on the credentials.
func (s *scenario) appendWorkloads(ctx context.Context, content []byte) ([]byte, error) {
	objects, err := managedresources.GetObjects(ctx, s.current.client, s.Namespace, genericactuator.ControlPlaneSeedChartResourceName)
	for _, deployment := range fixture.All[*appsv1.Deployment](objects) {
		pod := deployment.Spec.Template
		content = fmt.Appendf(content, " %s %s %s %s", deployment.Name, pod.Annotations["checksum/secret-cloudprovider"], pod.Spec.Containers[0].Args, fixture.Raw(pod.Spec.Containers[0].Env).Raw)
	}
	return content, err
}

// isGarbage is true for the secrets that gardener-resource-manager removes within the hour.
func isGarbage(object client.Object, all []client.Object) bool {
	return object.GetLabels()[references.LabelKeyGarbageCollectable] != "" && !slices.ContainsFunc(all, func(other client.Object) bool {
		resource, ok := other.(*resourcesv1alpha1.ManagedResource)
		return ok && slices.Contains(resource.Spec.SecretRefs, corev1.LocalObjectReference{Name: object.GetName()})
	})
}

func comparableContent(object client.Object) ([]byte, error) {
	switch o := object.(type) {
	case *extensionsv1alpha1.Infrastructure:
		state, err := firewall.ReadState(o)
		status := o.Status.DeepCopy()
		status.State = nil
		content, marshalErr := json.Marshal(status)
		return fmt.Appendf(content, " %s stored=%s", o.Annotations, namesIn(state)), errors.Join(err, marshalErr)
	case *extensionsv1alpha1.Worker:
		return json.Marshal(extensionsv1alpha1.WorkerStatus{
			DefaultStatus: extensionsv1alpha1.DefaultStatus{ProviderStatus: o.Status.ProviderStatus}, MachineDeployments: o.Status.MachineDeployments,
		})
	case *resourcesv1alpha1.ManagedResource:
		return json.Marshal(o.Spec)
	case *corev1.Secret:
		return json.Marshal(slices.Sorted(maps.Keys(o.Data)))
	case *machinev1alpha1.MachineClass:
		return o.ProviderSpec.Raw, nil
	case *machinev1alpha1.MachineDeployment:
		return json.Marshal(o.Spec)
	case *machinev1alpha1.Machine:
		return json.Marshal(o.Spec)
	case *firewallv2.FirewallDeployment:
		return json.Marshal(o.Spec)
	case *firewallv2.Firewall:
		content, err := json.Marshal(o.Spec)
		return fmt.Appendf(content, " ready=%t", fakeseed.IsFirewallReady(o)), err
	default:
		return nil, nil
	}
}

func namesIn(state firewall.State) (names []string) {
	for _, fw := range state {
		names = append(names, fw.Name)
	}
	return names
}

// checkStoredState runs after each step and each write of the Infrastructure. A running firewall must be in the
// stored state once its Firewall object is gone, and must never drop out of that state.
func (s *scenario) checkStoredState(ctx context.Context) {
	infrastructure := &extensionsv1alpha1.Infrastructure{}
	if err := s.current.client.Get(ctx, client.ObjectKey{Name: s.Shoot.Name}, infrastructure); err != nil {
		s.report(err)
		return
	}
	state, err := firewall.ReadState(infrastructure)
	s.report(err)
	for _, fw := range s.metal.ownFirewalls() {
		name := *fw.Allocation.Name
		switch {
		case slices.Contains(namesIn(state), name):
			s.stored.Insert(name)
		case s.stored.Has(name):
			s.report(fmt.Errorf("the running firewall %s has dropped out of the stored state", name))
		default:
			if err := s.current.client.Get(ctx, client.ObjectKey{Name: name}, &firewallv2.Firewall{}); err != nil {
				s.report(fmt.Errorf("the running firewall %s is not in the stored state: %w", name, err))
			}
		}
	}
}

// expectNothingInSeed ignores gardenlet's own objects, and the secrets that are deleted with the namespace.
func (s *scenario) expectNothingInSeed(ctx context.Context) error {
	objects, err := s.objects(ctx)
	if err != nil {
		return err
	}
	var left []string
	for _, object := range objects {
		finalizers := slices.DeleteFunc(object.GetFinalizers(), func(finalizer string) bool { return finalizer == fakeseed.WorkerFinalizer })
		switch o := object.(type) {
		case *extensionsv1alpha1.Infrastructure, *extensionsv1alpha1.Worker:
			if len(finalizers) == 0 {
				continue
			}
		case *corev1.Secret:
			if len(finalizers) == 0 && o.Data[machineclass.SecretKeyEndpoint] == nil {
				continue
			}
		}
		left = append(left, fmt.Sprintf("%T %s %s", object, object.GetName(), finalizers))
	}
	for _, webhooks := range []client.Object{&admissionregistrationv1.MutatingWebhookConfiguration{}, &admissionregistrationv1.ValidatingWebhookConfiguration{}} {
		if err := s.current.client.Get(ctx, client.ObjectKey{Name: firewallmanager.WebhookConfigurationName(s.Namespace)}, webhooks); !apierrors.IsNotFound(err) {
			left = append(left, fmt.Sprintf("%T: %v", webhooks, err))
		}
	}
	return differences("the seed still holds objects of the shoot", nil, left)
}
