package main

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var _ = DescribeTable("up refuses a number of free servers before it starts anything:", func(ctx SpecContext, number, message string) {
	command := newCommand()
	command.SetArgs([]string{"up", "--free-servers", number, "missing.yaml"})
	Expect(command.ExecuteContext(ctx)).To(MatchError(ContainSubstring(message)))
},
	Entry("a negative one", "-1", "--free-servers must be between 0 and 1000"),
	Entry("a huge one", "1001", "--free-servers must be between 0 and 1000"),
	Entry("a word", "few", `invalid argument "few"`),
)
