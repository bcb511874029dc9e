package gardenlet

import (
	"context"
	"fmt"

	"github.com/gardener/gardener/pkg/apis/operations"
	operationsv1alpha1 "github.com/gardener/gardener/pkg/apis/operations/v1alpha1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox/steps"
)

// waitForBastions holds back a Shoot's deletion, as gardenlet does: a Bastion cannot go without its shoot.
func (r *shootReconciler) waitForBastions(ctx context.Context) error {
	check := func(ctx context.Context) error {
		bastions := &operationsv1alpha1.BastionList{}
		err := r.Garden.Client.List(ctx, bastions, client.InNamespace(r.key.Namespace), client.MatchingFields{operations.BastionShootName: r.key.Name})
		if err != nil || len(bastions.Items) == 0 {
			return err
		}
		return fmt.Errorf("still there: %s", bastions.Items[0].Name)
	}
	if check(ctx) == nil {
		return nil
	}
	return r.Seed.Options.Steps.Run(ctx, steps.Step{Subject: r.key.Name, Name: "Wait for the Bastions to be deleted", Do: func(ctx context.Context) error {
		return steps.WaitFor(ctx, "the Shoot's Bastions to be deleted", check)
	}})
}
