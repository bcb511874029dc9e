package gardenlet

import (
	firewallv2 "github.com/metal-stack/firewall-controller-manager/api/v2"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

var _ = It("reminds firewall-controller-manager of a status that lags, unless it is creating a firewall", func() {
	firewalls := []*firewallv2.Firewall{{Status: firewallv2.FirewallStatus{MachineStatus: &firewallv2.MachineStatus{}}}}
	sets := []*firewallv2.FirewallSet{{Spec: firewallv2.FirewallSetSpec{Replicas: 1}, Status: firewallv2.FirewallSetStatus{ReadyReplicas: 1}}}
	deployments := []*firewallv2.FirewallDeployment{{Spec: firewallv2.FirewallDeploymentSpec{Replicas: 1}}}
	Expect(lagging(firewalls, sets, deployments)).To(ConsistOf(firewalls[0], deployments[0]))

	Expect(lagging(append(firewalls, &firewallv2.Firewall{}), sets, deployments)).To(BeEmpty())
	firewalls[0].CreationTimestamp = metav1.Now()
	Expect(lagging(firewalls, sets, deployments)).To(BeEmpty())
})
