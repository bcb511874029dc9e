package programs_test

import (
	"context"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"golang.org/x/sync/errgroup"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/programs"
)

// The fakes log their arguments, and make scripts that print where they came from.
const (
	fakeGo = `echo "go $*" >>"$CALLS"
fake() { printf '#!/bin/sh\necho go\n' >"$1"; chmod +x "$1"; }
while [ "$1" != -o ]; do shift; done
out=$2; shift 2
if [ -d "$out" ]; then for package; do fake "$out/${package##*/}"; done; else fake "$out"; fi`

	fakeMicromamba = `echo "micromamba $*" >>"$CALLS"
while [ "$1" != --prefix ]; do shift; done
mkdir -p "$2/bin"
for name in etcd kube-apiserver kube-controller-manager kubectl prometheus; do
  printf '#!/bin/sh\necho conda\n' >"$2/bin/$name"; chmod +x "$2/bin/$name"
done`

	thenHang = "\ntouch \"$CALLS.hanging\"; exec sleep 600"
)

var _ = Describe("Ensure", func() {
	var (
		home, calls string
		progress    *strings.Builder
	)

	install := func(name, script string) { writeScript(filepath.Join(home, "path", name), script) }
	pin := func(tool, requirement string) {
		writeFile(filepath.Join("hack", "tools", tool, "go.mod"), "module tools\n\nrequire "+requirement+"\n")
	}
	provideAssets := func(names ...programs.Program) {
		GinkgoT().Setenv("KUBEBUILDER_ASSETS", "assets")
		for _, name := range names {
			writeScript(filepath.Join("assets", string(name)), "echo assets")
		}
	}
	// origins returns the sources of etcd, kube-apiserver and kube-controller-manager.
	origins := func(ctx context.Context) []string {
		GinkgoHelper()
		paths, err := programs.Ensure(ctx, progress, programs.Sandbox()...)
		Expect(err).NotTo(HaveOccurred())
		Expect(paths).To(HaveEach(Satisfy(filepath.IsAbs)))
		return []string{outputOf(paths[programs.Etcd]), outputOf(paths[programs.KubeAPIServer]), outputOf(paths[programs.KubeControllerManager])}
	}
	callsWith := func(text string) (matching []string) {
		GinkgoHelper()
		log, err := os.ReadFile(calls)
		Expect(err).NotTo(HaveOccurred())
		for line := range strings.Lines(string(log)) {
			if strings.Contains(line, text) {
				matching = append(matching, line)
			}
		}
		return matching
	}
	cached := func(name string) (paths []string) {
		GinkgoHelper()
		Expect(filepath.WalkDir(home, func(path string, _ fs.DirEntry, err error) error {
			if filepath.Base(path) == name {
				paths = append(paths, path)
			}
			return err
		})).To(Succeed())
		return paths
	}

	BeforeEach(func() {
		enterCheckout()
		home, progress = GinkgoT().TempDir(), &strings.Builder{}
		calls = filepath.Join(home, "calls")
		for name, value := range map[string]string{
			"HOME": home, "XDG_CACHE_HOME": "", "PATH": filepath.Join(home, "path"), "KUBEBUILDER_ASSETS": "", "CALLS": calls,
		} {
			GinkgoT().Setenv(name, value)
		}
		install("go", fakeGo)
		pin("etcd", "go.etcd.io/etcd/server/v3 v3.7.1")
		pin("kubernetes", "k8s.io/kubernetes v1.35.7")
	})

	It("builds everything when Go is all there is, and says so", func(ctx SpecContext) {
		paths, err := programs.Ensure(ctx, progress, programs.Sandbox()...)
		Expect(err).NotTo(HaveOccurred())
		for _, program := range []programs.Program{
			programs.Etcd, programs.KubeAPIServer, programs.KubeControllerManager, programs.ResourceManager,
			programs.MachineControllerManager, programs.FirewallControllerManager, programs.GardenerAPIServer, programs.Extension, programs.CloudController,
			programs.PortableFirewallManager, programs.GardenerControllerManager, programs.GardenerScheduler,
		} {
			Expect(outputOf(paths[program])).To(Equal("go"))
			Expect(progress.String()).To(MatchRegexp(`Building .*%s.* takes .*minute`, program))
		}
	})

	It("provides only the programs that are wanted", func(ctx SpecContext) {
		Expect(programs.Ensure(ctx, progress, programs.Etcd, programs.Extension)).To(HaveLen(2))
		Expect(callsWith("go ")).To(ConsistOf(HaveSuffix("etcd/server/v3\n"), HaveSuffix(" ./cmd/gardener-extension\n")))
		Expect(programs.Ensure(ctx, progress)).Error().To(MatchError(ContainSubstring("at least one program")))
	})

	It("builds kubectl from the pinned module, or takes it from conda-forge's client package", func(ctx SpecContext) {
		Expect(programs.Ensure(ctx, progress, programs.Kubectl)).To(HaveKeyWithValue(programs.Kubectl, WithTransform(outputOf, Equal("go"))))
		install("micromamba", fakeMicromamba)
		Expect(programs.Ensure(ctx, progress, programs.Kubectl)).To(HaveKeyWithValue(programs.Kubectl, WithTransform(outputOf, Equal("conda"))))
		Expect(callsWith("micromamba ")).To(ConsistOf(ContainSubstring("kubernetes-client==")))
	})

	It("stamps the pinned version into kube-apiserver", func(ctx SpecContext) {
		origins(ctx)
		Expect(callsWith("cmd/kube-apiserver")).To(ConsistOf(MatchRegexp(`gitVersion=v1\.35\.7 .*gitMajor=1 .*gitMinor=35 `)))
	})

	It("prefers conda-forge, and no other channel, to a build, but not for etcd", func(ctx SpecContext) {
		install("micromamba", fakeMicromamba)
		Expect(origins(ctx)).To(HaveExactElements("go", "conda", "conda"))
		Expect(callsWith("micromamba ")).To(ConsistOf(ContainSubstring("--override-channels --channel conda-forge kubernetes-server==")))
	})

	It("prefers KUBEBUILDER_ASSETS to both", func(ctx SpecContext) {
		install("micromamba", fakeMicromamba)
		provideAssets(programs.Etcd, programs.KubeAPIServer, programs.KubeControllerManager)
		Expect(origins(ctx)).To(HaveEach("assets"))
		Expect(callsWith("micromamba ")).To(BeEmpty())
	})

	It("chooses the source for each program", func(ctx SpecContext) {
		install("micromamba", fakeMicromamba)
		provideAssets(programs.KubeAPIServer)
		writeFile(filepath.Join("assets", "etcd"), "not executable")
		Expect(origins(ctx)).To(HaveExactElements("go", "assets", "conda"))
	})

	It("goes on without conda-forge if that fails, and asks it again only a day later", func(ctx SpecContext) {
		install("micromamba", fakeMicromamba+"\necho nothing provides it >&2; exit 1")
		Expect(origins(ctx)).To(HaveEach("go"))
		failureLogs := cached("failure.log")
		Expect(failureLogs).To(HaveLen(1))
		Expect(os.ReadFile(failureLogs[0])).To(ContainSubstring("nothing provides it"))
		Expect(progress.String()).To(And(ContainSubstring("conda-forge did not provide"), ContainSubstring(failureLogs[0])))

		install("micromamba", fakeMicromamba)
		Expect(origins(ctx)).To(HaveEach("go"))

		Expect(os.Chtimes(failureLogs[0], time.Time{}, time.Now().Add(-25*time.Hour))).To(Succeed())
		Expect(origins(ctx)).To(HaveExactElements("go", "conda", "conda"))
	})

	It("builds a pinned program again only when its pin changes", func(ctx SpecContext) {
		origins(ctx)
		progress.Reset()
		origins(ctx)
		Expect(progress.String()).To(BeEmpty())

		pin("etcd", "go.etcd.io/etcd/server/v3 v3.7.2")
		origins(ctx)
		Expect(callsWith("etcd/server")).To(HaveLen(2))
		Expect(callsWith("cmd/kube-apiserver")).To(HaveLen(1))
	})

	It("installs and builds once for concurrent callers", func(ctx SpecContext) {
		install("micromamba", fakeMicromamba)
		var callers errgroup.Group
		for range 4 {
			callers.Go(func() error {
				_, err := programs.Ensure(ctx, io.Discard, programs.Sandbox()...)
				return err
			})
		}
		Expect(callers.Wait()).To(Succeed())
		Expect(callsWith("etcd/server")).To(HaveLen(1))
		Expect(callsWith("micromamba ")).To(HaveLen(1))
	})

	It("reports a failed build with the compiler's words, and keeps nothing of it", func(ctx SpecContext) {
		install("go", fakeGo+"\necho disk full >&2; exit 1")
		Expect(programs.Ensure(ctx, progress, programs.Sandbox()...)).Error().To(MatchError("building etcd: exit status 1\ndisk full"))
		Expect(cached("etcd")).To(BeEmpty())
	})

	It("leaves promtool to those who ask, who get the one on the PATH, or else a build", func(ctx SpecContext) {
		pin("promtool", "github.com/prometheus/prometheus v0.316.0")
		origins(ctx)
		Expect(callsWith("promtool")).To(BeEmpty())

		install("go", "exit 1")
		Expect(programs.Promtool(ctx, progress)).Error().To(MatchError(ContainSubstring("put it on the PATH")))
		install("go", fakeGo)
		Expect(programs.Promtool(ctx, progress)).To(WithTransform(outputOf, Equal("go")))
		install("promtool", "echo path")
		Expect(programs.Promtool(ctx, progress)).To(WithTransform(outputOf, Equal("path")))
	})

	It("takes Prometheus from the PATH, or else from conda-forge, or else builds it", func(ctx SpecContext) {
		pin("promtool", "github.com/prometheus/prometheus v0.316.0")
		Expect(programs.Prometheus(ctx, progress)).To(WithTransform(outputOf, Equal("go")))
		install("micromamba", fakeMicromamba)
		Expect(programs.Prometheus(ctx, progress)).To(WithTransform(outputOf, Equal("conda")))
		install("prometheus", "echo path")
		Expect(programs.Prometheus(ctx, progress)).To(WithTransform(outputOf, Equal("path")))
	})

	DescribeTable("keeps nothing of an interrupted",
		func(ctx SpecContext, tool, script, origin string) {
			provideAssets(programs.Etcd)
			install(tool, script+thenHang)
			interruptible, interrupt := context.WithCancel(ctx)
			defer interrupt()
			var caller errgroup.Group
			caller.Go(func() error {
				_, err := programs.Ensure(interruptible, io.Discard, programs.Sandbox()...)
				return err
			})
			Eventually(calls+".hanging", time.Minute).Should(BeAnExistingFile())

			By("letting a caller that waits for the first one give up")
			cancelled, cancel := context.WithCancel(ctx)
			cancel()
			Expect(programs.Ensure(cancelled, io.Discard, programs.Sandbox()...)).Error().To(MatchError(context.Canceled))

			interrupt()
			Expect(caller.Wait()).To(MatchError(context.Canceled))
			Expect(cached("kube-apiserver")).To(BeEmpty())

			install(tool, script)
			Expect(origins(ctx)).To(HaveExactElements("assets", origin, origin))
		},
		Entry("build", "go", fakeGo, "go"),
		Entry("install", "micromamba", fakeMicromamba, "conda"),
	)
})
