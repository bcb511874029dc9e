package apiserver

import (
	"context"
	"sync"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"sigs.k8s.io/controller-runtime/pkg/manager"
)

// RunManager runs a manager's controllers until the spec ends.
func RunManager(mgr manager.Manager) {
	running, stop := context.WithCancel(context.Background())
	var stopped sync.WaitGroup
	stopped.Go(func() {
		defer GinkgoRecover()
		Expect(mgr.Start(running)).To(Succeed())
	})
	DeferCleanup(func() {
		stop()
		stopped.Wait()
	})
}
