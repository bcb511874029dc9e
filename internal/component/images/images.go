// Package images resolves the container images that the extension deploys.
package images

import (
	_ "embed"
	"fmt"
	"strings"

	"github.com/distribution/reference"
	"github.com/gardener/gardener/pkg/utils/imagevector"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/version"
)

// Name is an entry of the image vector.
type Name string

// The entries of the image vector.
const (
	Extension         Name = "gardener-extension-provider-metal"
	CloudController   Name = "metalccm"
	FirewallManager   Name = "firewall-controller-manager"
	Droptailer        Name = "droptailer"
	MetalLBController Name = "metallb-controller"
	MetalLBSpeaker    Name = "metallb-speaker"
	MetalLBHealth     Name = "metallb-health-sidecar"
	NodeInit          Name = "node-init"
	CSILVMController  Name = "csi-lvm-controller"
	CSILVMProvisioner Name = "csi-lvm-provisioner"
	DurosController   Name = "duros-controller"
)

// StockMachineDriver is no entry of the vector, because only our driver protects local volumes. metal-stack's
// installer always names it among the overrides, so it is accepted there and has no effect.
const StockMachineDriver Name = "machine-controller-manager-provider-metal"

//go:embed images.yaml
var builtIn []byte

// Vector is the built-in image vector with the operator's overrides.
type Vector struct {
	// Ignored names the overrides that have no effect, because they are empty or we deploy no such image.
	Ignored []string

	names  []Name
	merged imagevector.ImageVector
}

// Load returns the built-in vector, overridden by the file at the path unless that is empty. ownImage, unless
// empty, is the reference of the running image, with its mirror and its digest. Only an override takes precedence over it.
func Load(ownImage, overridePath string) (Vector, error) {
	defaults, _, err := imagevector.Read(builtIn)
	if err != nil {
		return Vector{}, fmt.Errorf("reading the built-in image vector: %w", err)
	}
	var vector Vector
	for _, source := range defaults {
		vector.names = append(vector.names, Name(source.Name))
		if source.Name == string(Extension) {
			completeOwnImage(source, ownImage)
		}
	}

	var overrides imagevector.ImageVector
	if overridePath != "" {
		if overrides, vector.Ignored, err = readOverrides(overridePath, defaults); err != nil {
			return Vector{}, fmt.Errorf("reading the image vector overwrite %s: %w", overridePath, err)
		}
	}
	vector.merged = imagevector.MergeImageVectors(defaults, overrides)
	return vector, nil
}

// completeOwnImage sets a repository and a tag beside the running image's reference, for an override that lacks one of them.
func completeOwnImage(source *imagevector.ImageSource, running string) {
	// A tag cannot hold the "+" of a version's build metadata.
	source.Tag = new(strings.ReplaceAll(version.Get(), "+", "_"))
	if running != "" {
		source.Ref = &running
	}
	if named, err := reference.ParseNormalizedNamed(running); err == nil {
		source.Repository = new(named.Name())
	}
}

// For returns the images for a shoot of the given Kubernetes version.
func (v Vector) For(kubernetesVersion string) (Set, error) {
	set := Set{}
	for _, name := range v.names {
		image, err := v.merged.FindImage(string(name), imagevector.TargetVersion(kubernetesVersion))
		if err != nil {
			return nil, err
		}
		set[name] = image.String()
	}
	return set, nil
}

// Set holds the reference of each image.
type Set map[Name]string
