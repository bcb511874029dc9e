package audit

import (
	"github.com/gardener/gardener/extensions/pkg/controller/extension"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func NewActuator(seed client.Client, recorder events.EventRecorder, options Options) extension.Actuator {
	return &actuator{Options: options, seed: seed, recorder: recorder}
}
