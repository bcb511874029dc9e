// Package integration_test runs the extension's binary in the sandbox.
package integration_test

import (
	"context"
	"os"
	"testing"
	"time"

	"github.com/go-logr/logr"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	logf "sigs.k8s.io/controller-runtime/pkg/log"

	configv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/config/v1alpha1"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/metalsim"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox"
)

const examples = "../../example/"

// landscape serves every spec that needs no provider settings of its own. Each spec has its own shoot and project.
var landscape *sandbox.Sandbox

func TestIntegration(t *testing.T) {
	logf.SetLogger(logr.Discard())
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(2 * time.Minute)
	SetDefaultEventuallyPollingInterval(100 * time.Millisecond)
	EnforceDefaultTimeoutsWhenUsingContexts()
	RunSpecs(t, "Integration")
}

var _ = BeforeSuite(func(ctx SpecContext) {
	config := example().ControllerConfiguration
	config.NetworkPolicies = &configv1alpha1.NetworkPolicies{
		IngressController: &configv1alpha1.IngressController{Namespace: "ingress", PodSelector: map[string]string{"app": "nginx"}},
	}
	landscape = startSandbox(ctx, sandbox.Options{Config: config})
})

// startSandbox keeps the logs if a spec has failed by the time that it stops.
func startSandbox(ctx context.Context, options sandbox.Options) *sandbox.Sandbox {
	GinkgoHelper()
	dir, err := os.MkdirTemp("", "metal-integration-")
	Expect(err).NotTo(HaveOccurred())
	options.Dir, options.Progress, options.Metal = dir, GinkgoWriter, metalsim.Options{Seed: GinkgoRandomSeed()}

	started, err := sandbox.Start(ctx, options)
	Expect(err).NotTo(HaveOccurred(), "the logs are in %s", sandbox.LogDir(dir))
	DeferCleanup(func() {
		started.Stop()
		if anySpecFailed || CurrentSpecReport().Failed() {
			AddReportEntry("The sandbox's logs", started.LogDir)
		} else {
			Expect(os.RemoveAll(dir)).To(Succeed())
		}
	})
	return started
}

var anySpecFailed bool

var _ = ReportAfterEach(func(report SpecReport) { anySpecFailed = anySpecFailed || report.Failed() })
