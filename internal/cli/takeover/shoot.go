package takeover

import (
	"context"
	"errors"
	"fmt"
	"strings"

	extensionscontroller "github.com/gardener/gardener/extensions/pkg/controller"
	v1beta1helper "github.com/gardener/gardener/pkg/api/core/v1beta1/helper"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"github.com/gardener/gardener/pkg/utils/kubernetes/health"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/firewall"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/shoot"
	configv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/config/v1alpha1"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
)

// check is the examination of one shoot. Its steps note what they find, and fail only if the seed gives no answer.
type check struct {
	*namespace

	seed    *watchedReader
	config  *configv1alpha1.ControllerConfiguration
	cluster *extensionscontroller.Cluster
	verdict *Verdict
}

// watchedReader remembers a request that failed. The controllers' functions return such an error just as they return a
// problem of the shoot, but it says nothing about the shoot.
type watchedReader struct {
	client.Reader

	failure error
}

func (r *watchedReader) Get(ctx context.Context, key client.ObjectKey, object client.Object, options ...client.GetOption) error {
	err := r.Reader.Get(ctx, key, object, options...)
	if r.failure == nil {
		r.failure = client.IgnoreNotFound(err)
	}
	return err
}

// run returns nil for a shoot that the provider has nothing to do with.
func (c *check) run(ctx context.Context) (*Verdict, error) {
	cluster, err := extensionscontroller.GetCluster(ctx, c.seed, c.verdict.Namespace)
	switch {
	case apierrors.IsNotFound(err):
		err = errors.New("it is missing, though the namespace has resources of type metal")
	case err == nil && cluster.Shoot == nil:
		err = errors.New("it holds no Shoot")
	}
	isMetal := err == nil && cluster.Shoot.Spec.Provider.Type == metalv1alpha1.ProviderType && !v1beta1helper.IsWorkerless(cluster.Shoot)
	if !isMetal && c.infrastructure == nil && c.controlPlane == nil && c.worker == nil {
		return nil, c.seed.failure
	}
	if !c.fail("Cluster", err) {
		c.cluster, c.verdict.ShootNamespace, c.verdict.Name = cluster, cluster.Shoot.Namespace, cluster.Shoot.Name
		c.examine(ctx)
	}
	return c.verdict, c.seed.failure
}

func (c *check) examine(ctx context.Context) {
	if c.cluster.Shoot.DeletionTimestamp != nil {
		c.warn("Shoot", "it is being deleted; we would finish that")
		// A deletion reads only the Infrastructure's configuration, and only if something was allocated.
		if c.infrastructure != nil && c.infrastructure.Status.NodesCIDR != nil {
			_, err := shoot.ForInfrastructure(c.cluster, c.infrastructure)
			c.fail("Infrastructure", err)
		}
		return
	}
	if shoot.IsMigrating(c.cluster.Shoot) {
		c.find(Rolls, "Shoot", "its control plane is moving between seeds, and our restore replaces the firewall; let the migration finish first")
		return
	}
	c.checkVersions()
	c.checkProgress()

	s, err := shoot.FromCluster(c.cluster)
	if c.fail("Shoot", err) {
		return
	}
	c.checkInfrastructure(ctx, s)
	c.checkControlPlane(ctx)
	if c.worker != nil {
		c.checkFirewall(s)
		c.checkPools(s)
	}
}

// checkProgress warns of unfinished work, which a new extension takes up as soon as it starts.
func (c *check) checkProgress() {
	unfinished := func(kind string, exists bool, object extensionsv1alpha1.Object) {
		switch {
		case !exists:
			c.warn(kind, "it does not exist yet; we would finish the shoot's creation")
		case health.CheckExtensionObject(object) != nil:
			c.warn(kind, "its last operation has not succeeded, so we would reconcile it at once; a difference may be an edit that is still to be applied")
		}
	}
	if object := c.cluster.Shoot; object.Generation != object.Status.ObservedGeneration ||
		(object.Status.LastOperation != nil && object.Status.LastOperation.State != gardencorev1beta1.LastOperationStateSucceeded) {
		c.warn("Shoot", "Gardener has not finished with it; an edit that has not reached the Worker yet may roll a pool, under either extension")
	}
	unfinished("Infrastructure", c.infrastructure != nil, c.infrastructure)
	unfinished("ControlPlane", c.controlPlane != nil, c.controlPlane)
	unfinished("Worker", c.worker != nil, c.worker)
}

func (c *check) checkInfrastructure(ctx context.Context, s *shoot.Shoot) {
	if c.infrastructure == nil {
		return
	}
	_, err := shoot.ForInfrastructure(c.cluster, c.infrastructure)
	c.fail("Infrastructure", err)
	if err := shoot.DecodeStored(c.infrastructure.Status.ProviderStatus, &metalv1alpha1.InfrastructureStatus{}); err != nil {
		c.warn("Infrastructure", "status.providerStatus: %s; we would leave it as it is", err)
	}
	if _, err := firewall.ReadState(c.infrastructure); err != nil {
		c.warn("Infrastructure", "%s; a migration would skip that, and find the firewall by its tag", strings.ReplaceAll(err.Error(), "\n", "; "))
	}
	if c.controlPlane != nil || c.worker != nil {
		_, err = s.NodeCIDR(ctx, c.seed)
		c.fail("node network", err)
	}
}

func (c *check) find(effect Effect, subject, format string, args ...any) {
	c.verdict.Findings = append(c.verdict.Findings, Finding{Effect: effect, Subject: subject, Message: fmt.Sprintf(format, args...)})
}

// fail notes an error that a controller would report, and reports whether there was one.
func (c *check) fail(subject string, err error) bool {
	if err != nil {
		c.find(Fails, subject, "%s", err)
	}
	return err != nil
}

func (c *check) warn(subject, format string, args ...any) {
	c.verdict.Warnings = append(c.verdict.Warnings, Finding{Subject: subject, Message: fmt.Sprintf(format, args...)})
}
