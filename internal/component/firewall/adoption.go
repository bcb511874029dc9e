package firewall

import (
	"slices"

	"github.com/gardener/gardener/pkg/utils"
	firewallv2 "github.com/metal-stack/firewall-controller-manager/api/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/metal"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/shoot"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
)

// annotationAdopted marks a Firewall whose machine booted under another FirewallDeployment. The machine still uses that
// deployment's seed and token, so it has to be replaced.
const annotationAdopted = metalv1alpha1.GroupName + "/adopted"

// Predecessor reconstructs the deployment that a shoot had in its previous seed. Deployment starts from it, and so keeps
// an updated image. It is nil if neither the state nor metal-api knows of a firewall.
func Predecessor(s *shoot.Shoot, state State, running []metal.Machine) *firewallv2.FirewallDeployment {
	if len(state)+len(running) == 0 {
		return nil
	}
	deployment := newDeployment(s)
	deployment.Spec.AutoUpdate.MachineImage = s.Firewall.AutoUpdateMachineImage
	spec := &deployment.Spec.Template.Spec
	if len(state) > 0 {
		newest := slices.MaxFunc(state, func(a, b firewallv2.Firewall) int { return a.CreationTimestamp.Compare(b.CreationTimestamp.Time) })
		*spec = *newest.Spec.DeepCopy()
		// The defaulting webhook fills empty user data with this seed's address and token.
		spec.Userdata = ""
		copyAnnotation(&deployment.ObjectMeta, newest.ObjectMeta, annotationShootImage)
		if slices.ContainsFunc(running, func(machine metal.Machine) bool { return machine.Name == newest.Name }) {
			delete(deployment.Annotations, annotationServedUpdate)
			copyAnnotation(&deployment.ObjectMeta, newest.ObjectMeta, annotationServedUpdate)
			return deployment
		}
	}
	if len(running) > 0 {
		spec.Image = running[len(running)-1].Image
		// If the Shoot has asked for an update, that explains a newer running image. Image must not take it for a downgrade.
		if !s.FirewallUpdateTime.IsZero() && !metav1.HasAnnotation(deployment.ObjectMeta, annotationShootImage) {
			metav1.SetMetaDataAnnotation(&deployment.ObjectMeta, annotationShootImage, s.Firewall.Image)
		}
	}
	return deployment
}

// Adopted returns the Firewall through which a set of the deployment takes over a running machine.
func Adopted(machine metal.Machine, deployment *firewallv2.FirewallDeployment) *firewallv2.Firewall {
	template := deployment.Spec.Template.DeepCopy()
	fw := &firewallv2.Firewall{
		ObjectMeta: metav1.ObjectMeta{Name: machine.Name, Namespace: deployment.Namespace, Labels: utils.MergeStringMaps(template.Labels, deployment.Labels)},
		Spec:       template.Spec,
	}
	MarkAdopted(fw)
	return fw
}

// ForDeletion returns a Firewall that is just valid enough for firewall-controller-manager to free the machine. It takes
// nothing from the Shoot's firewall configuration, which may be broken.
func ForDeletion(machine metal.Machine, s *shoot.Shoot) (*firewallv2.Firewall, error) {
	controller, err := ControllerVersion(metalv1alpha1.FirewallControllerVersionAuto, s.Installation.FirewallControllerVersions)
	if err != nil {
		return nil, err
	}
	deployment := newDeployment(s)
	deployment.Spec.Template.Spec = firewallv2.FirewallSpec{
		Partition: s.Owner.PartitionID, Project: s.Owner.ProjectID,
		Size: machine.Size, Image: machine.Image, Networks: machine.Networks,
		ControllerVersion: controller.Version, ControllerURL: controller.URL,
	}
	return Adopted(machine, deployment), nil
}

// MarkAdopted notes on a Firewall that its machine has to be replaced.
func MarkAdopted(fw *firewallv2.Firewall) {
	metav1.SetMetaDataAnnotation(&fw.ObjectMeta, annotationAdopted, "true")
}

// IsAdopted reports whether a Firewall awaits its replacement.
func IsAdopted(fw firewallv2.Firewall) bool {
	return metav1.HasAnnotation(fw.ObjectMeta, annotationAdopted)
}
