package nodedeletion_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/safeguard/protection"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/kube"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox/hardware"
)

var _ = Describe("The shoot's policy", func() {
	const allowWipe = "metal.provider.extensions.gardener.cloud/allow-wipe"

	It("refuses to delete a Node with a local volume until there is consent", func(ctx SpecContext) {
		node := addWorker(ctx).node
		claim, volume := hardware.LocalVolume("data", node.Name)
		create(ctx, claim, volume)
		create(ctx, protection.NodePolicy()...)
		deleteNode := func() error { return cluster.Delete(ctx, node, client.DryRunAll) }
		Eventually(deleteNode).Should(MatchError(ContainSubstring("have not been checked")))

		syncGuard(ctx)
		Expect(deleteNode()).To(MatchError(HaveSuffix("which hold default/data. If that may be lost, first run: kubectl annotate node node " + allowWipe + "=true")))
		kube.Merge(ctx, cluster, node, `{"metadata": {"annotations": {"`+allowWipe+`": "true"}}}`)
		Expect(deleteNode()).To(Succeed())
	})
})
