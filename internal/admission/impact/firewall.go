package impact

import (
	"cmp"
	"fmt"
	"slices"

	extensionscontroller "github.com/gardener/gardener/extensions/pkg/controller"
	v1beta1helper "github.com/gardener/gardener/pkg/api/core/v1beta1/helper"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	firewallv2 "github.com/metal-stack/firewall-controller-manager/api/v2"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/admission/validation"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/firewall"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/shoot"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
)

func newFirewall(s *shoot.Shoot) Change {
	change := newChange("", s.Firewall.Size)
	change.Effect, change.Added, change.Spare = Create, exactly(firewall.Replicas(s.Firewall)), exactly(firewall.Replicas(s.Firewall))
	return change
}

// PredictFirewallUpdate returns what a maintenance window does to the firewall. The Change is empty unless the Shoot
// asks for automatic updates of the image.
func PredictFirewallUpdate(cluster *extensionscontroller.Cluster) (Change, error) {
	if !validation.InfrastructureOf(cluster.Shoot).Firewall.AutoUpdateMachineImage || v1beta1helper.HibernationIsEnabled(cluster.Shoot) {
		return Change{}, nil
	}
	s, err := shoot.FromCluster(cluster)
	if err != nil {
		return Change{}, err
	}
	return predictFirewall(s, s, nil, []Cause{{Field: field.NewPath(shoot.InfrastructureConfigPath, "firewall", "autoUpdateMachineImage").String()}})
}

// predictFirewall compares the deployments. A move to another seed rolls the firewall too, and a request for the newest image may.
func predictFirewall(old, s *shoot.Shoot, moves, requests []Cause) (Change, error) {
	change := newChange("", s.Firewall.Size)
	firewall.AssumeRunning(old)
	live, err := deploymentOf(old, nil)
	if err != nil {
		return Change{}, fmt.Errorf("the old Shoot: %w", err)
	}
	wanted, err := deploymentOf(s, live)
	if err != nil {
		return Change{}, err
	}

	path := field.NewPath(shoot.InfrastructureConfigPath, "firewall")
	rolling := append(rollCauses(path, live.Spec.Template.Spec, wanted.Spec.Template.Spec), moves...)
	countFirewalls(&change, live, wanted, len(rolling)+len(requests) > 0)
	switch {
	case len(rolling)+len(requests) > 0:
		change.Effect, change.Causes = Replace, slices.Concat(rolling, requests)
		if len(rolling) == 0 {
			change.Replaced.include(0)
			change.Spare.include(change.Added.Min)
			change.note("that happens only if metal-api has a newer patch of its image")
		}
		explainFirewallRoll(&change, old, s, live, wanted)
	case change.Freed.Max > 0:
		change.Effect, change.Causes = Free, changedFields(path.Child("replicas"), live.Spec.Replicas, wanted.Spec.Replicas)
	case !equality.Semantic.DeepEqual(live.Spec, wanted.Spec) || !equality.Semantic.DeepEqual(timeouts(old.Firewall), timeouts(s.Firewall)):
		change.Effect, change.Causes = Live, liveFirewallCauses(path, old, s)
	}
	if firewall.Recreates(wanted) && s.Firewall.UpdateStrategy == "" {
		change.note("Recreate stays in force until the Shoot states RollingUpdate, though later plans cannot tell")
	}
	return change, nil
}

func seedCauses(before, after *gardencorev1beta1.Shoot) []Cause {
	if before.Spec.SeedName == nil || after.Spec.SeedName == nil {
		return nil
	}
	return changedFields(field.NewPath("spec", "seedName"), before.Spec.SeedName, after.Spec.SeedName)
}

func deploymentOf(s *shoot.Shoot, live *firewallv2.FirewallDeployment) (*firewallv2.FirewallDeployment, error) {
	// The node network never changes, so it is left empty. The SSH key changes only when SSH access does.
	values := firewall.Values{Shoot: s}
	if s.SSHAccess {
		values.SSHPublicKey = "the shoot's key"
	}
	deployment, err := firewall.Deployment(values, live)
	if err == nil {
		// firewall-controller-manager applies this default.
		deployment.Spec.Strategy = cmp.Or(deployment.Spec.Strategy, firewallv2.StrategyRollingUpdate)
	}
	return deployment, err
}

func rollCauses(path *field.Path, live, wanted firewallv2.FirewallSpec) (causes []Cause) {
	isNodeNetwork := func(id string) bool { return id == "" }
	live.Networks = slices.DeleteFunc(slices.Clone(live.Networks), isNodeNetwork)
	wanted.Networks = slices.DeleteFunc(slices.Clone(wanted.Networks), isNodeNetwork)
	for _, difference := range firewall.RollingDifferences(live, wanted) {
		causes = append(causes, Cause{Field: path.Child(difference.Field).String(), From: difference.From, To: difference.To})
	}
	return causes
}

// updateRequests returns the annotation with which an edit asks for the newest image. Admission has stamped the request.
func updateRequests(before, after *gardencorev1beta1.Shoot, config metalv1alpha1.Firewall) []Cause {
	switch {
	case !metalv1alpha1.RequestsFirewallUpdate(after.Annotations, before.Annotations):
		return nil
	case config.AutoUpdateMachineImage && AsksForMaintenance(before, after):
		return []Cause{{Field: annotationPath(v1beta1constants.GardenerOperation), To: v1beta1constants.ShootOperationMaintain}}
	default:
		return []Cause{{Field: annotationPath(metalv1alpha1.AnnotationUpdateFirewallImage)}}
	}
}

func countFirewalls(change *Change, live, wanted *firewallv2.FirewallDeployment, rolls bool) {
	from, to := live.Spec.Replicas, wanted.Spec.Replicas
	change.Added, change.Freed = exactly(max(to-from, 0)), exactly(max(from-to, 0))
	if change.Spare = change.Added; !rolls {
		return
	}
	change.Replaced, change.Offline = exactly(min(from, to)), firewall.Recreates(wanted)
	if size := live.Spec.Template.Spec.Size; size != change.Size {
		change.OldSize = size
	}
	if !firewall.Recreates(wanted) || change.OldSize != "" {
		change.Spare = exactly(to)
	}
}

func explainFirewallRoll(change *Change, old, current *shoot.Shoot, live, wanted *firewallv2.FirewallDeployment) {
	change.note("its automatically acquired external IPs change; egress IPs stay")
	if live.Spec.Strategy != wanted.Spec.Strategy {
		change.note(fmt.Sprintf("if the running firewalls are not all ready, %s holds for this roll", live.Spec.Strategy))
	}
	if old.Firewall.Image == current.Firewall.Image {
		return
	}
	if old.Firewall.AutoUpdateMachineImage {
		change.note("the image is no cause if an automatic update has brought that patch or a later one already")
	} else if !old.FirewallUpdateTime.IsZero() {
		change.note("the image is no cause if an update on request has brought that very patch already")
	}
}

// timeouts are compared separately, because the FirewallDeployment does not hold them.
func timeouts(config metalv1alpha1.Firewall) []*metav1.Duration {
	return []*metav1.Duration{config.FirewallHealthTimeout, config.FirewallCreateTimeout}
}

func liveFirewallCauses(path *field.Path, old, current *shoot.Shoot) []Cause {
	causes := slices.Concat(
		changedFields(path, old.Firewall, current.Firewall),
		changedFields(field.NewPath("spec", "provider", "workersSettings", "sshAccess", "enabled"), old.SSHAccess, current.SSHAccess),
	)
	if len(causes) == 0 {
		return []Cause{{Field: "spec.cloudProfile"}}
	}
	return causes
}
