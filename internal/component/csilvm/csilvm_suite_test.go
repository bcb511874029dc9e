package csilvm_test

import (
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

func TestCSILVM(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "csi-lvm")
}
