package infrastructure_test

import (
	"time"

	firewallv2 "github.com/metal-stack/firewall-controller-manager/api/v2"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
)

var _ = DescribeTable("The firewall is asked to look for a newer image", func(ctx SpecContext, windowStartsIn time.Duration, asked bool, edits []string) {
	const layout = "150405-0700"
	begin := time.Now().UTC().Add(windowStartsIn)
	s.edit(fixture.Firewall+"/autoUpdateMachineImage = true",
		"/spec/maintenance/timeWindow = {begin: '"+begin.Format(layout)+"', end: '"+begin.Add(3*time.Hour).Format(layout)+"'}")
	s.edit(edits...)
	deployment := s.addFirewallDeployment(ctx, fixture.Size, fixture.FirewallImage)

	Expect(s.reconcile(ctx)).To(Succeed())
	Expect(seed.Get(ctx, client.ObjectKeyFromObject(deployment), deployment)).To(Succeed())
	wasAsked := deployment.Annotations[firewallv2.MaintenanceAnnotation] == "true"
	Expect(wasAsked).To(Equal(asked))
},
	Entry("in the maintenance window", -time.Hour, true, nil),
	Entry("not outside it", time.Hour, false, nil),
	Entry("not without automatic updates", -time.Hour, false, []string{fixture.Firewall + "/autoUpdateMachineImage"}),
	Entry("not during a wake-up", -time.Hour, false, []string{"/status/hibernated = true"}),
)
