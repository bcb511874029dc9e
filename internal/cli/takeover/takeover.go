// Package takeover predicts what our first reconcile would do to the shoots that metal-stack's own extension runs in a
// seed. It asks the controllers' own functions, reads no Secret, and needs no metal-api.
package takeover

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	kubernetesutils "github.com/gardener/gardener/pkg/utils/kubernetes"
	"github.com/gardener/gardener/pkg/utils/validation/kubernetesversion"
	"golang.org/x/sync/errgroup"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/crds"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/version"
	configv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/config/v1alpha1"
)

// parallelShoots is how many shoots are checked at once, because a distant seed answers slowly.
const parallelShoots = 8

// Check examines every shoot of type metal. The configuration may be nil. It fails if the seed cannot be read in full,
// since a verdict on a part could pass for one on the whole.
func Check(ctx context.Context, seed *Seed, config *configv1alpha1.ControllerConfiguration) (Result, error) {
	namespaces, err := readNamespaces(ctx, seed)
	if err != nil {
		return Result{}, err
	}
	result := Result{GardenerVersion: version.Gardener(), Shoots: []Verdict{}}
	if result.Findings, err = checkSeed(ctx, seed); err != nil {
		return Result{}, err
	}

	names := slices.Sorted(maps.Keys(namespaces))
	verdicts := make([]*Verdict, len(names))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelShoots)
	for i, name := range names {
		group.Go(func() (err error) {
			verdict := &Verdict{Namespace: name, Pools: []Pool{}, Findings: []Finding{}, Warnings: []Finding{}}
			c := &check{seed: &watchedReader{Reader: seed}, config: config, namespace: namespaces[name], verdict: verdict}
			if verdicts[i], err = c.run(ctx); err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return Result{}, err
	}

	for _, verdict := range verdicts {
		if verdict == nil {
			result.Skipped++
		} else {
			result.Shoots = append(result.Shoots, *verdict)
		}
	}
	if len(result.Shoots) == 0 && len(result.Findings) == 0 {
		return Result{}, errors.New("this seed has no shoot of type metal with workers; is it the right one?")
	}
	return result, nil
}

// checkSeed returns the findings that concern the seed as a whole.
func checkSeed(ctx context.Context, seed *Seed) ([]Finding, error) {
	findings := []Finding{}
	// Our chart has no CRDs, so the swap of the charts would delete those that came with the old one.
	for _, manifest := range crds.Seed() {
		ours, err := kubernetesutils.DecodeCRD(manifest)
		if err != nil {
			return nil, err
		}
		live := &metav1.PartialObjectMetadata{}
		live.SetGroupVersionKind(apiextensionsv1.SchemeGroupVersion.WithKind("CustomResourceDefinition"))
		if err := seed.Get(ctx, client.ObjectKey{Name: ours.Name}, live); client.IgnoreNotFound(err) != nil {
			return nil, fmt.Errorf("reading CRD %s: %w", ours.Name, err)
		}
		if origin, managed := live.Annotations[resourcesv1alpha1.OriginAnnotation]; managed {
			findings = append(findings, Finding{Effect: Deletes, Subject: "CRD " + ours.Name, Message: fmt.Sprintf(
				"it came with ManagedResource %s. If that is the old extension's chart, the swap deletes the CRD with all its resources. "+
					"Release it there with the annotation %s=%s, then remove the CRD's annotation %s",
				origin, resourcesv1alpha1.Mode, resourcesv1alpha1.ModeIgnore, resourcesv1alpha1.OriginAnnotation)})
		}
	}

	server, err := seed.ServerVersion()
	if err != nil {
		return nil, fmt.Errorf("reading the seed's version: %w", err)
	}
	// Gardener's library makes the same check when the provider starts.
	if kubernetesversion.CheckIfSupported(server.GitVersion) != nil {
		findings = append(findings, Finding{Effect: Fails, Subject: "Kubernetes", Message: fmt.Sprintf(
			"the provider does not start on %s; the seed needs one of %s", server.GitVersion, strings.Join(kubernetesversion.SupportedVersions, ", "))})
	}
	return findings, nil
}
