package bastion

import (
	extensionsbastion "github.com/gardener/gardener/extensions/pkg/controller/bastion"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

var ToAffectedBastions = toAffectedBastions

func NewActuator(seed client.Client, recorder events.EventRecorder, options Options) extensionsbastion.Actuator {
	return &actuator{Options: options, seed: seed, liveSeed: seed, recorder: recorder}
}
