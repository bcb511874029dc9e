package orphans

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	v1beta1helper "github.com/gardener/gardener/pkg/api/core/v1beta1/helper"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/cli/output"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/metal"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/shoot"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
)

const pageSize = 250

// gardenShoot is what the command needs of a Shoot.
type gardenShoot struct {
	key string
	// ids has both UIDs. A garden that is restored from manifests gives a Shoot a new one, and may keep the old in its status.
	ids []string
	// namespace is that in the seed. It is empty until gardenlet has begun.
	namespace string
	name      string
	usesMetal bool
	// project is empty if the Shoot's configuration does not decode.
	project   string
	nodeCIDRs []netip.Prefix
}

// listShoots returns the Shoots of every namespace and provider type, or fails.
func listShoots(ctx context.Context, garden client.Reader) ([]gardenShoot, error) {
	var shoots []gardenShoot
	for next := ""; ; {
		page := &gardencorev1beta1.ShootList{}
		if err := garden.List(ctx, page, client.Limit(pageSize), client.Continue(next)); err != nil {
			return nil, fmt.Errorf("listing the Shoots of all namespaces, without which no cluster counts as unknown: %w", err)
		}
		for i := range page.Items {
			shoots = append(shoots, newGardenShoot(&page.Items[i]))
		}
		if next = page.Continue; next == "" {
			return shoots, nil
		}
	}
}

func newGardenShoot(object *gardencorev1beta1.Shoot) gardenShoot {
	s := gardenShoot{
		key:       client.ObjectKeyFromObject(object).String(),
		ids:       []string{string(object.UID), string(object.Status.UID)},
		namespace: object.Status.TechnicalID,
		name:      object.Name,
		usesMetal: object.Spec.Provider.Type == metalv1alpha1.ProviderType && !v1beta1helper.IsWorkerless(object),
	}
	var config metalv1alpha1.InfrastructureConfig
	if s.usesMetal && shoot.DecodeStored(object.Spec.Provider.InfrastructureConfig, &config) == nil {
		s.project = config.ProjectID
	}
	given := ptr.Deref(ptr.Deref(object.Spec.Networking, gardencorev1beta1.Networking{}).Nodes, "")
	for _, cidr := range append([]string{given}, ptr.Deref(object.Status.Networking, gardencorev1beta1.NetworkingStatus{}).Nodes...) {
		if prefix, err := netip.ParsePrefix(cidr); err == nil {
			s.nodeCIDRs = append(s.nodeCIDRs, prefix)
		}
	}
	return s
}

func (s gardenShoot) mayUseProject(id string) bool {
	return s.usesMetal && (s.project == id || s.project == "")
}

func (s gardenShoot) usesNetwork(network metal.Network) bool {
	return s.mayUseProject(network.ProjectID) && slices.ContainsFunc(s.nodeCIDRs, func(cidr netip.Prefix) bool { return slices.Contains(network.Prefixes, cidr) })
}

// mayHaveNamespace goes by the Shoot's name while its status is empty.
func (s gardenShoot) mayHaveNamespace(namespace string) bool {
	if s.namespace == "" {
		return strings.HasSuffix(namespace, "--"+s.name)
	}
	return s.namespace == namespace
}

// chooseEndpoint returns the given endpoint, or the only one in the garden's CloudProfiles. It never tries several, because
// the credentials belong to one installation, and another could use what it is sent.
func chooseEndpoint(ctx context.Context, garden client.Reader, given string) (string, error) {
	profiles := &gardencorev1beta1.CloudProfileList{}
	if err := garden.List(ctx, profiles); meta.IsNoMatchError(err) {
		return "", errors.New("the cluster has no CloudProfiles; is this a garden's kubeconfig?")
	} else if err != nil {
		return "", fmt.Errorf("listing the CloudProfiles: %w", err)
	}
	ours := slices.DeleteFunc(profiles.Items, func(p gardencorev1beta1.CloudProfile) bool { return p.Spec.Type != metalv1alpha1.ProviderType })
	if len(ours) == 0 {
		return "", fmt.Errorf("the garden has no CloudProfile of the type %s; is it the right garden?", metalv1alpha1.ProviderType)
	}
	if given != "" {
		return given, nil
	}
	endpoints := sets.New[string]()
	for _, profile := range ours {
		var config metalv1alpha1.CloudProfileConfig
		if err := shoot.DecodeStored(profile.Spec.ProviderConfig, &config); err != nil {
			return "", fmt.Errorf("CloudProfile %s: spec.providerConfig: %w; name metal-api with --endpoint", profile.Name, err)
		}
		for _, installation := range config.MetalControlPlanes {
			endpoints.Insert(metal.CanonicalEndpoint(installation.Endpoint))
		}
	}
	if endpoints.Len() != 1 || endpoints.Has("") {
		return "", fmt.Errorf("the CloudProfiles name %s: %q; choose the one that the credentials belong to with --endpoint",
			output.Count(endpoints.Len(), "metal-api endpoint"), sets.List(endpoints))
	}
	return endpoints.UnsortedList()[0], nil
}
