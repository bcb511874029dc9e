package admission_test

import (
	"slices"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	webhookadmission "sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
)

var _ = Describe("A change of seed", func() {
	const (
		refusedLayout = `/status/lastErrors = [{description: 'spec.provider.workers[0].providerConfig.filesystemLayout: Invalid value: "nvme": pool default can get no server: no such disk'}]`
		refusedSize   = `/status/lastErrors = [{description: 'spec.provider.workers[0].machine.type: Invalid value: "typo": pool default can get no server: no such size'}]`
		wrongSize     = fixture.Pool + "/machine/type = typo"
		rotating      = "/status/credentials/rotation/certificateAuthorities/phase = Preparing"
		waking        = "/status/hibernated = true"
		editedSince   = "/metadata/generation = 3"
	)
	bind := func(edits ...string) webhookadmission.Response {
		stored := storedShoot("Error").With(slices.Concat([]string{"/spec/seedName = old", "/metadata/generation = 2", "/status/observedGeneration = 2"}, edits)...)
		request := requestFor(stored.With("/spec/seedName = new"), stored)
		request.SubResource = "binding"
		// The garden has no profile, because a binding must not depend on one.
		return send(newWebhooks().validator, request)
	}

	It("reaches the validator", func() {
		Expect(withProfile.validator.Types).To(ContainElement(HaveField("Subresource", HaveValue(Equal("binding")))))
	})

	DescribeTable("is refused if a refused pool would keep the restore from ending:", func(edits ...string) {
		response := bind(edits...)
		Expect(refusedFields(response)).To(ConsistOf("spec.seedName"))
		Expect(response.Result.Message).To(ContainSubstring("correct or undo"))
	},
		Entry("in a rotation", refusedLayout, rotating),
		Entry("before a requested rotation", refusedLayout, "/metadata/annotations = {gardener.cloud/operation: rotate-ca-start}"),
		Entry("before a rotation's requested rollout", refusedLayout, "/metadata/annotations = {gardener.cloud/operation: rotate-rollout-workers=default}"),
		Entry("in a wake-up", refusedLayout, waking),
		Entry("in a creation", refusedLayout, "/status/lastOperation/type = Create"),
		Entry("after an edit that keeps the refused size", refusedSize, wrongSize, waking, editedSince),
	)

	DescribeTable("is accepted", func(edits ...string) {
		Expect(refusedFields(bind(edits...))).To(BeEmpty())
	},
		Entry("with a refused pool alone", refusedLayout),
		Entry("with another error", "/status/lastErrors = [{description: timeout}]", rotating, waking),
		Entry("once the wake-up is undone", refusedLayout, waking, rotating, "/spec/hibernation/enabled = true"),
		Entry("after an undo that the seed has not seen", refusedSize, rotating, editedSince),
		Entry("from the scheduler", refusedLayout, waking, "/spec/seedName"),
	)
})
