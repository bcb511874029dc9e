package programs_test

import (
	"context"
	"io"
	"os"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/programs"
)

var _ = Describe("A program of the checkout", func() {
	var path string

	writeMain := func(statement string) {
		writeFile("cmd/gardener-extension/main.go", "package main\n\nfunc main() { "+statement+" }\n")
	}
	build := func(ctx context.Context) (string, error) {
		paths, err := programs.Ensure(ctx, io.Discard, programs.Extension)
		return paths[programs.Extension], err
	}

	BeforeEach(func(ctx SpecContext) {
		enterCheckout()
		writeMain(`println("first")`)
		var err error
		path, err = build(ctx)
		Expect(err).NotTo(HaveOccurred())
	})

	It("keeps an executable that is up to date", func(ctx SpecContext) {
		before, err := os.Stat(path)
		Expect(err).NotTo(HaveOccurred())
		Expect(build(ctx)).To(Equal(path))
		Expect(os.Stat(path)).To(Satisfy(func(after os.FileInfo) bool { return os.SameFile(before, after) }))
	})

	It("follows the sources without writing into the file that others may be running", func(ctx SpecContext) {
		Expect(os.Link(path, "running")).To(Succeed())
		writeMain(`println("second")`)
		Expect(build(ctx)).To(Equal(path))
		Expect(outputOf(path)).To(Equal("second"))
		Expect(outputOf("./running")).To(Equal("first"))
	})

	It("fails on broken sources instead of returning the old executable", func(ctx SpecContext) {
		writeMain("missing()")
		Expect(build(ctx)).Error().To(MatchError(ContainSubstring("undefined: missing")))
	})
})
