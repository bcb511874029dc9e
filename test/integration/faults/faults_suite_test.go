// Package faults_test fails the calls that the actuators and the machine driver make in a shoot's life: each one
// alone, and several at once.
package faults_test

import (
	"testing"

	"github.com/gardener/gardener/pkg/utils/retry"
	secretsutils "github.com/gardener/gardener/pkg/utils/secrets"
	"github.com/go-logr/logr"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/klog/v2"
	logf "sigs.k8s.io/controller-runtime/pkg/log"
)

func TestFaults(t *testing.T) {
	logf.SetLogger(logr.Discard())
	klog.SetLogger(logr.Discard())
	secretsutils.GenerateKey = secretsutils.FakeGenerateKey
	retry.Until, retry.UntilTimeout = pollByTurns, pollByTurnsWithTimeout

	RegisterFailHandler(Fail)
	RunSpecs(t, "Faults")
}
