package bastion_test

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"testing"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/bastion"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/workload"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/errorcode"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/checklist"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
)

func TestBastion(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Bastion")
}

func asking(key string, ranges ...string) *extensionsv1alpha1.Bastion {
	return &extensionsv1alpha1.Bastion{Spec: fixture.BastionSpec(key, ranges...)}
}

func refuse(message string) types.GomegaMatcher {
	return And(Satisfy(errorcode.IsConfiguration), MatchError(ContainSubstring(message)))
}

var _ = Describe("The key in the script", func() {
	DescribeTable("is found", func(format string) {
		key := fixture.NewSSHKey()
		Expect(bastion.AuthorizedKey(asking(fmt.Sprintf(format, strings.TrimSpace(key.Authorized()))))).To(Equal(key.PublicKey()))
	},
		Entry("alone", "%s"),
		Entry("with a line break, as gardenctl sends it", "%s\n"),
		Entry("from a file saved on Windows", "%s user@host\r\n"),
		Entry("after a comment", "# mine\n%s"),
		Entry("with shell syntax in its comment", `%s "quoted" $(false) > authorized_keys`),
	)

	DescribeTable("is refused", func(format, message string) {
		key := strings.TrimSpace(fixture.NewSSHKey().Authorized())
		Expect(bastion.AuthorizedKey(asking(strings.ReplaceAll(format, "KEY", key)))).Error().To(refuse("spec.userData: " + message))
	},
		Entry("if empty", "", "holds no public key"),
		Entry("if cut short", "ssh-ed25519 AAAAC3Nz", "holds no public key"),
		Entry("if there are two", "KEY\nKEY", "holds more than one"),
		Entry("with options", `from="192.0.2.1" KEY`, "holds a key with options"),
	)

	It("may be missing", func() {
		Expect(bastion.AuthorizedKey(&extensionsv1alpha1.Bastion{})).Error().To(refuse("writes no key"))
	})
})

var _ = Describe("The source ranges", func() {
	It("are the IPv4 ones, merged, without their exceptions", func() {
		object := asking("", "2001:db8::/32", "192.0.2.77/24", "192.0.2.1/32", "198.51.100.0/24")
		object.Spec.Ingress[3].IPBlock.Except = []string{"198.51.100.0/25", "192.0.2.0/25"}
		Expect(bastion.SourceRanges(object)).To(HaveExactElements(netip.MustParsePrefix("192.0.2.0/24"), netip.MustParsePrefix("198.51.100.128/25")))
	})

	DescribeTable("are never none, which would admit the world", func(except string, ranges ...string) {
		object := asking("", ranges...)
		for i := range object.Spec.Ingress {
			object.Spec.Ingress[i].IPBlock.Except = strings.Fields(except)
		}
		Expect(bastion.SourceRanges(object)).Error().To(refuse("needs an IPv4 range"))
	},
		Entry("without any", ""),
		Entry("with only IPv6", "", "::/0", "::ffff:192.0.2.0/120"),
		Entry("with all excepted", "0.0.0.0/0", "192.0.2.0/24"),
	)

	It("name a bad entry, and are limited", func() {
		Expect(bastion.SourceRanges(asking("", "192.0.2.0/24", "192.0.2.1"))).Error().To(refuse("spec.ingress[1].ipBlock.cidr"))
		Expect(bastion.SourceRanges(asking("", slices.Repeat([]string{"192.0.2.0/24"}, 257)...))).Error().To(refuse("at most 256"))
	})

	It("must lie wholly in a forbidden shoot's allowed networks", func() {
		ranges := []netip.Prefix{netip.MustParsePrefix("192.0.2.0/24")}
		Expect(bastion.CheckAllowed(ranges, []string{"192.0.2.0/25", "192.0.2.128/25"})).To(Succeed())
		Expect(bastion.CheckAllowed(ranges, []string{"192.0.2.0/25"})).To(refuse("192.0.2.0/24 is outside"))
		Expect(bastion.CheckAllowed(ranges, nil)).To(refuse("is outside"))
	})
})

var _ = Describe("The Service's own IP", func() {
	DescribeTable("is what metal-ccm has allocated and reported", func(allocated, reported, own string) {
		service := &corev1.Service{Spec: corev1.ServiceSpec{LoadBalancerIP: allocated}}
		for ip := range strings.FieldsSeq(reported) {
			service.Status.LoadBalancer.Ingress = append(service.Status.LoadBalancer.Ingress, corev1.LoadBalancerIngress{IP: ip})
		}
		Expect(bastion.OwnIP(service)).To(Equal(own))
		service.DeletionTimestamp = new(metav1.Now())
		Expect(bastion.OwnIP(service)).To(BeEmpty())
	},
		Entry("once", "192.0.2.1", "192.0.2.1", "192.0.2.1"),
		Entry("twice, as after each update", "192.0.2.1", "192.0.2.1 192.0.2.1", "192.0.2.1"),
		Entry("and none at first", "", "", ""),
		Entry("and none after a rollback", "192.0.2.1", "", ""),
		Entry("and none that a pool had to spare", "", "192.0.2.2", ""),
		Entry("and none beside another", "192.0.2.1", "192.0.2.1 192.0.2.2", ""),
	)

	DescribeTable("stays in the firewall's rule", func(allowed string, stays bool) {
		Expect(bastion.FirewallKeeps("192.0.2.1", strings.Fields(allowed))).To(Equal(stays))
	},
		Entry("without allowed networks", "", true),
		Entry("inside one of them", "198.51.100.0/24 192.0.2.0/24", true),
		Entry("but not outside", "192.0.2.128/25", false),
	)
})

var _ = Describe("The objects", func() {
	It("have a name that suits a Service, and that no earlier Bastion had", func() {
		object := &extensionsv1alpha1.Bastion{ObjectMeta: metav1.ObjectMeta{Name: strings.Repeat("1.", 100) + "a", UID: "first"}}
		first := bastion.Name(object)
		Expect(validation.IsDNS1035Label(first)).To(BeEmpty())
		object.UID = "second"
		Expect(bastion.Name(object)).NotTo(Equal(first))
	})

	It("meet Gardener's checklist", func() {
		objects := workload.Pull{Policy: corev1.PullAlways}.ApplyTo(
			bastion.Objects(bastion.Values{Name: "b", Image: "ghcr.io/example/extension:v1", AuthorizedKey: fixture.NewSSHKey().PublicKey()}))
		checklist.ExpectDeployment(fixture.Named[*appsv1.Deployment](objects, "b"), objects)
	})

	DescribeTable("let the pod reach port 22", func(cilium bool, peers types.GomegaMatcher) {
		objects := bastion.Objects(bastion.Values{Name: "b", AuthorizedKey: fixture.NewSSHKey().PublicKey(), NodeNetwork: netip.MustParsePrefix("10.0.16.0/22"), Cilium: cilium})
		Expect(fixture.Named[*networkingv1.NetworkPolicy](objects, "b").Spec.Egress).To(HaveExactElements(And(
			HaveField("Ports", HaveExactElements(HaveField("Port.IntVal", int32(22)))), HaveField("To", peers))))
	},
		Entry("of the node network", false, HaveExactElements(HaveField("IPBlock.CIDR", "10.0.16.0/22"))),
		Entry("anywhere under Cilium, where no ipBlock matches a node", true, BeEmpty()),
	)
})
