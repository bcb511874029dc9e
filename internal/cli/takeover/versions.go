package takeover

import (
	"errors"

	"github.com/gardener/gardener/pkg/utils/validation/kubernetesversion"
	versionutils "github.com/gardener/gardener/pkg/utils/version"

	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
)

const (
	testedGardener  = "1.155"
	subjectGardener = "Gardener"
)

// checkVersions only warns, since no version is known to break a shoot by itself. The status has the version of the
// gardenlet that reconciled the shoot last.
func (c *check) checkVersions() {
	gardener, kubernetes := c.cluster.Shoot.Status.Gardener.Version, c.cluster.Shoot.Spec.Kubernetes.Version
	if tested, err := versionutils.CompareVersions(gardener, "~", testedGardener); err == nil && !tested {
		c.warn(subjectGardener, "%s is untested; the tests run with %s", gardener, testedGardener)
	}
	if kubernetesversion.CheckIfSupported(kubernetes) != nil {
		c.warn("Shoot", "its Kubernetes %s is untested, as Gardener %s does not support it", kubernetes, testedGardener)
	}
}

// checkOldHash takes the error of computing a pool's hash, and explains it if the pool is on the first version of
// Gardener's hash. gardenlet marks such a pool by giving it no nodeAgentSecretName.
func (c *check) checkOldHash(subject string, pool livePool, err error) error {
	_, pinned := c.cluster.Shoot.Annotations[metalv1alpha1.AnnotationKeepWorkerHash]
	switch {
	case pool.NodeAgentSecretName != nil:
	case err == nil:
		c.warn(subject, "it is on Gardener's old hash; keep the shoot pinned until the pool may roll, which is best done before Gardener 1.146")
	case !pinned:
		return errors.New("it is on Gardener's old hash, which we cannot compute, and under either extension the upgrade to Gardener 1.146 rolls it")
	}
	return err
}
