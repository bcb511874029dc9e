package worker

import (
	"context"
	"errors"
	"fmt"

	extensionscontroller "github.com/gardener/gardener/extensions/pkg/controller"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	machinev1alpha1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	logf "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/firewall"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/metal"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/shoot"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/errorcode"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/controller/internal/diagnosis"
)

// explainServers adds to a failure what metal-api says of the nodes and firewalls that are not ready. Gardener's wait only
// counts them. The failure keeps its error codes and gets no others.
func (a *Actuator) explainServers(ctx context.Context, w *extensionsv1alpha1.Worker, cluster *extensionscontroller.Cluster, failure error) error {
	if !mayComeFromServers(failure) || shoot.PhaseOf(cluster.Shoot).WantsHibernation() {
		return failure
	}
	machines := &machinev1alpha1.MachineList{}
	firewalls, err := firewall.List(ctx, a.seed, w.Namespace)
	if err := errors.Join(err, a.seed.List(ctx, machines, client.InNamespace(w.Namespace))); err != nil {
		logf.FromContext(ctx).Error(err, "Cannot look for servers that are not ready")
		return failure
	}
	findings := append(diagnosis.OfFirewalls(firewalls), diagnosis.OfMachines(machines.Items)...)
	if len(findings) == 0 {
		return failure
	}
	return fmt.Errorf("%w\n%s", failure, findings.Diagnose(ctx, a.seed, a.options.Metal, w.Namespace))
}

// mayComeFromServers is false for a failure that has a known other cause.
func mayComeFromServers(failure error) bool {
	_, isCall := errors.AsType[*metal.Error](failure)
	held, _ := errors.AsType[holdError](failure)
	return failure != nil && !isCall && !held.isAlone && !errorcode.IsConfiguration(failure)
}
