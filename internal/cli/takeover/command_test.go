package takeover_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/cli/takeover"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/programs"
)

func unusable(pattern string) OmegaMatcher {
	return And(HaveField("Code", 2), HaveField("Stdout", BeEmpty()), HaveField("Stderr", MatchRegexp(pattern)))
}

func kubeconfigFor(server string) string {
	return writeFile(fmt.Sprintf(`{apiVersion: v1, kind: Config, current-context: seed, clusters: [{name: seed, cluster: {server: %q}}],
  contexts: [{name: seed, context: {cluster: seed, user: me}}], users: [{name: me, user: {token: %s}}]}`, server, token))
}

// seedWithVersion returns the URL of a proxy to the seed that reports another version of Kubernetes.
func seedWithVersion(version string) string {
	config, err := clientcmd.BuildConfigFromFlags("", readOnly)
	Expect(err).NotTo(HaveOccurred())
	address, err := url.Parse(config.Host)
	Expect(err).NotTo(HaveOccurred())
	proxy := httputil.NewSingleHostReverseProxy(address)
	proxy.Transport, err = rest.TransportFor(config)
	Expect(err).NotTo(HaveOccurred())

	routes := http.NewServeMux()
	routes.Handle("/", proxy)
	routes.HandleFunc("/version", func(reply http.ResponseWriter, _ *http.Request) {
		_, _ = fmt.Fprintf(reply, `{"gitVersion": %q}`, version)
	})
	server := httptest.NewServer(routes)
	DeferCleanup(server.Close)
	return server.URL
}

var _ = Describe("The command", func() {
	ofAnotherProvider := all(withEarlierHash, without("FirewallDeployment"), with("Cluster", inShoot+"/spec/provider/type = aws"),
		with("Infrastructure", "/spec/type = aws"), with("ControlPlane", "/spec/type = aws"), with("Worker", "/spec/type = aws"))
	workerless := all(with("Cluster", inShoot+"/spec/provider = {type: metal}"),
		without("Infrastructure", "ControlPlane", "Worker", "FirewallDeployment", "MachineDeployment", "MachineClass"))

	It("passes a seed on which nothing rolls", func(ctx SpecContext) {
		for _, change := range []edit{all(), ofAnotherProvider, workerless} {
			newShoot(change).create(ctx)
		}
		Expect(run(ctx, "--kubeconfig", readOnly, "--config-file", "../../../example/controller-config.yaml")).To(
			Equal(outcome{Stdout: "1 shoot checked, 2 passed over: 0 findings, 0 warnings\n"}))
	})

	It("prints a finding with its command", func(ctx SpecContext) {
		s := newShoot(withEarlierHash).create(ctx)
		Expect(run(ctx, "--kubeconfig", readOnly)).To(Equal(outcome{Code: 1, Stdout: strings.ReplaceAll(
			`shoot--dev--NAME: rolls: pool default: class from shoot--dev--NAME-default-1a2b3 to shoot--dev--NAME-default-bf1c6, which replaces 2 machines; the annotations prevent that

# Run these against the garden. The seed learns of them with each shoot's next reconcile; then check again.
kubectl annotate --overwrite --namespace garden-dev shoot NAME cluster.metal-stack.io/keep-worker-hash=true cluster.metal-stack.io/use-worker-hash-default=1a2b3

1 shoot checked, 0 passed over: 1 finding, 0 warnings
`, "NAME", s.name)}))
	})

	It("passes a seed on an untested Gardener, and says so once", func(ctx SpecContext) {
		for range 3 {
			newShoot(reconciledBy("v1.138.3")).create(ctx)
		}
		Expect(run(ctx, "--kubeconfig", readOnly)).To(Equal(outcome{Stdout: "3 shoots: warning: Gardener: v1.138.3 is untested; the tests run with 1.155\n" +
			"3 shoots checked, 0 passed over: 0 findings, 3 warnings\n"}))
	})

	It("names as tested the Gardener that it is built with", func(ctx SpecContext) {
		module, err := programs.ModuleDir(ctx, "github.com/gardener/gardener")
		Expect(err).NotTo(HaveOccurred())
		_, version, _ := strings.Cut(filepath.Base(module), "@")
		Expect(judge(ctx, nil, reconciledBy(version)).Warnings).To(BeEmpty())
	})

	DescribeTable("judges whether the provider starts on a seed with", func(ctx SpecContext, version string, code int, start string) {
		newShoot().create(ctx)
		Expect(run(ctx, "--kubeconfig", kubeconfigFor(seedWithVersion(version)))).To(And(HaveField("Code", code), HaveField("Stdout", HavePrefix(start))))
	},
		Entry("Kubernetes 1.32", "v1.32.9", 1, "seed: fails: Kubernetes: the provider does not start on v1.32.9"),
		Entry("a vendor's Kubernetes 1.33", "v1.33.5-gke.1", 0, "1 shoot checked"),
	)

	It("lets no stored text become a command", func(ctx SpecContext) {
		newShoot(withEarlierHash, with("Cluster", inShoot+"/metadata/name = a;b"), with("FirewallDeployment", firewallSpec+`/size = "x\nkubectl version"`)).create(ctx)
		Expect(run(ctx, "--kubeconfig", readOnly)).To(And(HaveField("Code", 1), HaveField("Stdout", Not(MatchRegexp(`(?m)^kubectl`)))))
	})

	It("finds the few that roll among many shoots, in order", func(ctx SpecContext) {
		var rolling []string
		for i := range 30 {
			if i%10 == 0 {
				rolling = append(rolling, newShoot(withEarlierHash).create(ctx).namespace)
			} else {
				newShoot().create(ctx)
			}
		}
		got := run(ctx, "--kubeconfig", readOnly, "-o", "json")
		Expect(got).To(And(HaveField("Code", 1), HaveField("Stderr", BeEmpty())))

		var result takeover.Result
		Expect(json.Unmarshal([]byte(got.Stdout), &result)).To(Succeed())
		Expect(result.Shoots).To(And(HaveLen(30), HaveEach(HaveField("Pools", ConsistOf(HaveField("Class", HaveSuffix("-default-bf1c6")))))))
		var found []string
		for _, s := range result.Shoots {
			if len(s.Findings) > 0 {
				found = append(found, s.Namespace)
			}
		}
		Expect(found).To(Equal(slices.Sorted(slices.Values(rolling))))
	})

	It("finds a CRD of the seed that came with a chart", func(ctx SpecContext) {
		newShoot().create(ctx)
		crd := &apiextensionsv1.CustomResourceDefinition{ObjectMeta: metav1.ObjectMeta{Name: "firewalls.firewall.metal-stack.io"}}
		origin := func(value string) client.Patch {
			return client.RawPatch(types.MergePatchType, []byte(`{"metadata": {"annotations": {"resources.gardener.cloud/origin": `+value+`}}}`))
		}
		Expect(seed.Patch(ctx, crd, origin(`"garden/provider-metal"`))).To(Succeed())
		DeferCleanup(func(ctx SpecContext) { Expect(seed.Patch(ctx, crd, origin("null"))).To(Succeed()) })
		Expect(run(ctx, "--kubeconfig", readOnly)).To(And(HaveField("Code", 1), HaveField("Stdout", HavePrefix("seed: deletes: CRD "+crd.Name))))
	})

	Describe("gives no verdict", func() {
		It("on a seed without a shoot of ours", func(ctx SpecContext) {
			newShoot(ofAnotherProvider).create(ctx)
			Expect(run(ctx, "--kubeconfig", readOnly)).To(unusable("no shoot of type metal"))
		})

		It("on a cluster that is no seed, or never ran the extension", func(ctx SpecContext) {
			other := startAPIServer()
			kubeconfig := other.kubeconfigWith(ctx, documentedRole())
			Expect(run(ctx, "--kubeconfig", kubeconfig)).To(unusable("is this a seed's kubeconfig"))
			Expect(other.Install(gardenerCRDs(ctx))).To(Succeed())
			Expect(run(ctx, "--kubeconfig", kubeconfig)).To(unusable("no CRD for FirewallDeployments"))
		})

		DescribeTable("without the right to read", func(ctx SpecContext, resource string) {
			newShoot().create(ctx)
			role := documentedRole()
			role.Name = "without-" + resource
			for i, rule := range role.Rules {
				if j := slices.Index(rule.Resources, resource); j >= 0 {
					role.Rules[i].Resources[j] = "others"
				}
			}
			kubeconfig := seed.kubeconfigWith(ctx, role)
			// The binding takes a moment to count.
			Eventually(ctx, run).WithArguments("--kubeconfig", kubeconfig).Should(unusable(resource + `\S* (\S+ )?is forbidden`))
		},
			Entry(nil, "machinedeployments"), Entry(nil, "dnsrecords"), Entry(nil, "customresourcedefinitions"),
		)

		It("on a seed that hangs, or is down", func(ctx SpecContext) {
			server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) { <-request.Context().Done() }))
			DeferCleanup(server.Close)
			kubeconfig := kubeconfigFor(server.URL)
			Expect(run(ctx, "--kubeconfig", kubeconfig, "--request-timeout", "100ms")).To(unusable(server.URL + ".*(Timeout|deadline)"))
			server.Close()
			Expect(run(ctx, "--kubeconfig", kubeconfig)).To(unusable(server.URL + ".*connection refused"))
		})

		DescribeTable("for the kubeconfig", func(ctx SpecContext, content, pattern string) {
			Expect(run(ctx, "--kubeconfig", writeFile(content))).To(unusable(pattern))
		},
			Entry("that is empty", "", "names no cluster"),
			Entry("that is a token", token, "--kubeconfig: error loading"),
			Entry("that is a Secret", "{apiVersion: v1, kind: Secret, stringData: {kubeconfig: "+token+"}}", "--kubeconfig: error loading"),
			Entry("with a user twice", "{apiVersion: v1, kind: Config, users: [{name: me, user: {token: "+token+"}}, {name: me, user: {token: "+token+"}}]}", `duplicate name "me"`),
		)

		DescribeTable("when called with", func(ctx SpecContext, args []string, pattern string) {
			Expect(run(ctx, append([]string{"--kubeconfig", readOnly}, args...)...)).To(unusable(pattern))
		},
			Entry("no kubeconfig", []string{"--kubeconfig="}, "--kubeconfig is required"),
			Entry("a missing file", []string{"--kubeconfig", "missing.yaml"}, "missing.yaml"),
			Entry("an unknown context", []string{"--context", "garden"}, "garden"),
			Entry("another kind as the configuration", []string{"--config-file", "../../../example/shoot.yaml"}, "ControllerConfiguration"),
			Entry("an unknown format", []string{"-o", "yaml"}, "text or json"),
			Entry("an unknown flag", []string{"--fix"}, "unknown flag"),
			Entry("an argument", []string{"seed.yaml"}, "unexpected argument"),
		)
	})
})
