// Package admission_test applies manifests to the real gardener-apiserver, with the extension's binary as its admission.
// It holds only what needs a real garden. The tables of cases are beside the code, in internal/admission and pkg/webhook/admission.
package admission_test

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/go-logr/logr"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	logf "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fakegarden"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/programs"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox"
)

const (
	namespace         = "garden-dev"
	configurationName = "gardener-extension-admission-metal"
	uncheckedUser     = "earlier-admission"
)

var (
	garden *sandbox.Garden
	binary string
	// owner passes our webhooks. unchecked does not, and so stores what an earlier admission let through.
	owner, unchecked *user

	exampleProfile = fixture.Example("cloudprofile.yaml", "CloudProfile")
	exampleShoot   = fakegarden.Shoot()
	profile        = fakegarden.Profile()

	exampleSecret, exampleBinding = fixture.PlainCredentials()
)

func TestAdmission(t *testing.T) {
	logf.SetLogger(logr.Discard())
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(time.Minute)
	SetDefaultEventuallyPollingInterval(50 * time.Millisecond)
	EnforceDefaultTimeoutsWhenUsingContexts()
	RunSpecs(t, "Admission")
}

var _ = BeforeSuite(func(ctx SpecContext) {
	dir, err := os.MkdirTemp("", "metal-admission-")
	Expect(err).NotTo(HaveOccurred())
	garden, err = sandbox.StartGarden(ctx, sandbox.GardenOptions{
		Dir: dir, Progress: GinkgoWriter, ControllerManager: true, AdmissionValues: "defaulter: {servicesCIDR: 10.252.0.0/18}",
	})
	Expect(err).NotTo(HaveOccurred(), "the logs are in %s", sandbox.LogDir(dir))
	DeferCleanup(func() {
		if garden.Stop(); anySpecFailed {
			AddReportEntry("The garden's logs", sandbox.LogDir(dir))
		} else {
			Expect(os.RemoveAll(dir)).To(Succeed())
		}
	})
	// The library only logs some of the requests that the charts' RBAC roles refuse.
	DeferCleanup(func() { Expect(os.ReadFile(garden.AdmissionLogFile)).NotTo(ContainSubstring("is forbidden: User")) })
	paths, err := programs.Ensure(ctx, GinkgoWriter, programs.Extension)
	Expect(err).NotTo(HaveOccurred())
	binary = paths[programs.Extension]

	owner, unchecked = newUser(rest.ImpersonationConfig{}), newUser(rest.ImpersonationConfig{UserName: uncheckedUser, Groups: []string{"system:masters"}})
	Expect(garden.EnsureProject(ctx, namespace)).To(Succeed())
	for _, m := range []fixture.Manifest{profile, exampleSecret, exampleBinding} {
		owner.eventuallyCreate(ctx, m)
	}
	exemptUncheckedUser(ctx)
	Eventually(func() error { return owner.try(ctx, exampleShoot).err }).Should(Succeed())
})

func exemptUncheckedUser(ctx SpecContext) {
	exemption := `{"op": "add", "path": "/webhooks/N/matchConditions", "value": [{"name": "test", "expression": "request.userInfo.username != '` + uncheckedUser + `'"}]}`
	patch := func(configuration client.Object, webhooks ...string) {
		configuration.SetName(configurationName)
		for _, index := range webhooks {
			operation := "[" + strings.Replace(exemption, "/N/", "/"+index+"/", 1) + "]"
			Expect(garden.Client.Patch(ctx, configuration, client.RawPatch(types.JSONPatchType, []byte(operation)))).To(Succeed())
		}
	}
	patch(&admissionregistrationv1.MutatingWebhookConfiguration{}, "0")
	patch(&admissionregistrationv1.ValidatingWebhookConfiguration{}, "0", "1")
	Eventually(func(g Gomega) {
		accepted := unchecked.try(ctx, exampleShoot.With(fixture.Tenant))
		g.Expect(accepted.err).To(Succeed())
		g.Expect(accepted.At(maxPods)).To(Equal("null"))
		g.Expect(unchecked.try(ctx, boundSecret("probe", "{}")).err).To(Succeed())
	}).Should(Succeed())
}

var anySpecFailed bool

var _ = ReportAfterEach(func(report SpecReport) { anySpecFailed = anySpecFailed || report.Failed() })
