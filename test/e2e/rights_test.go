package e2e_test

import (
	"context"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	authorizationv1 "k8s.io/api/authorization/v1"
)

// right is something that a ServiceAccount, given as "namespace:name", may or may not do in the shoot.
type right struct {
	account string
	allowed bool
	verb    string
	// resource has the form "resource[.group][/subresource]".
	resource        string
	namespace, name string
}

var baselineRights = []right{
	{"kube-system:cloud-controller-manager", true, "update", "services", "default", ""},
	{"kube-system:cloud-controller-manager", true, "delete", "bgppeers.metallb.io", "metallb-system", ""},
	{"kube-system:cloud-controller-manager", true, "create", "serviceaccounts/token", "kube-system", "node-controller"},
	{"kube-system:cloud-controller-manager", false, "create", "serviceaccounts/token", "default", "default"},
	{"kube-system:cloud-controller-manager", false, "get", "secrets", "kube-system", ""},
	{"kube-system:cloud-controller-manager", false, "update", "configmaps", "kube-system", ""},
	{"kube-system:node-init", true, "get", "nodes", "", ""},
	{"kube-system:node-init", false, "update", "nodes", "", ""},
	{"metallb-system:controller", true, "update", "services/status", "default", ""},
	{"metallb-system:controller", true, "create", "secrets", "metallb-system", ""},
	{"metallb-system:controller", true, "update", "configmaps", "metallb-system", "health"},
	{"metallb-system:controller", false, "update", "customresourcedefinitions.apiextensions.k8s.io", "", "bgppeers.metallb.io"},
	{"metallb-system:controller", false, "delete", "validatingwebhookconfigurations.admissionregistration.k8s.io", "", "metallb-webhook-configuration"},
	{"metallb-system:speaker", true, "watch", "endpointslices.discovery.k8s.io", "", ""},
	{"metallb-system:speaker", false, "get", "secrets", "default", ""},
	{"csi-lvm:csi-lvm-controller", true, "create", "pods", "csi-lvm", ""},
	{"csi-lvm:csi-lvm-controller", false, "create", "pods", "kube-system", ""},
	{"csi-lvm:csi-lvm-controller", false, "update", "endpoints", "default", ""},
	{"csi-lvm:csi-lvm-reviver", false, "get", "pods", "csi-lvm", ""},
	{"kube-system:duros-controller", false, "get", "secrets", "default", ""},
}

// firewallRights hold for a new shoot, and after an upgrade or a takeover.
var firewallRights = []right{
	{"kube-system:firewall-controller-manager", true, "watch", "secrets", "", ""},
	{"kube-system:firewall-controller-manager", true, "update", "services", "firewall", "node-exporter"},
	{"kube-system:firewall-controller-manager", false, "update", "secrets", "kube-system", ""},
	{"kube-system:firewall-controller-manager", false, "create", "clusterrolebindings.rbac.authorization.k8s.io", "", ""},
}

var durosRights = []right{
	{"kube-system:duros-controller", true, "delete", "storageclasses.storage.k8s.io", "", "gold"},
	{"kube-system:duros-controller", false, "delete", "storageclasses.storage.k8s.io", "", "csi-lvm"},
	{"kube-system:duros-controller", true, "update", "secrets", "kube-system", "lb-csi-creds"},
	{"kube-system:duros-controller", false, "update", "secrets", "kube-system", "other"},
	{"kube-system:duros-controller", false, "update", "clusterrolebindings.rbac.authorization.k8s.io", "", "cluster-admin"},
	{"kube-system:cloud-controller-manager", true, "create", "ciliumloadbalancerippools.cilium.io", "", ""},
	{"kube-system:cloud-controller-manager", false, "create", "bgppeers.metallb.io", "metallb-system", ""},
}

func (s *testShoot) expectRights(ctx context.Context, rights []right) {
	GinkgoHelper()
	for _, r := range rights {
		attributes := &authorizationv1.ResourceAttributes{Verb: r.verb, Namespace: r.namespace, Name: r.name}
		attributes.Resource, attributes.Subresource, _ = strings.Cut(r.resource, "/")
		attributes.Resource, attributes.Group, _ = strings.Cut(attributes.Resource, ".")
		review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{User: "system:serviceaccount:" + r.account, ResourceAttributes: attributes}}
		Expect(s.Client.Create(ctx, review)).To(Succeed())
		Expect(review.Status.Allowed).To(Equal(r.allowed), "%+v", r)
	}
}
