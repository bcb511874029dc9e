package firewall

import (
	"fmt"
	"slices"

	firewallv2 "github.com/metal-stack/firewall-controller-manager/api/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
)

// annotationShootStrategy records the Shoot's updateStrategy, which the deployment's spec may not have yet.
const annotationShootStrategy = metalv1alpha1.GroupName + "/shoot-firewall-strategy"

// CheckScale checks the number of firewalls and their update strategy.
func CheckScale(path *field.Path, config metalv1alpha1.Firewall) (errs field.ErrorList) {
	if replicas := Replicas(config); replicas < 1 || replicas > firewallv2.FirewallMaxReplicas {
		errs = append(errs, field.Invalid(path.Child("replicas"), replicas, validation.InclusiveRangeError(1, firewallv2.FirewallMaxReplicas)))
	}
	strategies := []metalv1alpha1.FirewallUpdateStrategy{metalv1alpha1.FirewallRollingUpdate, metalv1alpha1.FirewallRecreate}
	if config.UpdateStrategy != "" && !slices.Contains(strategies, config.UpdateStrategy) {
		errs = append(errs, field.NotSupported(path.Child("updateStrategy"), string(config.UpdateStrategy), strategies))
	}
	return errs
}

// Replicas returns how many firewalls a shoot has.
func Replicas(config metalv1alpha1.Firewall) int {
	return int(ptr.Deref(config.Replicas, 1))
}

// setStrategy keeps the live strategy while the validating webhook would refuse a change, and with it the whole write.
func setStrategy(deployment *firewallv2.FirewallDeployment, wanted metalv1alpha1.FirewallUpdateStrategy) {
	if wanted == "" {
		delete(deployment.Annotations, annotationShootStrategy)
		return
	}
	metav1.SetMetaDataAnnotation(&deployment.ObjectMeta, annotationShootStrategy, string(wanted))
	if HasConverged(deployment) {
		deployment.Spec.Strategy = firewallv2.FirewallUpdateStrategy(wanted)
	}
}

// HasConverged reports whether all replicas are ready. Only then does firewall-controller-manager accept another strategy.
func HasConverged(deployment *firewallv2.FirewallDeployment) bool {
	return deployment.Status.ReadyReplicas == deployment.Status.TargetReplicas
}

// DeferredStrategy explains why the deployment lacks the Shoot's updateStrategy, and is empty if it has it.
func DeferredStrategy(deployment *firewallv2.FirewallDeployment) string {
	wanted, isSet := deployment.Annotations[annotationShootStrategy]
	if !isSet || wanted == string(deployment.Spec.Strategy) {
		return ""
	}
	return fmt.Sprintf("firewall.updateStrategy %s waits until the latest firewalls are ready (%d of %d are), and %s holds until then",
		wanted, deployment.Status.ReadyReplicas, deployment.Status.TargetReplicas, deployment.Spec.Strategy)
}

// Recreates reports whether a roll frees the old firewalls first.
func Recreates(deployment *firewallv2.FirewallDeployment) bool {
	return deployment.Spec.Strategy == firewallv2.StrategyRecreate
}
