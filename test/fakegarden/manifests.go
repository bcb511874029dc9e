package fakegarden

import (
	"encoding/json"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
)

// Shoot returns the example Shoot, which has the pools default and large. It leaves maxPods to admission.
func Shoot() fixture.Manifest {
	return fixture.Example("shoot.yaml", "Shoot").With("/spec/kubernetes/kubelet")
}

// WorkerlessShoot returns the example Shoot without workers.
func WorkerlessShoot() fixture.Manifest {
	return Shoot().With("/spec/provider = {type: metal}", "/spec/networking", "/spec/credentialsBindingName")
}

// ShootOn returns a Shoot on a profile of either kind, with one pool that has the machine, which is given as YAML.
func ShootOn(profile fixture.Manifest, machine string) fixture.Manifest {
	return Shoot().With("/spec/cloudProfile = {kind: "+profile.At("/kind")+", name: "+profile.At("/metadata/name")+"}",
		"/spec/provider/workers/1", fixture.Pool+"/machine = "+machine)
}

func exampleProfile() fixture.Manifest {
	return fixture.Example("cloudprofile.yaml", "CloudProfile")
}

// Profile returns the example CloudProfile with more to choose from. partition-b has no network isolation, the zone
// unserved has no control plane, and partition-far is in another region.
func Profile() fixture.Manifest {
	return exampleProfile().With(
		"/spec/regions/0/zones/- = {name: partition-b}", "/spec/regions/0/zones/- = {name: unserved}", "/spec/regions/- = {name: far, zones: [{name: partition-far}]}",
		"/spec/kubernetes/versions/- = {version: 1.33.5}",
		fixture.Installation+"/partitions/partition-b = {}", fixture.Installation+"/partitions/partition-far = {}",
		fixture.Installation+"/firewallImages = [firewall-ubuntu-3.0.20260601, firewall-ubuntu-3.0.20260901, zeta-9.0, unversioned]",
	)
}

// ProfileWithArchitectures returns a CloudProfile for amd64 and arm64 that defines no capabilities.
func ProfileWithArchitectures() fixture.Manifest {
	return exampleProfile().With("/metadata/name = architectures", `/spec/machineTypes = [
  {name: x86, cpu: 8, gpu: 0, memory: 64Gi}, {name: arm, cpu: 8, gpu: 0, memory: 64Gi, architecture: arm64}]`, `/spec/machineImages = [
  {name: debian, versions: [{version: 12.0.3, classification: deprecated}, {version: 12.0.2}, {version: 12.0.1}, {version: "12.0", inPlaceUpdates: {supported: true}}, {version: 11.0.1, classification: deprecated}]},
  {name: ubuntu, versions: [{version: 12.0.1, architectures: [arm64]}]}]`)
}

// ProfileWithCapabilities returns a CloudProfile with the capabilities architecture and boot.
func ProfileWithCapabilities() fixture.Manifest {
	return exampleProfile().With("/metadata/name = capabilities",
		"/spec/machineCapabilities = [{name: architecture, values: [amd64, arm64]}, {name: boot, values: [uefi, bios]}]", `/spec/machineTypes = [
  {name: x86, cpu: 8, gpu: 0, memory: 64Gi, capabilities: {architecture: [amd64]}},
  {name: old, cpu: 8, gpu: 0, memory: 64Gi, capabilities: {architecture: [amd64], boot: [bios]}},
  {name: arm, cpu: 8, gpu: 0, memory: 64Gi, capabilities: {architecture: [arm64]}}]`, `/spec/machineImages = [
  {name: debian, versions: [{version: 13.0.1, capabilityFlavors: [{architecture: [amd64], boot: [uefi]}]}, {version: 12.0.1, capabilityFlavors: [{architecture: [amd64]}]}]},
  {name: ubuntu, versions: [{version: 12.0.1, capabilityFlavors: [{architecture: [arm64]}]}]}]`)
}

// NamespacedProfile returns a NamespacedCloudProfile that adds a firewall image and a firewall size to Profile.
func NamespacedProfile() fixture.Manifest {
	return fixture.FromYAML(`{apiVersion: core.gardener.cloud/v1beta1, kind: NamespacedCloudProfile,
  metadata: {name: own, namespace: garden-dev}, spec: {parent: {kind: CloudProfile, name: metal}}}`).
		With(fixture.Installation+"/firewallImages = [firewall-own-1.0]", fixture.Installation+"/partitions/partition-a/firewallTypes = [own]")
}

// NamespacedProfileWithCapabilities returns a child of ProfileWithCapabilities with its own arm64 machine type and image.
func NamespacedProfileWithCapabilities() fixture.Manifest {
	return NamespacedProfile().With("/metadata/name = capabilities", "/spec/parent/name = capabilities",
		"/spec/machineTypes = [{name: own-arm, cpu: 8, gpu: 0, memory: 64Gi, architecture: arm64}]",
		"/spec/machineImages = [{name: nvidia, updateStrategy: patch, versions: [{version: 1.0.1, cri: [{name: containerd}], capabilityFlavors: [{architecture: [arm64]}]}]}]",
	)
}

// Decode returns a manifest as a Go object. Like fixture.Manifest, it panics on a mistake in the test.
func Decode[T any](m fixture.Manifest) *T {
	if m == nil {
		return nil
	}
	object := new(T)
	utilruntime.Must(json.Unmarshal(m, object))
	return object
}

// MachineOf returns the architecture, the image and the image's version of a Shoot's first pool.
func MachineOf(shoot *gardencorev1beta1.Shoot) string {
	machine := shoot.Spec.Provider.Workers[0].Machine
	return *machine.Architecture + " " + machine.Image.Name + " " + *machine.Image.Version
}
