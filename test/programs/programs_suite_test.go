package programs_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

const goMod = "module github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal\n\ngo 1.26\n"

func TestPrograms(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Programs")
}

// enterCheckout makes a new checkout, which holds only a go.mod, the working directory of the spec.
func enterCheckout() string {
	GinkgoHelper()
	root, err := filepath.EvalSymlinks(GinkgoT().TempDir())
	Expect(err).NotTo(HaveOccurred())
	writeFile(filepath.Join(root, "go.mod"), goMod)
	GinkgoT().Chdir(root)
	return root
}

func writeFile(path, content string) {
	GinkgoHelper()
	Expect(os.MkdirAll(filepath.Dir(path), 0o700)).To(Succeed())
	Expect(os.WriteFile(path, []byte(content), 0o600)).To(Succeed())
}

func writeScript(path, body string) {
	GinkgoHelper()
	writeFile(path, "#!/bin/sh\nPATH=/usr/bin:/bin\n"+body+"\n")
	Expect(os.Chmod(path, 0o700)).To(Succeed()) // #nosec G302 -- A script must be executable.
}

// outputOf runs a program and returns what it prints.
func outputOf(path string) string {
	GinkgoHelper()
	output, err := exec.Command(path).CombinedOutput()
	Expect(err).NotTo(HaveOccurred())
	return strings.TrimSpace(string(output))
}
