package takeover_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/cli/remote"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/cli/takeover"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/incumbent/manifests"
)

func text(result takeover.Result) string {
	GinkgoHelper()
	var out strings.Builder
	Expect(result.WriteText(&out)).To(Succeed())
	return out.String()
}

var _ = Describe("A seed", func() {
	ofAnotherProvider := all(withEarlierHash, without("FirewallDeployment"), with("Cluster", inShoot+"/spec/provider/type = aws"),
		with("Infrastructure", "/spec/type = aws"), with("ControlPlane", "/spec/type = aws"), with("Worker", "/spec/type = aws"))
	workerless := all(with("Cluster", inShoot+"/spec/provider = {type: metal}"),
		without("Infrastructure", "ControlPlane", "Worker", "FirewallDeployment", "MachineDeployment", "MachineClass"))

	It("passes if nothing rolls, and its other shoots are skipped", func(ctx SpecContext) {
		result := check(ctx, seedWith(newShoot(), newShoot(ofAnotherProvider), newShoot(workerless)))
		Expect(result.HasFindings()).To(BeFalse())
		Expect(text(result)).To(Equal("1 shoot checked, 2 skipped: 0 findings, 0 warnings\n"))
	})

	It("gets no verdict without a shoot of ours", func(ctx SpecContext) {
		Expect(takeover.Check(ctx, seedWith(newShoot(ofAnotherProvider)), nil)).Error().To(MatchError(ContainSubstring("no shoot of type metal")))
	})

	It("has a finding printed with its command", func(ctx SpecContext) {
		s := newShoot(withEarlierHash)
		Expect(text(check(ctx, seedWith(s)))).To(Equal(strings.ReplaceAll(
			`shoot--dev--NAME: rolls: pool default: class from shoot--dev--NAME-default-1a2b3 to shoot--dev--NAME-default-bf1c6, which replaces 2 machines; the annotations prevent that

# Run these against the garden. The seed learns of them with each shoot's next reconcile; then check again.
kubectl annotate --overwrite --namespace garden-dev shoot NAME cluster.metal-stack.io/keep-worker-hash=true cluster.metal-stack.io/use-worker-hash-default=1a2b3

1 shoot checked, 0 skipped: 1 finding, 0 warnings
`, "NAME", s.Name)))
	})

	It("passes on an untested Gardener, which is said once", func(ctx SpecContext) {
		old := reconciledBy("v1.138.3")
		Expect(text(check(ctx, seedWith(newShoot(old), newShoot(old), newShoot(old))))).To(MatchRegexp(
			`^3 shoots: warning: Gardener: v1.138.3 is untested; the tests run with 1\.\d+\n3 shoots checked, 0 skipped: 0 findings, 3 warnings\n$`))
	})

	It("has no warning on the Gardener in go.mod, and on its development builds", func(ctx SpecContext) {
		modules, err := os.ReadFile("../../../go.mod")
		Expect(err).NotTo(HaveOccurred())
		version := string(regexp.MustCompile(`github.com/gardener/gardener (\S+)`).FindSubmatch(modules)[1])
		Expect(verdictOn(ctx, nil, reconciledBy(version)).Warnings).To(BeEmpty())
		Expect(verdictOn(ctx, nil, reconciledBy(version+"-dev")).Warnings).To(BeEmpty())
	})

	DescribeTable("is checked for whether the provider starts on", func(ctx SpecContext, version, start string) {
		seed := seedWith(newShoot())
		seed.ServerVersionInterface = kubernetesVersion(version)
		Expect(text(check(ctx, seed))).To(HavePrefix(start))
	},
		Entry("Kubernetes 1.32", "v1.32.9", "seed: fails: Kubernetes: the provider does not start on v1.32.9"),
		Entry("a vendor's Kubernetes 1.33", "v1.33.5-gke.1", "1 shoot checked"),
	)

	It("cannot turn stored text into a command", func(ctx SpecContext) {
		s := newShoot(withEarlierHash, with("Cluster", inShoot+"/metadata/name = a;b"), with("FirewallDeployment", firewallSpec+`/size = "x\nkubectl version"`))
		Expect(text(check(ctx, seedWith(s)))).To(And(ContainSubstring("rolls"), Not(MatchRegexp(`(?m)^kubectl`))))
	})

	It("has the few shoots that roll found among many, in order", func(ctx SpecContext) {
		var (
			shoots         []*manifests.SeedShoot
			rolling, found []string
		)
		for i := range 30 {
			s := newShoot()
			if shoots = append(shoots, s); i%10 == 0 {
				s.UseEarlierHash()
				rolling = append(rolling, s.Namespace)
			}
		}
		result := check(ctx, seedWith(shoots...))
		Expect(result.Shoots).To(And(HaveLen(30), HaveEach(HaveField("Pools", ConsistOf(HaveField("Class", HaveSuffix("-default-bf1c6")))))))
		for _, s := range result.Shoots {
			if len(s.Findings) > 0 {
				found = append(found, s.Namespace)
			}
		}
		Expect(found).To(Equal(slices.Sorted(slices.Values(rolling))))
	})

	It("has a finding for a CRD that came with a chart", func(ctx SpecContext) {
		s := newShoot()
		s.Manifests["CustomResourceDefinition"] = fixture.FromYAML(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition,
			metadata: {name: firewalls.firewall.metal-stack.io, annotations: {resources.gardener.cloud/origin: garden/provider-metal}}}`)
		result := check(ctx, seedWith(s))
		Expect(result.HasFindings()).To(BeTrue())
		Expect(text(result)).To(HavePrefix("seed: deletes: CRD firewalls.firewall.metal-stack.io"))
	})
})

var _ = Describe("Connecting", func() {
	connect := func(kubeconfig string) (*takeover.Seed, error) {
		path := filepath.Join(GinkgoT().TempDir(), "kubeconfig")
		Expect(os.WriteFile(path, []byte(kubeconfig), 0o600)).To(Succeed())
		return takeover.Connect(remote.Cluster{Kubeconfig: path, Timeout: 100 * time.Millisecond})
	}

	It("names a seed that hangs, or is down", func(ctx SpecContext) {
		server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) { <-request.Context().Done() }))
		DeferCleanup(server.Close)
		seed, err := connect(fmt.Sprintf(`{apiVersion: v1, kind: Config, current-context: seed, clusters: [{name: seed, cluster: {server: %q}}],
  contexts: [{name: seed, context: {cluster: seed, user: me}}], users: [{name: me, user: {token: %s}}]}`, server.URL, token))
		Expect(err).NotTo(HaveOccurred())
		Expect(takeover.Check(ctx, seed, nil)).Error().To(MatchError(MatchRegexp(server.URL + ".*(Timeout|deadline)")))
		server.Close()
		Expect(takeover.Check(ctx, seed, nil)).Error().To(MatchError(MatchRegexp(server.URL + ".*connection refused")))
	})
})
