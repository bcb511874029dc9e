package process_test

import (
	"os"
	"path/filepath"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/process"
)

var _ = Describe("A child process", func() {
	var dir, logFile string

	BeforeEach(func() {
		dir = GinkgoT().TempDir()
		logFile = filepath.Join(dir, "log")
	})

	start := func(script string) *process.Process {
		p, err := process.Start(process.Spec{Executable: "/bin/sh", Args: []string{"-c", script}, Dir: dir, LogFile: logFile})
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(p.Stop, time.Duration(0))
		return p
	}

	It("reports why this run ended, and where its log is", func() {
		Eventually(start("echo Error: first run; exit 1").Err, time.Minute).Should(HaveOccurred())
		Eventually(start("echo Error: second run; echo usage; exit 3").Err, time.Minute).
			Should(MatchError("sh ended with exit status 3: Error: second run (log: " + logFile + ")"))
	})

	It("inherits no variable", func() {
		GinkgoT().Setenv("KUBECONFIG", "inherited")
		Eventually(start(`echo "[$KUBECONFIG]"`).Err, time.Minute).Should(MatchError(ContainSubstring("[]")))
	})

	It("is killed if it will not stop", func() {
		p := start(`trap "" TERM; echo deaf; exec sleep 600`)
		Eventually(os.ReadFile, time.Minute).WithArguments(logFile).Should(ContainSubstring("deaf"))
		p.Stop(time.Millisecond)
		Expect(p.Err()).To(MatchError(ContainSubstring("signal: killed")))
	})
})

var _ = Describe("A reserved port", func() {
	It("cannot be reserved again, although nothing listens on it yet", func() {
		port, err := process.ReservePort()
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(port.Release)
		Expect(process.ReserveFixedPort(port.Number)).Error().To(HaveOccurred())
	})
})
