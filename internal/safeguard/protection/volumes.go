package protection

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"

	machinev1alpha1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	"github.com/gardener/machine-controller-manager/pkg/util/provider/machineutils"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"sigs.k8s.io/controller-runtime/pkg/client"

	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
)

const (
	// AnnotationEvictionAllowed on a pod or a claim lets csi-driver-lvm delete the claim when the pod is evicted.
	AnnotationEvictionAllowed = "metal-stack.io/csi-driver-lvm.is-eviction-allowed"
	// labelLVMNode pins the volumes of csi-driver-lvm, under whatever name that driver was installed.
	labelLVMNode = "topology.lvm.csi/node"
)

// storage is a snapshot of the volumes on a shoot's own disks.
type storage struct {
	shoot   client.Reader
	volumes []pinnedVolume
	// evictable has the claims of the pods that allow eviction, for each namespace that was needed so far.
	evictable map[string]sets.Set[string]
}

type pinnedVolume struct {
	*corev1.PersistentVolume
	nodes *nodeaffinity.LazyErrorNodeSelector
}

func readStorage(ctx context.Context, shoot client.Reader) (*storage, error) {
	all := &corev1.PersistentVolumeList{}
	if err := shoot.List(ctx, all, client.UnsafeDisableDeepCopy); err != nil {
		return nil, fmt.Errorf("listing the shoot's PersistentVolumes: %w", err)
	}
	s := &storage{shoot: shoot, evictable: map[string]sets.Set[string]{}}
	for i := range all.Items {
		if pv := &all.Items[i]; IsLocal(&pv.Spec) && (!isReleased(pv) || isRetained(pv)) {
			s.volumes = append(s.volumes, pinnedVolume{pv, nodeaffinity.NewLazyErrorNodeSelector(pv.Spec.NodeAffinity.Required)})
		}
	}
	slices.SortFunc(s.volumes, func(a, b pinnedVolume) int { return cmp.Compare(a.Name, b.Name) })
	return s, nil
}

// IsLocal reports whether a volume lies on a node's own disks. csi-lvm's volumes are of the type "local". A network volume
// may have a node affinity too.
func IsLocal(spec *corev1.PersistentVolumeSpec) bool {
	if spec.NodeAffinity == nil || spec.NodeAffinity.Required == nil {
		return false
	}
	return spec.Local != nil || spec.HostPath != nil || slices.ContainsFunc(spec.NodeAffinity.Required.NodeSelectorTerms, func(term corev1.NodeSelectorTerm) bool {
		return slices.ContainsFunc(term.MatchExpressions, func(requirement corev1.NodeSelectorRequirement) bool { return requirement.Key == labelLVMNode })
	})
}

func isReleased(pv *corev1.PersistentVolume) bool {
	return pv.Spec.ClaimRef == nil || pv.Status.Phase == corev1.VolumeReleased || pv.Status.Phase == corev1.VolumeFailed
}

func isRetained(pv *corev1.PersistentVolume) bool {
	return pv.Spec.PersistentVolumeReclaimPolicy == corev1.PersistentVolumeReclaimRetain
}

// on returns the volumes on a Machine's server, or nil if it cannot tell. Its Node need not exist. A consent that cannot be
// read is an error, and counts as none.
func (s *storage) on(ctx context.Context, machine *machinev1alpha1.Machine) (found []volume, failure error) {
	found = []volume{}
	if len(s.volumes) == 0 {
		return found, nil
	}
	node := &corev1.Node{}
	err := s.shoot.Get(ctx, client.ObjectKey{Name: machine.Name}, node)
	if client.IgnoreNotFound(err) != nil {
		return nil, fmt.Errorf("reading Node %s: %w", machine.Name, err)
	}
	isGone := err != nil
	// A kubelet that registers anew lacks the driver's label for a while.
	node.Name, node.Labels = machine.Name, labels.Merge(labels.Set{corev1.LabelHostname: machine.Name, labelLVMNode: machine.Name}, node.Labels)
	earlier, _ := volumesOf(machine)

	for _, pv := range s.volumes {
		i := slices.IndexFunc(earlier, func(v volume) bool { return v.Name == pv.Name })
		// A volume without a claim holds data only if it had one before. Owners clear the claim to bind a retained volume anew.
		if pv.Spec.ClaimRef == nil && i < 0 {
			continue
		}
		// An affinity that cannot be parsed pins the volume to no node, for the scheduler too.
		if matches, _ := pv.nodes.Match(node); !matches && (!isGone || i < 0) {
			continue
		}
		v, counts, err := s.consentOfVolume(ctx, pv.PersistentVolume)
		failure = cmp.Or(failure, err)
		switch {
		case err == nil && !counts:
			continue
		case v.Consent != noConsent:
		case i >= 0 && earlier[i].Consent == byPod && machine.DeletionTimestamp != nil:
			v.Consent = byPod
		case metalv1alpha1.AllowsWipe(node.Annotations) && !hasPoolConsent(node):
			v.Consent = byOwner
		}
		found = append(found, v)
	}
	return found, failure
}

// consentOfVolume finds the consent that a volume has on any node. A volume that is deleted with its pod does not count.
func (s *storage) consentOfVolume(ctx context.Context, pv *corev1.PersistentVolume) (v volume, counts bool, err error) {
	v = volume{Name: pv.Name}
	if !isReleased(pv) {
		key, claim := client.ObjectKey{Namespace: pv.Spec.ClaimRef.Namespace, Name: pv.Spec.ClaimRef.Name}, &corev1.PersistentVolumeClaim{}
		v.Claim = key.String()
		switch err := s.shoot.Get(ctx, key, claim); {
		// The claim may not have reached the cache. If it is gone, the volume is released in a moment.
		case apierrors.IsNotFound(err), err == nil && cmp.Or(pv.Spec.ClaimRef.UID, claim.UID) != claim.UID:
		case err != nil:
			return v, false, fmt.Errorf("reading claim %s: %w", key, err)
		case isEphemeral(claim):
			// A retained ephemeral volume is recorded as having consent. The drain releases it, and it would otherwise
			// protect its node from then on.
			return volume{Name: v.Name, Claim: v.Claim, Consent: byPod}, isRetained(pv), nil
		default:
			if v.Consent, err = s.consentOfClaim(ctx, pv, claim); err != nil || v.Consent != noConsent {
				return v, true, err
			}
		}
	}
	if pv.Spec.StorageClassName != "" {
		class := &storagev1.StorageClass{}
		if err := s.shoot.Get(ctx, client.ObjectKey{Name: pv.Spec.StorageClassName}, class); client.IgnoreNotFound(err) != nil {
			return v, false, fmt.Errorf("reading StorageClass %s: %w", pv.Spec.StorageClassName, err)
		}
		if metalv1alpha1.AllowsWipe(class.Annotations) {
			v.Consent = byOwner
		}
	}
	return v, true, nil
}

func isEphemeral(claim *corev1.PersistentVolumeClaim) bool {
	owner := metav1.GetControllerOf(claim)
	return owner != nil && owner.APIVersion == "v1" && owner.Kind == "Pod"
}

func (s *storage) consentOfClaim(ctx context.Context, pv *corev1.PersistentVolume, claim *corev1.PersistentVolumeClaim) (consent, error) {
	if s.evictable[claim.Namespace] == nil {
		pods := &corev1.PodList{}
		if err := s.shoot.List(ctx, pods, client.InNamespace(claim.Namespace), client.UnsafeDisableDeepCopy); err != nil {
			return noConsent, fmt.Errorf("listing the pods of namespace %s: %w", claim.Namespace, err)
		}
		s.evictable[claim.Namespace] = sets.New[string]()
		for i := range pods.Items {
			s.evictable[claim.Namespace].Insert(evictableClaims(&pods.Items[i])...)
		}
	}
	switch {
	case s.evictable[claim.Namespace].Has(claim.Name), allowsEviction(claim.Annotations):
		return byPod, nil
	case metalv1alpha1.AllowsWipe(claim.Annotations), claim.DeletionTimestamp != nil && !isRetained(pv):
		return byOwner, nil
	default:
		return noConsent, nil
	}
}

// allowsEviction reads the value as csi-driver-lvm does.
func allowsEviction(annotations map[string]string) bool {
	allowed, _ := strconv.ParseBool(annotations[AnnotationEvictionAllowed])
	return allowed
}

func evictableClaims(pod *corev1.Pod) []string {
	if !allowsEviction(pod.Annotations) {
		return nil
	}
	var claims []string
	for _, mounted := range pod.Spec.Volumes {
		if mounted.PersistentVolumeClaim != nil {
			claims = append(claims, mounted.PersistentVolumeClaim.ClaimName)
		}
	}
	return claims
}

// hasPoolConsent reports whether the Node got its annotation from its pool. Such an annotation does not count, because it
// outlasts the pool's withdrawal. The pool's consent is read from the MachineClass.
func hasPoolConsent(node *corev1.Node) bool {
	var applied machinev1alpha1.NodeTemplateSpec
	_ = json.Unmarshal([]byte(node.Annotations[machineutils.LastAppliedALTAnnotation]), &applied) // None means that nothing was applied.
	return metalv1alpha1.AllowsWipe(applied.Annotations)
}
