package status

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	extensionscontroller "github.com/gardener/gardener/extensions/pkg/controller"
	v1beta1helper "github.com/gardener/gardener/pkg/api/core/v1beta1/helper"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/cli/output"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/metal"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/shoot"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
)

// view turns what was read of one shoot into its status.
type view struct {
	Shoot
	*objects

	// manifest is nil if the Cluster cannot be read. placed is nil if there is nothing to ask metal-api about, or no way to.
	manifest *gardencorev1beta1.Shoot
	placed   *shoot.Shoot
	answers  answers
	// start is before the first read.
	start time.Time
}

// newView returns nil for a shoot of another provider.
func newView(namespace string, o *objects, start time.Time) *view {
	v := &view{objects: o, start: start, Shoot: Shoot{
		Namespace: namespace, Nodes: []Node{}, Firewalls: []Firewall{}, Troubles: []Trouble{}, Waits: []Wait{}, Unknown: []Gap{},
	}}
	cluster, err := decodeCluster(o.cluster)
	switch {
	case err == nil && cluster.Shoot.Spec.Provider.Type != metalv1alpha1.ProviderType:
		return nil
	case err != nil && o.infrastructure == nil && o.controlPlane == nil && o.worker == nil && len(o.unread) == 0:
		return nil
	case err != nil:
		v.trouble("Cluster", "%s", err)
		return v
	}
	v.manifest, v.ShootNamespace, v.Name = cluster.Shoot, cluster.Shoot.Namespace, cluster.Shoot.Name
	if v.Phase, v.Workerless = phaseOf(cluster.Shoot), v1beta1helper.IsWorkerless(cluster.Shoot); v.Workerless {
		return v
	}
	if o.infrastructure != nil {
		v.placed, err = shoot.AsAllocated(cluster, o.infrastructure)
	} else {
		v.placed, err = shoot.FromCluster(cluster)
	}
	if err != nil {
		v.gap("metal-api", err)
	} else if v.placed != nil {
		v.ClusterID, v.Project, v.Partition = v.placed.Owner.ID, v.placed.Owner.ProjectID, v.placed.Owner.PartitionID
	}
	return v
}

func decodeCluster(object *extensionsv1alpha1.Cluster) (cluster *extensionscontroller.Cluster, err error) {
	if object == nil {
		return nil, errors.New("is missing, though the namespace has resources of type metal")
	}
	cluster = &extensionscontroller.Cluster{ObjectMeta: object.ObjectMeta}
	if cluster.Shoot, err = extensionscontroller.ShootFromCluster(object); err != nil || cluster.Shoot == nil {
		return nil, errors.Join(errors.New("holds no Shoot that can be read"), err)
	}
	if cluster.CloudProfile, err = extensionscontroller.CloudProfileFromCluster(object); err != nil {
		return nil, fmt.Errorf("holds no CloudProfile that can be read: %w", err)
	}
	return cluster, nil
}

func phaseOf(object *gardencorev1beta1.Shoot) Phase {
	switch phase, last := shoot.PhaseOf(object), object.Status.LastOperation; {
	case object.DeletionTimestamp != nil:
		return Deleting
	case shoot.IsMigrating(object):
		return Migrating
	case phase.IsHibernated():
		return Hibernated
	case phase.WantsHibernation():
		return Hibernating
	case phase.WasHibernated():
		return Waking
	case v1beta1helper.ShootHasOperationType(last, gardencorev1beta1.LastOperationTypeCreate) && last.State != gardencorev1beta1.LastOperationStateSucceeded:
		return Creating
	default:
		return Running
	}
}

// judge notes the causes before their consequences, since a shoot's line shows only the first remark.
func (v *view) judge() Shoot {
	if !v.Workerless {
		v.noteGaps()
		v.judgeDeletion()
		v.judgeFirewalls()
		v.judgeNodes()
		v.judgeNetwork()
		v.judgeExtensions()
	}
	switch {
	case len(v.Troubles) > 0, slices.ContainsFunc(v.Waits, func(w Wait) bool { return w.Blocked }):
		v.State = Troubled
	case len(v.Unknown) > 0:
		v.State = Unknown
	case len(v.Waits) > 0:
		v.State = Waiting
	default:
		v.State = OK
	}
	return v.Shoot
}

func (v *view) noteGaps() {
	for _, kind := range slices.Sorted(maps.Keys(v.unread)) {
		// The Secret matters only as the way to metal-api, whose Gap names it.
		if kind != kindSecrets {
			v.gap(kind, v.unread[kind])
		}
	}
	if a := v.answers.machines; a != nil && a.err != nil {
		v.gap("servers", a.err)
	}
	if a := v.answers.issues; a != nil && a.err != nil {
		v.gap("issues", a.err)
	}
}

// judgeDeletion names the step at which a deletion stands. The workers go first, then the firewalls, then the network.
func (v *view) judgeDeletion() {
	if v.Phase != Deleting {
		return
	}
	switch workers, firewalls := max(len(v.machines), len(v.ownServers(metal.Machine.IsWorkerOf))), max(len(v.firewalls), len(v.ownServers(metal.Machine.IsFirewallOf))); {
	case workers > 0:
		v.wait("the deletion", "%s to be drained and freed", output.Count(workers, "worker"))
	case firewalls > 0:
		v.wait("the deletion", "%s to be freed", output.Count(firewalls, "firewall"))
	case v.awaitsRelease():
		v.wait("the deletion", "metal-api to release IPs: %s", v.infrastructure.Status.LastError.Description)
	case v.infrastructure != nil:
		v.wait("the deletion", "the node network and the IPs to be freed")
	}
}

// awaitsRelease reports whether the Infrastructure's error only says that metal-api has yet to release a freed server's IPs.
func (v *view) awaitsRelease() bool {
	if v.Phase != Deleting || v.infrastructure == nil || v.infrastructure.Status.LastError == nil {
		return false
	}
	last := v.infrastructure.Status.LastError
	return slices.Equal(last.Codes, []gardencorev1beta1.ErrorCode{gardencorev1beta1.ErrorRetryableInfraDependencies}) && !metal.Mentions(last.Description, metal.Unavailable)
}

// judgeExtensions passes on what the provider's controllers and health checks report.
func (v *view) judgeExtensions() {
	if v.infrastructure != nil && !v.awaitsRelease() {
		v.judgeExtension(extensionsv1alpha1.InfrastructureResource, v.infrastructure.Status.DefaultStatus)
	}
	if v.controlPlane != nil {
		v.judgeExtension(extensionsv1alpha1.ControlPlaneResource, v.controlPlane.Status.DefaultStatus)
	}
	if v.worker != nil {
		v.judgeExtension(extensionsv1alpha1.WorkerResource, v.worker.Status.DefaultStatus)
	}
}

func (v *view) judgeExtension(kind string, status extensionsv1alpha1.DefaultStatus) {
	switch last := status.LastOperation; {
	case status.LastError != nil:
		v.trouble(kind, "has failed: %s", status.LastError.Description)
	case last == nil:
		v.wait(kind, "the provider to take it up")
	case last.State != gardencorev1beta1.LastOperationStateSucceeded:
		v.wait(kind, "its operation %s to end", last.Type)
	}
	// In any other phase, the health checks fail by design, or their last results are stale.
	if v.Phase != Running {
		return
	}
	for _, condition := range status.Conditions {
		switch condition.Status {
		case gardencorev1beta1.ConditionTrue:
		case gardencorev1beta1.ConditionFalse:
			v.trouble(kind, "fails the check %s: %s", condition.Type, condition.Message)
		case gardencorev1beta1.ConditionProgressing:
			v.wait(kind, "the check %s to pass: %s", condition.Type, condition.Message)
		default:
			v.gap(fmt.Sprintf("the %s's check %s", kind, condition.Type), errors.New(condition.Message))
		}
	}
}

// trouble takes a message that continues its subject as a sentence.
func (v *view) trouble(subject, format string, args ...any) {
	v.Troubles = append(v.Troubles, Trouble{Subject: subject, Message: oneLine(fmt.Sprintf(format, args...))})
}

func (v *view) wait(subject, format string, args ...any) {
	v.Waits = append(v.Waits, Wait{Subject: subject, For: oneLine(fmt.Sprintf(format, args...))})
}

func (v *view) block(subject, format string, args ...any) {
	v.wait(subject, format, args...)
	v.Waits[len(v.Waits)-1].Blocked = true
}

func (v *view) gap(subject string, reason error) {
	v.Unknown = append(v.Unknown, Gap{Subject: subject, Reason: oneLine(reason.Error())})
}

func oneLine(text string) string {
	return strings.Join(strings.Fields(text), " ")
}
