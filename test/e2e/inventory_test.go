package e2e_test

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"path"
	"reflect"
	"slices"
	"strings"

	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	"github.com/gardener/gardener/pkg/utils/kubernetes/health"
	firewallv1 "github.com/metal-stack/firewall-controller/v2/api/v1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// inventory lists, by ManagedResource, what running shoots already have: each object's kind and name, and a workload's
// immutable selector. An object that is missing here after a takeover is deleted.
type inventory map[string][]string

var (
	everyShoot = inventory{
		seedResource: {
			"Deployment cloud-controller-manager app=kubernetes,role=cloud-controller-manager", "Service cloud-controller-manager",
			"ServiceMonitor shoot-cloud-controller-manager", "Deployment firewall-controller-manager app=firewall-controller-manager",
			"Service firewall-controller-manager", "ServiceAccount firewall-controller-manager", "Role firewall-controller-manager",
			"RoleBinding firewall-controller-manager", "NetworkPolicy allow-to-ingress-controller",
		},
		shootResource: {
			"ClusterRole cloud-controller-manager", "ClusterRoleBinding cloud-controller-manager", "ConfigMap kube-system/shoot-info-node-cidr",
			"ClusterRole system:firewall-controller-manager", "ClusterRoleBinding system:firewall-controller-manager", "Namespace firewall",
			"Deployment firewall/droptailer k8s-app=droptailer", "Secret firewall/droptailer-server", "Secret firewall/droptailer-client",
			"NetworkPolicy firewall/droptailer", "CRD firewallmonitors.firewall.metal-stack.io", "CRD clusterwidenetworkpolicies.metal-stack.io",
			"CRD volumesnapshots.snapshot.storage.k8s.io", "CRD volumesnapshotcontents.snapshot.storage.k8s.io", "CRD volumesnapshotclasses.snapshot.storage.k8s.io",
		},
	}
	withMetalLB = inventory{shootResource: {
		"Namespace metallb-system", "Deployment metallb-system/controller app=metallb,component=controller",
		"DaemonSet metallb-system/speaker app=metallb,component=speaker", "Service metallb-system/metallb-webhook-service",
		"Secret metallb-system/webhook-server-cert", "ServiceAccount metallb-system/controller", "ServiceAccount metallb-system/speaker",
		"ClusterRole metallb-system:controller", "ClusterRole metallb-system:speaker", "Role metallb-system/controller",
		"Role metallb-system/health-monitoring", "Role metallb-system/pod-lister", "NetworkPolicy metallb-system/deny-all-metallb-system",
		"NetworkPolicy metallb-system/allow-metallb-to-apiserver", "NetworkPolicy metallb-system/allow-controller", "NetworkPolicy metallb-system/allow-speaker",
		"CRD bfdprofiles.metallb.io", "CRD bgpadvertisements.metallb.io", "CRD bgppeers.metallb.io", "CRD communities.metallb.io",
		"CRD ipaddresspools.metallb.io", "CRD l2advertisements.metallb.io", "CRD servicebgpstatuses.metallb.io", "CRD servicel2statuses.metallb.io",
		"DaemonSet kube-system/node-init app=node-init", "ServiceAccount kube-system/node-init", "ClusterRole kube-system:node-init",
	}}
	withLocalVolumes = inventory{storageResource: {
		"Namespace csi-lvm", "StorageClass csi-lvm", "Deployment csi-lvm/csi-lvm-controller app=csi-lvm-controller",
		"DaemonSet csi-lvm/csi-lvm-reviver app=csi-lvm-reviver", "ClusterRole csi-lvm-controller",
		"NetworkPolicy csi-lvm/deny-all-csi-lvm", "NetworkPolicy csi-lvm/allow-csi-lvm-to-apiserver",
	}}
	withDuros = inventory{
		seedResource: {
			"Deployment duros-controller app=duros-controller", "Secret duros-admin", "Duros shoot-default-storage", "ServiceAccount duros-controller",
			"Role duros-controller", "NetworkPolicy egress-from-duros-controller-to-storage",
		},
		shootResource: {"ClusterRole duros-controller", "Role kube-system/duros-controller", "ClusterwideNetworkPolicy firewall/allow-to-storage"},
	}

	isolatedPolicies = []string{"allow-to-apiserver", "allow-to-vpn", "allow-to-dns", "allow-to-ntp", "allow-to-registry", "allow-to-storage"}
)

// expectInventory expects the given parts, none of the other optional ones, and that the API servers accepted it all.
func (s *testShoot) expectInventory(ctx context.Context, parts ...inventory) {
	GinkgoHelper()
	for _, name := range []string{seedResource, shootResource, storageResource} {
		var held, wanted []string
		for _, object := range s.deployed(ctx, name) {
			held = append(held, s.describe(object))
		}
		for _, part := range parts {
			wanted = append(wanted, part[name]...)
		}
		for _, object := range slices.Concat(wanted, withMetalLB[name], withLocalVolumes[name], withDuros[name]) {
			Expect(slices.Contains(held, object)).To(Equal(slices.Contains(wanted, object)), "%s in %s", object, name)
		}
		Eventually(ctx, func(ctx context.Context) error {
			return health.CheckManagedResource(inSeed[resourcesv1alpha1.ManagedResource](ctx, s, name))
		}).Should(Succeed())
	}
	Expect(list(ctx, s.sandbox.Seed, &resourcesv1alpha1.ManagedResourceList{}, client.InNamespace(s.Namespace)).Items).NotTo(
		ContainElement(HaveField("Name", "extension-controlplane-shoot-crds")))
}

func (s *testShoot) describe(object client.Object) string {
	kind := strings.Replace(reflect.TypeOf(object).Elem().Name(), "CustomResourceDefinition", "CRD", 1)
	text := kind + " " + path.Join(strings.TrimPrefix(object.GetNamespace(), s.Namespace), object.GetName())
	switch workload := object.(type) {
	case *appsv1.Deployment:
		return fmt.Sprint(text, " ", labels.Set(workload.Spec.Selector.MatchLabels))
	case *appsv1.DaemonSet:
		return fmt.Sprint(text, " ", labels.Set(workload.Spec.Selector.MatchLabels))
	default:
		return text
	}
}

// policies returns the names of the firewall's policies in the shoot.
func (s *testShoot) policies(ctx context.Context) []string {
	GinkgoHelper()
	var names []string
	for _, policy := range list(ctx, s.Client, &firewallv1.ClusterwideNetworkPolicyList{}, client.InNamespace("firewall")).Items {
		names = append(names, policy.Name)
	}
	return names
}

func (s *testShoot) expectCertificates(ctx context.Context) {
	secret := func(namespace, name string) map[string][]byte {
		return read[corev1.Secret](ctx, s.Client, client.ObjectKey{Namespace: namespace, Name: name}).Data
	}
	verify := func(data map[string][]byte, ca []byte, host, organization string, usage x509.ExtKeyUsage) {
		GinkgoHelper()
		pair, err := tls.X509KeyPair(data["tls.crt"], data["tls.key"])
		Expect(err).NotTo(HaveOccurred())
		roots := x509.NewCertPool()
		Expect(roots.AppendCertsFromPEM(ca)).To(BeTrue())
		Expect(pair.Leaf.Verify(x509.VerifyOptions{Roots: roots, DNSName: host, KeyUsages: []x509.ExtKeyUsage{usage}})).Error().NotTo(HaveOccurred())
		Expect(pair.Leaf.Subject).To(And(HaveField("CommonName", host), HaveField("Organization", ConsistOf(organization))))
	}
	server, peer := secret("firewall", "droptailer-server"), secret("firewall", "droptailer-client")
	verify(server, peer["ca.crt"], "droptailer", "droptailer-server", x509.ExtKeyUsageServerAuth)
	verify(peer, server["ca.crt"], "droptailer", "droptailer-client", x509.ExtKeyUsageClientAuth)

	webhook := read[apiextensionsv1.CustomResourceDefinition](ctx, s.Client, client.ObjectKey{Name: "bgppeers.metallb.io"}).Spec.Conversion.Webhook.ClientConfig
	verify(secret("metallb-system", "webhook-server-cert"), webhook.CABundle, webhook.Service.Name+"."+webhook.Service.Namespace+".svc", "metallb", x509.ExtKeyUsageServerAuth)

	var managed []string
	for _, generated := range list(ctx, s.sandbox.Seed, &corev1.SecretList{}, client.InNamespace(s.Namespace), client.MatchingLabels{"manager-identity": "provider-metal-controlplane"}).Items {
		managed = append(managed, generated.Labels["name"])
	}
	Expect(managed).To(ContainElements("ca-provider-metal-controlplane", "ca-provider-metal-metallb-webhook", "ca-provider-metal-droptailer",
		"cloud-controller-manager-server", "firewall-controller-manager", "metallb-webhook-cert", "droptailer-server", "droptailer-client"))
}
