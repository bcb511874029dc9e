package hardware

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var _ = Describe("The node agent", func() {
	DescribeTable("updates in place", func(installed, poolVersion string) {
		Expect(checkOSVersion(installed, poolVersion)).To(Succeed())
	},
		Entry(nil, "debian-13.0.20260812", "13.0"),
		Entry(nil, "debian-13.0.20260812", "13"),
		Entry(nil, "ubuntu-24.04.20260901", "24.04"),
		Entry(nil, "ubuntu-24.04.20260901", "24.4"),
	)

	DescribeTable("waits for an update of the operating system", func(installed, poolVersion string) {
		Expect(checkOSVersion(installed, poolVersion)).To(MatchError(ContainSubstring("no command updates")))
	},
		Entry(nil, "debian-13.0.20260812", "13.0.20260812"),
		Entry(nil, "debian-12.0.20260812", "13.0"),
		Entry(nil, "ubuntu-24.04.20260901", "24.04.20260901"),
		Entry(nil, "ubuntu-24.04.20260901", "24.04.0"),
	)
})
