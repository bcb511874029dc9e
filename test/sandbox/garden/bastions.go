package garden

import (
	"context"

	"github.com/gardener/gardener/pkg/api/indexer"
	controllermanagerconfigv1alpha1 "github.com/gardener/gardener/pkg/apis/config/controllermanager/v1alpha1"
	"github.com/gardener/gardener/pkg/controllermanager/controller/bastion"
	"sigs.k8s.io/controller-runtime/pkg/cache"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox/seed"
)

// startBastionController runs that of gardener-controller-manager, which deletes a Bastion when it expires or its Shoot
// is being deleted.
func (g *Garden) startBastionController(ctx context.Context) error {
	controllers, err := seed.NewManager(g.Cluster, g.options.Log, cache.Options{})
	if err != nil {
		return err
	}
	if err := indexer.AddBastionShootName(ctx, controllers.GetFieldIndexer()); err != nil {
		return err
	}
	reconciler := &bastion.Reconciler{}
	controllermanagerconfigv1alpha1.SetDefaults_BastionControllerConfiguration(&reconciler.Config)
	if err := reconciler.AddToManager(controllers); err != nil {
		return err
	}
	g.cleanup.Add(seed.RunManager(controllers))
	return nil
}
