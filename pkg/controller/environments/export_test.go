package environments

import (
	"github.com/gardener/gardener/extensions/pkg/controller/extension"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

const PageSize = pageSize

var ResumeRepairs = resumeRepairs

// NewControllers returns the actuator, and the reconciler that revokes access between its runs.
func NewControllers(seed client.Client, garden client.Reader, recorder events.EventRecorder) (extension.Actuator, reconcile.Reconciler) {
	a := newActuator(seed, seed, garden, recorder)
	return a, a.revoker
}
