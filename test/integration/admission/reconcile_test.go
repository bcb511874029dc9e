package admission_test

import (
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

var _ = DescribeTable("An annotation that kubectl annotate sends starts a reconcile:", func(ctx SpecContext, key, value, warning string) {
	shoot := object(owner.eventuallyCreate(ctx, renamed(exampleShoot)).accepted())
	status := `{"status": {"lastOperation": {"type": "Reconcile", "state": "Error", "lastUpdateTime": "2026-01-01T00:00:00Z"}}}`
	Expect(owner.client.Status().Patch(ctx, shoot, client.RawPatch(types.MergePatchType, []byte(status)))).To(Succeed())
	generation := shoot.GetGeneration()
	annotation := fmt.Sprintf(`{"metadata": {"annotations": {"metal.provider.extensions.gardener.cloud/%s": %q}}}`, key, value)
	Expect(owner.client.Patch(ctx, shoot, client.RawPatch(types.MergePatchType, []byte(annotation)))).To(Succeed())
	Expect(shoot.GetGeneration()).To(Equal(generation + 1))
	Expect(shoot.GetAnnotations()).NotTo(HaveKey("gardener.cloud/operation"))
	Expect(owner.warnings).To(ContainElement(ContainSubstring(warning)))
},
	Entry("a consent", "allow-wipe", "true", "RELEASES any node"),
	Entry("a request for the newest firewall image", "update-firewall-image", "now", "firewall: REPLACES up to 1 machine"),
)
