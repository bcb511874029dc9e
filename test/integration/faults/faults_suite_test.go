// Package faults_test fails the calls that the actuators and the machine driver make from a shoot's creation to its
// deletion: each one alone, and several at once.
package faults_test

import (
	"testing"

	"github.com/go-logr/logr"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/klog/v2"
	logf "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fakeseed"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/rsakeys"
)

func TestFaults(t *testing.T) {
	logf.SetLogger(logr.Discard())
	klog.SetLogger(logr.Discard())
	if err := rsakeys.ReuseOne(rsakeys.Small); err != nil {
		t.Fatal(err)
	}
	fakeseed.WaitByTurns()

	RegisterFailHandler(Fail)
	RunSpecs(t, "Faults")
}
