package environments

import (
	"github.com/gardener/gardener/extensions/pkg/controller/extension"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const PageSize = pageSize

var ResumeRepairs = resumeRepairs

func NewActuator(seed client.Client, recorder events.EventRecorder) extension.Actuator {
	return &actuator{seed: seed, liveSeed: seed, recorder: recorder}
}
