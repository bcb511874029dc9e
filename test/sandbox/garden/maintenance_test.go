package garden

import (
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	gardenerutils "github.com/gardener/gardener/pkg/utils/gardener"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var _ = Describe("A Shoot that names no maintenance window", func() {
	It("is not maintained for 21 hours, whenever and wherever the garden starts", func() {
		midnight := time.Date(2026, time.March, 1, 0, 0, 0, 0, time.FixedZone("", 5*3600+1800))
		for start := midnight; start.Day() == 1; start = start.Add(10 * time.Minute) {
			shoot := &gardencorev1beta1.Shoot{}
			(&Garden{DistantWindow: distantWindow(start)}).postponeMaintenance(shoot)
			window := gardenerutils.EffectiveShootMaintenanceTimeWindow(shoot)
			for later := time.Duration(0); later < 21*time.Hour; later += 10 * time.Minute {
				Expect(window.Contains(start.Add(later))).To(BeFalse(), "%s after %s", later, start)
			}
		}
	})
})
