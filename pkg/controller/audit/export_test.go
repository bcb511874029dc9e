package audit

import (
	"time"

	"github.com/gardener/gardener/extensions/pkg/controller/extension"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/source"
)

func NewActuator(seed client.Client, recorder events.EventRecorder, options Options) extension.Actuator {
	return &actuator{Options: options, seed: seed, recorder: recorder}
}

func MendedOutputs(a extension.Actuator, interval time.Duration) source.Source {
	return a.(*actuator).mendedOutputs(interval)
}
