package e2e_test

import (
	"context"
	"fmt"

	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	machinev1alpha1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	firewallv2 "github.com/metal-stack/firewall-controller-manager/api/v2"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/metalsim"
)

// expectQuietReconcile reconciles everything once more, and expects that to change no object and nothing in metal-api.
func (s *testShoot) expectQuietReconcile(ctx context.Context) {
	GinkgoHelper()
	before := s.revisions(ctx)
	s.sandbox.Metal.ResetCalls()

	Expect(s.ReconcileInfrastructure(ctx)).To(Succeed())
	Expect(s.Reconcile(ctx)).To(Succeed())

	Expect(s.revisions(ctx)).To(Equal(before))
	Expect(changes(s.sandbox.Metal)).To(BeEmpty())
	for _, call := range s.sandbox.Metal.Calls() {
		Expect(call.Operation).NotTo(BeElementOf(metalsim.ListNetworks, metalsim.ListIPs, metalsim.ListMachines))
		if call.Operation == metalsim.FindNetworks || call.Operation == metalsim.FindIPs {
			Expect(string(call.RequestBody)).To(ContainSubstring(s.project))
		}
	}
}

// revisions identifies the content of the objects that the provider writes or mutates. A ManagedResource's spec names
// its secret, whose name is a checksum.
func (s *testShoot) revisions(ctx context.Context) map[string]string {
	GinkgoHelper()
	revisions := map[string]string{}
	for _, kind := range []client.ObjectList{
		&resourcesv1alpha1.ManagedResourceList{}, &appsv1.DeploymentList{}, &firewallv2.FirewallDeploymentList{},
		&machinev1alpha1.MachineClassList{}, &machinev1alpha1.MachineDeploymentList{},
	} {
		Expect(meta.EachListItem(list(ctx, s.sandbox.Seed, kind, client.InNamespace(s.Namespace)), func(item runtime.Object) error {
			object := item.(client.Object)
			revisions[fmt.Sprintf("%T %s", object, object.GetName())] = fmt.Sprint(object.GetUID(), " ", object.GetGeneration())
			return nil
		})).To(Succeed())
	}
	for _, ours := range []client.MatchingLabels{{"gardener.cloud/purpose": "machineclass"}, {"manager-identity": "provider-metal-controlplane"}} {
		for _, secret := range list(ctx, s.sandbox.Seed, &corev1.SecretList{}, client.InNamespace(s.Namespace), ours).Items {
			revisions["Secret "+secret.Name] = secret.ResourceVersion
		}
	}
	return revisions
}
