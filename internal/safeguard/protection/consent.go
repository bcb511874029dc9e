package protection

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	machinev1alpha1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	configv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/config/v1alpha1"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
)

// Settings are the Shoot's and the operator's configuration of the protection for one shoot. Only the provider can read
// them, so Publish passes them on to the machine driver.
type Settings struct {
	Shoot *gardencorev1beta1.Shoot
	// Newer, unless nil, is a later state of the Shoot that gardenlet has not copied to the seed. It can only withdraw consent.
	Newer *gardencorev1beta1.Shoot
	// Namespace is the shoot's in the seed.
	Namespace string
	// Disabled turns the protection off.
	Disabled bool
}

// NewSettings returns the settings for the shoot with that namespace in the seed.
func NewSettings(shoot *gardencorev1beta1.Shoot, namespace string, config configv1alpha1.WipeProtection) Settings {
	return Settings{Shoot: shoot, Namespace: namespace, Disabled: !config.IsEnabled()}
}

func (s Settings) poolName(deployment string) string {
	return strings.TrimPrefix(deployment, s.Namespace+"-")
}

// pool is nil for a MachineDeployment whose pool the Shoot no longer has.
func (s Settings) pool(deployment string) *gardencorev1beta1.Worker {
	pools := s.Shoot.Spec.Provider.Workers
	if i := slices.IndexFunc(pools, func(pool gardencorev1beta1.Worker) bool { return pool.Name == s.poolName(deployment) }); i >= 0 {
		return &pools[i]
	}
	return nil
}

// allow reports whether all nodes of a MachineDeployment may be wiped.
func (s Settings) allow(deployments []machinev1alpha1.MachineDeployment, name string) bool {
	deployment := &machinev1alpha1.MachineDeployment{ObjectMeta: metav1.ObjectMeta{Name: name}}
	if i := slices.IndexFunc(deployments, func(d machinev1alpha1.MachineDeployment) bool { return d.Name == name }); i >= 0 {
		deployment = &deployments[i]
	}
	return s.Disabled || s.Shoot.DeletionTimestamp != nil ||
		s.consents(deployment) && s.newest().consents(deployment) && s.newest().Shoot.Generation >= withdrawnAt(deployment)
}

// consents reports whether the Shoot or the pool has the annotation. For a pool that was removed from the Shoot, the
// annotation that it last had counts.
func (s Settings) consents(deployment *machinev1alpha1.MachineDeployment) bool {
	return metalv1alpha1.AllowsWipe(s.Shoot.Annotations) || s.poolConsents(deployment.Name) ||
		s.pool(deployment.Name) == nil && templateConsents(deployment) && !s.IsWithdrawn(deployment)
}

func (s Settings) poolConsents(deployment string) bool {
	pool := s.pool(deployment)
	return pool != nil && metalv1alpha1.AllowsWipe(pool.Annotations)
}

func (s Settings) newest() Settings {
	s.Shoot, s.Newer = cmp.Or(s.Newer, s.Shoot), nil
	return s
}

// Publish puts the consent of the Shoot and its pools on the MachineClasses. It also protects again the Machines whose consent
// was withdrawn, so that one edit can safely withdraw the consent and start a roll.
func (s Settings) Publish(ctx context.Context, seed client.Client, live client.Reader) error {
	classes, deployments := &machinev1alpha1.MachineClassList{}, &machinev1alpha1.MachineDeploymentList{}
	for _, list := range []client.ObjectList{classes, deployments} {
		if err := live.List(ctx, list, client.InNamespace(s.Namespace)); err != nil {
			return fmt.Errorf("listing the machine objects: %w", err)
		}
	}
	for i := range deployments.Items {
		if err := s.recordWithdrawal(ctx, seed, &deployments.Items[i]); client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("noting the withdrawn consent on MachineDeployment %s: %w", deployments.Items[i].Name, err)
		}
	}

	refusing := sets.New[string]()
	for _, class := range classes.Items {
		if class.Provider != metalv1alpha1.ProviderType {
			continue
		}
		before, value := class.DeepCopy(), "true"
		if deployment := class.Name[:max(0, strings.LastIndex(class.Name, "-"))]; !s.allow(deployments.Items, deployment) {
			value = ""
			refusing.Insert(class.Name)
		}
		if annotate(&class.ObjectMeta, metalv1alpha1.AnnotationAllowWipe, value); !maps.Equal(before.Annotations, class.Annotations) {
			if err := seed.Patch(ctx, &class, client.MergeFrom(before)); client.IgnoreNotFound(err) != nil {
				return fmt.Errorf("noting the consent on MachineClass %s: %w", class.Name, err)
			}
		}
	}

	machines := &machinev1alpha1.MachineList{}
	if err := live.List(ctx, machines, client.InNamespace(s.Namespace)); err != nil {
		return fmt.Errorf("listing the Machines: %w", err)
	}
	for _, machine := range machines.Items {
		if stateOf(&machine) == Allowed && refusing.Has(machine.Spec.Class.Name) {
			before := machine.DeepCopy()
			annotate(&machine.ObjectMeta, AnnotationState, string(Protected))
			if err := seed.Patch(ctx, &machine, client.MergeFrom(before)); client.IgnoreNotFound(err) != nil {
				return fmt.Errorf("protecting Machine %s again: %w", machine.Name, err)
			}
		}
	}
	return nil
}
