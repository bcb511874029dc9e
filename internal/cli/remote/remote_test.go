package remote_test

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/cli/remote"
)

func TestRemote(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Connections of the commands")
}

const token = "s3cret-token"

var _ = Describe("A kubeconfig", func() {
	file := func(content string) string {
		path := filepath.Join(GinkgoT().TempDir(), "kubeconfig")
		Expect(os.WriteFile(path, []byte(content), 0o600)).To(Succeed())
		return path
	}

	It("gives the cluster of the named context, or else of the current one", func() {
		path := file(`{apiVersion: v1, kind: Config, current-context: a, contexts: [{name: a, context: {cluster: a}}, {name: b, context: {cluster: b}}],
  clusters: [{name: a, cluster: {server: "https://a.example"}}, {name: b, cluster: {server: "https://b.example"}}]}`)
		Expect(remote.Cluster{Kubeconfig: path}.Config()).To(HaveField("Host", "https://a.example"))
		Expect(remote.Cluster{Kubeconfig: path, Context: "b", Timeout: time.Second}.Config()).To(And(HaveField("Host", "https://b.example"), HaveField("Timeout", time.Second)))
		Expect(remote.Cluster{Kubeconfig: path, Context: "c"}.Config()).Error().To(MatchError(ContainSubstring("context")))
		Expect(remote.Cluster{Kubeconfig: path, Timeout: -1}.Config()).Error().To(MatchError(ContainSubstring("--request-timeout")))
	})

	It("is required", func() {
		Expect(remote.Cluster{}.Config()).Error().To(MatchError("--kubeconfig is required"))
	})

	DescribeTable("has no credentials quoted", func(content, message string) {
		Expect(remote.Cluster{Kubeconfig: file(content)}.Connect()).Error().To(MatchError(And(ContainSubstring(message), Not(ContainSubstring(token)))))
	},
		Entry("if it is empty", "", "names no cluster"),
		Entry("if it is a token", token, "--kubeconfig: error loading"),
		Entry("if it is a Secret", "{apiVersion: v1, kind: Secret, stringData: {kubeconfig: "+token+"}}", "--kubeconfig: error loading"),
		Entry("if it has a user twice", "{apiVersion: v1, kind: Config, users: [{name: me, user: {token: "+token+"}}, {name: me, user: {token: "+token+"}}]}", `duplicate name "me"`),
	)
})

var _ = Describe("Progress", func() {
	It("names the step, and counts its parts", func() {
		out := gbytes.NewBuffer()
		progress := remote.StartProgress(out, time.Millisecond)
		defer progress.Stop()
		progress.Step("reading the seed", 0)
		Eventually(out).Should(gbytes.Say(`reading the seed \(\d+s\)\n`))
		progress.Step("asking metal-api", 3)
		progress.Advance()
		Eventually(out).Should(gbytes.Say(`asking metal-api: 1 of 3 `))
	})

	It("is silent on short work", func() {
		out := gbytes.NewBuffer()
		progress := remote.StartProgress(out, time.Hour)
		progress.Step("reading the seed", 0)
		progress.Stop()
		Expect(out.Contents()).To(BeEmpty())
	})
})
