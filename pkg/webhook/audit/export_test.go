package audit

import (
	extensionswebhook "github.com/gardener/gardener/extensions/pkg/webhook"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func NewMutator(seed client.Client) extensionswebhook.Mutator { return &mutator{seed: seed} }
