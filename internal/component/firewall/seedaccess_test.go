package firewall_test

import (
	"encoding/pem"
	"fmt"
	"net/url"
	"time"

	firewallv2 "github.com/metal-stack/firewall-controller-manager/api/v2"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/firewall"
)

const otherFile = `{"path":"/etc/firewall-controller/.kubeconfig","contents":{"source":"data:,shoot"}}`

var firstAccess = firewall.SeedAccess{Server: "https://seed.example.com", CA: caBundle("old"), Token: "first-token"}

func caBundle(names ...string) (bundle string) {
	for _, name := range names {
		bundle += string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: []byte(name)}))
	}
	return bundle
}

func userDataWith(access firewall.SeedAccess) string {
	GinkgoHelper()
	kubeconfig := `{"apiVersion": "v1", "kind": "Config", "current-context": "ns", "contexts": [{"name": "ns", "context": {"cluster": "ns", "user": "ns"}}],
		"clusters": [{"name": "ns", "cluster": {"server": "https://blank.example.com"}}], "users": [{"name": "ns", "user": {"token": "blank"}}]}`
	userData, err := firewall.WithSeedAccess(fmt.Sprintf(`{"storage":{"files":[%s,{"path":"/etc/firewall-controller/.seed-kubeconfig","contents":{"source":"data:,%s"}}]}}`,
		otherFile, url.PathEscape(kubeconfig)), access)
	Expect(err).NotTo(HaveOccurred())
	return userData
}

// renewedTo returns a deployment whose user data has been renewed.
func renewedTo(access firewall.SeedAccess) *firewallv2.FirewallDeployment {
	deployment := &firewallv2.FirewallDeployment{}
	deployment.Spec.Template.Spec.Userdata = userDataWith(access)
	firewall.MarkRenewed(deployment)
	return deployment
}

// bootedFirewall has booted with firstAccess. All its conditions hold but the given ones.
func bootedFirewall(failing ...firewallv2.ConditionType) firewallv2.Firewall {
	GinkgoHelper()
	now := metav1.Now()
	fw := firewallv2.Firewall{ObjectMeta: metav1.ObjectMeta{CreationTimestamp: now}, Status: firewallv2.FirewallStatus{
		Phase: firewallv2.FirewallPhaseRunning, MachineStatus: &firewallv2.MachineStatus{AllocationTimestamp: now},
	}}
	for _, kind := range []firewallv2.ConditionType{
		firewallv2.FirewallCreated, firewallv2.FirewallReady, firewallv2.FirewallProvisioned,
		firewallv2.FirewallControllerConnected, firewallv2.FirewallControllerSeedConnected, firewallv2.FirewallDistanceConfigured, firewallv2.FirewallMonitorDeployed,
	} {
		fw.Status.Conditions.Set(firewallv2.NewCondition(kind, firewallv2.ConditionTrue, "", ""))
	}
	for _, kind := range failing {
		fw.Status.Conditions.Set(firewallv2.NewCondition(kind, firewallv2.ConditionFalse, "", ""))
	}
	Expect(firewall.RecordBoot(&fw, now.Time, userDataWith(firstAccess))).To(Succeed())
	return fw
}

var _ = Describe("A firewall's access to the seed", func() {
	newToken := firewall.SeedAccess{Server: firstAccess.Server, CA: firstAccess.CA, Token: "second-token"}

	It("is replaced in the user data, whose other files stay", func() {
		userData := userDataWith(firstAccess)
		access, found := firewall.SeedAccessIn(userData)
		Expect(found).To(BeTrue())
		Expect(access).To(Equal(firstAccess))
		Expect(userData).To(ContainSubstring(otherFile))
	})

	DescribeTable("is not found in", func(userData string) {
		_, found := firewall.SeedAccessIn(userData)
		Expect(found).To(BeFalse())
		Expect(firewall.WithSeedAccess(userData, firstAccess)).Error().To(HaveOccurred())
	},
		Entry("empty user data", ""),
		Entry("a script", "#!/bin/sh"),
		Entry("other files", `{"storage":{"files":[`+otherFile+`]}}`),
		Entry("an empty kubeconfig", `{"storage":{"files":[{"path":"/etc/firewall-controller/.seed-kubeconfig","contents":{"source":"data:,"}}]}}`),
	)

	DescribeTable("is judged after", func(server, ca, token string, loss firewall.AccessLoss) {
		Expect(firewall.LostAccess(renewedTo(firewall.SeedAccess{Server: server, CA: ca, Token: token}), bootedFirewall())).To(Equal(loss))
	},
		Entry("no change", firstAccess.Server, caBundle("old"), firstAccess.Token, firewall.AccessLoss("")),
		Entry("a new token", firstAccess.Server, caBundle("old"), "second-token", firewall.TokenEnded),
		Entry("the start of a CA rotation", firstAccess.Server, caBundle("new", "old"), firstAccess.Token, firewall.AccessLoss("")),
		Entry("the end of a CA rotation", firstAccess.Server, caBundle("new"), firstAccess.Token, firewall.CAChanged),
		Entry("a new address", "https://other.example.com", caBundle("old"), firstAccess.Token, firewall.AddressChanged),
	)

	It("is recorded without the token, and anew for another machine", func() {
		fw, deployment := bootedFirewall(), renewedTo(newToken)
		Expect(fw.Annotations).NotTo(ContainElement(ContainSubstring(firstAccess.Token)))
		Expect(firewall.NeedsBootRecord(deployment, fw)).To(BeFalse())

		fw.Status.MachineStatus.AllocationTimestamp = metav1.NewTime(time.Now().Add(time.Hour))
		Expect(firewall.LostAccess(deployment, fw)).To(BeEmpty())
		Expect(firewall.NeedsBootRecord(deployment, fw)).To(BeTrue())
		Expect(firewall.NeedsBootRecord(&firewallv2.FirewallDeployment{}, fw)).To(BeFalse())
	})

	It("gives a new firewall time to report at a former address", func() {
		fw, moved := bootedFirewall(firewallv2.FirewallProvisioned), renewedTo(firewall.SeedAccess{Server: "https://other.example.com", CA: firstAccess.CA, Token: firstAccess.Token})
		Expect(firewall.CannotStart(moved, fw)).To(BeFalse())
		for i := range fw.Status.Conditions {
			fw.Status.Conditions[i].LastTransitionTime = metav1.NewTime(time.Now().Add(-time.Hour))
		}
		Expect(firewall.CannotStart(moved, fw)).To(BeTrue())

		fw.Status.Conditions.Set(firewallv2.NewCondition(firewallv2.FirewallMonitorDeployed, firewallv2.ConditionFalse, "", ""))
		Expect(firewall.CannotStart(moved, fw)).To(BeFalse())
	})

	It("gives up only on a new firewall that has never reported", func() {
		fw := bootedFirewall(firewallv2.FirewallProvisioned)
		Expect(firewall.CannotStart(renewedTo(newToken), fw)).To(BeTrue())
		Expect(firewall.CannotStart(renewedTo(firstAccess), fw)).To(BeFalse())
		Expect(firewall.CannotStart(renewedTo(newToken), bootedFirewall())).To(BeFalse())

		reported, restored := fw.DeepCopy(), fw.DeepCopy()
		reported.Status.ControllerStatus = &firewallv2.ControllerConnection{}
		restored.CreationTimestamp = metav1.NewTime(time.Now().Add(time.Hour))
		Expect(firewall.CannotStart(renewedTo(newToken), *reported)).To(BeFalse())
		Expect(firewall.CannotStart(renewedTo(newToken), *restored)).To(BeFalse())
	})
})
