package healthcheck_test

import (
	"encoding/json"
	"fmt"
	"net/url"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	firewallv2 "github.com/metal-stack/firewall-controller-manager/api/v2"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/firewall"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/kube"
)

func userData(server, token string) string {
	kubeconfig := fmt.Sprintf(`{"apiVersion": "v1", "kind": "Config", "current-context": "ns", "contexts": [{"name": "ns", "context": {"cluster": "ns", "user": "ns"}}],
		"clusters": [{"name": "ns", "cluster": {"server": %q}}], "users": [{"name": "ns", "user": {"token": %q}}]}`, server, token)
	return `{"storage":{"files":[{"path":"/etc/firewall-controller/.seed-kubeconfig","contents":{"source":"data:,` + url.PathEscape(kubeconfig) + `"}}]}}`
}

var _ = Describe("The health of a firewall's access to the seed", func() {
	It("fails for an ended token whatever the conditions say, and for a former address only if they fail", func(ctx SpecContext) {
		s := newShoot(ctx, "cilium")
		s.createWorker(ctx)
		lost := func() map[string]float64 { return s.series(newRegistry(), "firewall_access_lost") }
		renew := func(address, token string) {
			patch := fmt.Sprintf(`{"spec": {"template": {"spec": {"userdata": %q}}}}`, userData(address, token))
			kube.Merge(ctx, server, &firewallv2.FirewallDeployment{ObjectMeta: s.meta("shoot-firewall")}, patch)
		}
		fw, allocated := &firewallv2.Firewall{ObjectMeta: s.meta("old")}, time.Now()
		Expect(firewall.RecordBoot(fw, allocated, userData("https://seed.example.com", "first"))).To(Succeed())
		annotations, err := json.Marshal(fw.Annotations)
		Expect(err).NotTo(HaveOccurred())
		kube.Merge(ctx, server, fw, `{"metadata": {"annotations": `+string(annotations)+`}}`)
		kube.SetStatus(ctx, server, fw, `{"machineStatus": {"machineID": "m", "liveliness": "Alive", "imageID": "i", "allocationTimestamp": "`+allocated.UTC().Format(time.RFC3339)+`"}}`)
		renew("https://seed.example.com", "first")
		s.expect(ctx, system, isTrue, "")

		renew("https://other.example.com", "first")
		s.expect(ctx, system, gardencorev1beta1.ConditionProgressing, "Firewall old still reports, but it calls the seed at a former address.*roll-set=true")
		Expect(lost()).To(ConsistOf(0.0))
		kube.SetStatus(ctx, server, fw, firewallStatus("SeedConnected"))
		Expect(lost()).To(ConsistOf(1.0))
		s.expect(ctx, system, isFalse, "Firewall old has lost its access to the seed: it calls the seed at a former address.*roll-set=true")

		kube.SetStatus(ctx, server, fw, firewallStatus(""))
		renew("https://seed.example.com", "second")
		s.expect(ctx, system, isFalse, "Firewall old has lost its access to the seed: the seed no longer accepts its token.*roll-set=true")
		Expect(lost()).To(ConsistOf(1.0))

		By("leaving a firewall that is also down to the other alert")
		kube.SetStatus(ctx, server, fw, firewallStatus("Ready"))
		Expect(lost()).To(ConsistOf(0.0))
		Expect(s.gauge(newRegistry())).To(ConsistOf(0.0))
	})
})
