package audit_test

import (
	"testing"
	"time"

	"github.com/gardener/gardener/pkg/utils/managedresources"
	secretsutils "github.com/gardener/gardener/pkg/utils/secrets"
	"github.com/go-logr/logr"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	logf "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/apiserver"
)

func TestAudit(t *testing.T) {
	logf.SetLogger(logr.Discard())
	// A real key takes a second to generate, and a real wait for a ManagedResource two.
	secretsutils.GenerateKey, managedresources.IntervalWait = secretsutils.FakeGenerateKey, 10*time.Millisecond
	RegisterFailHandler(Fail)
	RunSpecs(t, "Audit controller")
}

var server apiserver.Server

var _ = BeforeSuite(func(ctx SpecContext) {
	server = apiserver.Start(ctx, apiserver.Gardener(ctx,
		"extensions.gardener.cloud_clusters", "extensions.gardener.cloud_dnsrecords", "extensions.gardener.cloud_extensions", "resources.gardener.cloud_*"))
})
