package pods

import (
	"maps"
	"slices"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

var _ = Describe("The Pods that should run", func() {
	owned := func(uid types.UID, ownerKind string, owner types.UID) metav1.ObjectMeta {
		return metav1.ObjectMeta{UID: uid, OwnerReferences: []metav1.OwnerReference{{Kind: ownerKind, UID: owner, Controller: new(true)}}}
	}
	set := func(uid, deployment types.UID, revision string) appsv1.ReplicaSet {
		meta := owned(uid, "Deployment", deployment)
		meta.Annotations = map[string]string{revisionAnnotation: revision}
		return appsv1.ReplicaSet{ObjectMeta: meta}
	}
	pod := func(uid, set types.UID) corev1.Pod { return corev1.Pod{ObjectMeta: owned(uid, "ReplicaSet", set)} }
	wanted := func(pods ...corev1.Pod) []types.UID {
		sets := []appsv1.ReplicaSet{set("old", "a", "9"), set("new", "a", "10"), set("other", "b", "1")}
		return slices.Sorted(maps.Keys(wantedPods(pods, sets)))
	}

	It("are all replicas of each Deployment's newest revision", func() {
		Expect(wanted(pod("1", "old"), pod("2", "new"), pod("3", "new"), pod("4", "other"))).To(Equal([]types.UID{"2", "3", "4"}))
	})

	It("are the old ones until a new one exists", func() {
		Expect(wanted(pod("1", "old"))).To(Equal([]types.UID{"1"}))
	})

	It("leave out those being deleted, and those whose set is gone", func() {
		deleted := pod("1", "new")
		deleted.DeletionTimestamp = new(metav1.Now())
		Expect(wanted(deleted, pod("2", "gone"))).To(BeEmpty())
	})
})
