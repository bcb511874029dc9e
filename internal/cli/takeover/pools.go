package takeover

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	extensionscontroller "github.com/gardener/gardener/extensions/pkg/controller"
	"github.com/gardener/gardener/extensions/pkg/controller/worker"
	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"github.com/gardener/gardener/pkg/utils"
	machinev1alpha1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	k8slabels "k8s.io/apimachinery/pkg/labels"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/cli/output"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/machines"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/shoot"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
)

// livePool is a pool with its MachineDeployment, which a new pool lacks.
type livePool struct {
	machines.Pool

	live *machinev1alpha1.MachineDeployment
}

func (c *check) checkPools(s *shoot.Shoot) {
	var status metalv1alpha1.WorkerStatus
	c.fail("Worker: status.providerStatus", shoot.DecodeStored(c.worker.Status.ProviderStatus, &status))

	unclaimed := utils.CreateMapFromSlice(c.machineDeployments, (*machinev1alpha1.MachineDeployment).GetName)
	var pools []livePool
	for _, spec := range c.worker.Spec.Pools {
		name := machines.DeploymentName(s.Namespace, spec.Name)
		pool := livePool{Pool: machines.Pool{WorkerPool: spec, Shoot: s, Worker: c.worker}, live: unclaimed[name]}
		if pool.live != nil {
			pool.LiveTemplate = pool.live.Spec.Template
		}
		pools = append(pools, pool)
		delete(unclaimed, name)
	}

	pins := pinsOf(pools)
	for _, pool := range pools {
		if c.checkPool(pool, pins) {
			c.verdict.Annotations = pins
		}
		c.checkImage(pool, status.MachineImages)
		c.checkProviderConfig(pool)
	}
	c.verdict.Command = annotateCommand(c.verdict)
	for _, name := range slices.Sorted(maps.Keys(unclaimed)) {
		c.find(Deletes, "MachineDeployment "+name, "it belongs to no pool, so we would delete it and free its %s", output.Count(int(machineCount(unclaimed[name])), "machine"))
	}
}

// checkPool reports whether it has found something that the pins would prevent.
func (c *check) checkPool(pool livePool, pins map[string]string) (needsPins bool) {
	subject := "pool " + pool.Name
	class, changes, err := predict(pool, c.cluster)
	c.verdict.Pools = append(c.verdict.Pools, Pool{Name: pool.Name, Machines: machineCount(pool.live), LiveClass: pool.LiveClass(), Class: class})
	c.checkSize(subject, pool)
	err = c.checkOldHash(subject, pool, err)
	switch {
	case err == nil && len(changes) == 0:
		return false
	case err == nil && machineCount(pool.live) == 0:
		c.warn(subject, "%s; it has no machine to replace", strings.Join(changes, ", "))
		return false
	}

	// The pins are advised only if a prediction with them shows no change.
	pinned := *c.cluster
	pinned.Shoot = pinned.Shoot.DeepCopy()
	pinned.Shoot.Annotations = utils.MergeStringMaps(pinned.Shoot.Annotations, pins)
	_, remaining, pinnedErr := predict(pool, &pinned)
	needsPins = pinnedErr == nil && len(remaining) == 0
	advice := "no annotation prevents that"
	if needsPins {
		advice = "the annotations prevent that"
	}
	if err != nil {
		c.find(Fails, subject, "%s; %s", err, advice)
	} else {
		c.find(Rolls, subject, "%s, which replaces %s; %s", strings.Join(changes, ", "), output.Count(int(machineCount(pool.live)), "machine"), advice)
	}
	return needsPins
}

// predict returns the class that the Worker controller would give the pool, and what would make it roll.
func predict(pool livePool, cluster *extensionscontroller.Cluster) (class string, changes []string, err error) {
	if err := pool.ResolveHash(cluster); err != nil {
		return "", nil, err
	}
	if pool.live != nil {
		changes = templateChanges(pool.LiveTemplate, pool.Deployment(), pool.Worker)
	}
	return pool.ClassName(), changes, nil
}

// templateChanges compares what machine-controller-manager compares with what Gardener's generic actuator writes;
// neither offers that as a function of its own. The actuator keeps the template's annotations.
func templateChanges(live machinev1alpha1.MachineTemplateSpec, wanted worker.MachineDeployment, w *extensionsv1alpha1.Worker) (changes []string) {
	labels := map[string]string{worker.LabelKeyMachineDeploymentName: wanted.Name}
	if wanted.Strategy.Type == machinev1alpha1.InPlaceUpdateMachineDeploymentStrategyType {
		labels[v1beta1constants.LabelWorkerName] = w.Name
	}
	if live.Spec.Class.Name != wanted.ClassName {
		changes = append(changes, fmt.Sprintf("class from %s to %s", live.Spec.Class.Name, wanted.ClassName))
	}
	if !maps.Equal(live.Labels, labels) {
		changes = append(changes, fmt.Sprintf("template labels from %s to %s", k8slabels.Set(live.Labels), k8slabels.Set(labels)))
	}
	if live.Spec.Class.APIGroup != "" {
		changes = append(changes, "the template loses class.apiGroup")
	}
	if live.Spec.ProviderID != "" {
		changes = append(changes, "the template loses providerID")
	}
	return changes
}

func (c *check) checkSize(subject string, pool livePool) {
	live := pool.live
	switch hibernates := shoot.PhaseOf(c.cluster.Shoot).WantsHibernation(); {
	case hibernates && machineCount(live) > 0:
		c.warn(subject, "its hibernation is under way; we would free its remaining machines")
	case hibernates:
	case live == nil:
		c.warn(subject, "it has no MachineDeployment yet; we would allocate %s", output.Count(int(pool.Minimum), "machine"))
	case live.Spec.Replicas > pool.Maximum:
		c.find(Deletes, subject, "it has %d replicas and the maximum %d; we would free the surplus", live.Spec.Replicas, pool.Maximum)
	case live.Spec.Replicas < pool.Minimum:
		c.warn(subject, "it has %d replicas and the minimum %d; we would allocate the rest", live.Spec.Replicas, pool.Minimum)
	case live.Status.UpdatedReplicas < live.Status.Replicas:
		c.warn(subject, "a roll is under way, which goes on")
	}
}

// checkImage finds a mapping that got lost or changed on the way into the new configuration.
func (c *check) checkImage(pool livePool, inUse []metalv1alpha1.MachineImage) {
	if c.config == nil || pool.live == nil {
		return
	}
	live, wanted := c.classSpec(pool.live).Image, machines.ResolveImage(pool.MachineImage, c.config.MachineImages, inUse).Image
	if live != "" && live != wanted {
		c.warn("pool "+pool.Name, "later machines would get the image %s instead of %s", wanted, live)
	}
}

// checkProviderConfig warns of a providerConfig, because metal-stack's own extension ignores it and we do not.
func (c *check) checkProviderConfig(pool livePool) {
	subject := "pool " + pool.Name
	config, err := shoot.DecodeWorkerConfig(pool.ProviderConfig)
	if err != nil {
		c.warn(subject, "we would ignore a part of its providerConfig: %s", err)
	}
	if pool.ResolveHash(c.cluster) == nil && pool.IgnoresLayout {
		c.warn(subject, "its filesystemLayout %q is ignored so far, and would stay so until it is edited", config.FilesystemLayout)
	}
}

// pinsOf states the hash of every running pool. keep-worker-hash alone would hold them all, but after a
// migration there is no class to read the hash from.
func pinsOf(pools []livePool) map[string]string {
	pins := map[string]string{metalv1alpha1.AnnotationKeepWorkerHash: "true"}
	for _, pool := range pools {
		if hash := machines.HashOf(pool.LiveClass()); hash != "" {
			pins[metalv1alpha1.AnnotationUseWorkerHashPrefix+pool.Name] = hash
		}
	}
	return pins
}

// machineCount includes the machines that are still to be created or deleted.
func machineCount(deployment *machinev1alpha1.MachineDeployment) int32 {
	if deployment == nil {
		return 0
	}
	return max(deployment.Spec.Replicas, deployment.Status.Replicas)
}
