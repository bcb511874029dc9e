package machinedriver

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/onsi/gomega"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/safeguard/surplus"
)

// This is no Ginkgo spec, because synctest's clock needs a testing.T.
func TestSurveysWhileAServerIsKept(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, m := gomega.NewWithT(t), &memory{}
		surveysIn := func(period time.Duration, verdict surplus.Verdict) (count int) {
			for range period / collectionInterval {
				if time.Sleep(collectionInterval); m.expectsChange() {
					m.noteKept([]surplus.Server{{ID: "a", Verdict: verdict}})
					count++
				}
			}
			return count
		}
		m.noteKept([]surplus.Server{{ID: "a", Verdict: surplus.HasNode}})
		g.Expect(surveysIn(15*time.Minute, surplus.HasNode)).To(gomega.Equal(60), "at first")
		g.Expect(surveysIn(time.Hour, surplus.HasNode)).To(gomega.Equal(60), "once nothing changes")
		g.Expect(surveysIn(10*time.Minute, surplus.HadNode)).To(gomega.Equal(37), "after a change")
		g.Expect(surveysIn(time.Hour, surplus.Undecided)).To(gomega.Equal(240), "while the shoot cannot be asked")
		g.Expect(surveysIn(time.Hour, surplus.InUse)).To(gomega.Equal(1), "once none is kept")
	})
}
