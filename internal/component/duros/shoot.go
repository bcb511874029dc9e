package duros

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	durosv1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/apis/duros/v1"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/workload"
)

const (
	// SnapshotGroup is the API group of volume snapshots.
	SnapshotGroup = "snapshot.storage.k8s.io"

	// duros-controller creates the CSI driver under these names.
	tokenSecret   = "lb-csi-creds"
	csiController = "lb-csi-controller"
	csiNode       = "lb-csi-node"
)

// Driver returns the running parts of the CSI driver, and its token. duros-controller never deletes them.
func Driver() []client.Object {
	named := func(name string) metav1.ObjectMeta {
		return metav1.ObjectMeta{Namespace: metav1.NamespaceSystem, Name: name}
	}
	return []client.Object{
		&appsv1.StatefulSet{ObjectMeta: named(csiController)},
		&appsv1.DaemonSet{ObjectMeta: named(csiNode)},
		&corev1.Secret{ObjectMeta: named(tokenSecret)},
		&storagev1.CSIDriver{ObjectMeta: metav1.ObjectMeta{Name: durosv1.CSIDriver}},
	}
}

// ShootObjects returns duros-controller's rights in the shoot. classes must not be empty.
func ShootObjects(classes []durosv1.StorageClass) []client.Object {
	var classNames []string
	for _, class := range classes {
		classNames = append(classNames, class.Name)
	}
	account := workload.Account{Name: Name, Namespace: metav1.NamespaceSystem}
	return slices.Concat(
		account.GrantIn(metav1.NamespaceSystem, Name, slices.Concat(
			maintains("", "secrets", "delete", tokenSecret),
			maintains("", "serviceaccounts", "", "lb-csi-ctrl-sa", "lb-csi-node-sa"),
			maintains("apps", "statefulsets", "delete", csiController),
			maintains("apps", "daemonsets", "", csiNode),
		)...),
		account.GrantEverywhere(Name, slices.Concat(
			maintains(storagev1.GroupName, "csidrivers", "", durosv1.CSIDriver),
			maintains(storagev1.GroupName, "storageclasses", "delete", classNames...),
			maintains(SnapshotGroup, "volumesnapshotclasses", "", "partition-snapshot"),
			maintains(rbacv1.GroupName, "clusterroles", "", "lb-csi-node", "lb-csi-provisioner-role", "lb-csi-attacher-role",
				"external-resizer-runner", "external-snapshotter-runner", "snapshot-controller-runner"),
			maintains(rbacv1.GroupName, "clusterrolebindings", "", "lb-csi-node", "lb-csi-provisioner-binding", "lb-csi-attacher-binding",
				"csi-resizer-role", "csi-snapshotter-role", "snapshot-controller-role"),
			csiDriverRules(),
		)...),
	)
}

// maintains allows creating a kind, which RBAC cannot limit by name, and changing the named objects.
func maintains(group, resource, moreVerbs string, names ...string) []rbacv1.PolicyRule {
	return []rbacv1.PolicyRule{workload.Rule(group, resource, "create"), workload.Rule(group, resource, "get update "+moreVerbs, names...)}
}

// csiDriverRules are what duros-controller grants to the CSI driver, and so must hold itself.
func csiDriverRules() []rbacv1.PolicyRule {
	return []rbacv1.PolicyRule{
		workload.Rule("", "secrets", "get list"),
		workload.Rule("", "pods nodes", workload.Read),
		workload.Rule("", "persistentvolumes", workload.Read+" create patch delete"),
		workload.Rule("", "persistentvolumeclaims", workload.Read+" update"),
		workload.Rule("", "persistentvolumeclaims/status", "patch"),
		workload.Rule("", "events", "list watch create update patch"),
		workload.Rule(storagev1.GroupName, "csinodes storageclasses", workload.Read),
		workload.Rule(storagev1.GroupName, "volumeattachments volumeattachments/status", workload.Read+" update patch"),
		workload.Rule(SnapshotGroup, "volumesnapshotclasses", workload.Read),
		workload.Rule(SnapshotGroup, "volumesnapshots", workload.Read+" update patch delete"),
		workload.Rule(SnapshotGroup, "volumesnapshotcontents", workload.Read+" create update patch delete"),
		workload.Rule(SnapshotGroup, "volumesnapshots/status volumesnapshotcontents/status", "update patch"),
	}
}
