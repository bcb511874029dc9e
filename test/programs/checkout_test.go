package programs_test

import (
	"io"
	"os"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/programs"
)

var _ = Describe("Build", func() {
	var path string

	writeMain := func(statement string) {
		writeFile("cmd/greeter/main.go", "package main\n\nfunc main() { "+statement+" }\n")
	}

	BeforeEach(func(ctx SpecContext) {
		enterCheckout()
		writeMain(`println("first")`)
		var err error
		path, err = programs.Build(ctx, io.Discard, "./cmd/greeter")
		Expect(err).NotTo(HaveOccurred())
	})

	It("keeps an executable that is up to date", func(ctx SpecContext) {
		before, err := os.Stat(path)
		Expect(err).NotTo(HaveOccurred())
		Expect(programs.Build(ctx, io.Discard, "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/cmd/greeter")).To(Equal(path))
		Expect(os.Stat(path)).To(Satisfy(func(after os.FileInfo) bool { return os.SameFile(before, after) }))
	})

	It("follows the sources without writing into the file that others may be running", func(ctx SpecContext) {
		Expect(os.Link(path, "running")).To(Succeed())
		writeMain(`println("second")`)
		Expect(programs.Build(ctx, io.Discard, "./cmd/greeter")).To(Equal(path))
		Expect(outputOf(path)).To(Equal("second"))
		Expect(outputOf("./running")).To(Equal("first"))
	})

	It("fails on broken sources instead of returning the old executable", func(ctx SpecContext) {
		writeMain("missing()")
		Expect(programs.Build(ctx, io.Discard, "./cmd/greeter")).Error().To(MatchError(ContainSubstring("undefined: missing")))
	})
})
