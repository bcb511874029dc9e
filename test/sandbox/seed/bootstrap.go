package seed

import (
	"context"
	"path/filepath"
	"strings"

	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	corev1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/apiserver"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/programs"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox/steps"
)

const gardenerModule = "github.com/gardener/gardener"

func (s *Seed) bootstrap(ctx context.Context) error {
	if err := s.installCRDs(ctx); err != nil {
		return err
	}
	if err := s.StartControllers(ctx); err != nil {
		return err
	}
	s.cleanup.Add(s.Kubelet.Start(s.Cluster))
	if !s.Options.KeepDeletionPauses {
		deletions := &machineDeletions{seed: s.Cluster}
		s.cleanup.Add(steps.Background(func(ctx context.Context) { steps.Loop(ctx, s.Options.Log, deletions.skipPauses) }))
	}
	return s.addSeedObjects(ctx)
}

// addSeedObjects adds what a provider may count on in every seed.
func (s *Seed) addSeedObjects(ctx context.Context) error {
	s.cleanup.Add(steps.Background(func(ctx context.Context) { steps.Loop(ctx, s.Options.Log, s.answerForOtherExtensions) }))

	objects := []client.Object{
		&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: v1beta1constants.GardenNamespace}},
		&corev1.ConfigMap{
			ObjectMeta: metav1.ObjectMeta{Namespace: v1beta1constants.GardenNamespace, Name: "seed-api-server"},
			Data:       map[string]string{"url": "https://" + s.Host},
		},
	}
	objects = append(objects, PriorityClasses(
		v1beta1constants.PriorityClassNameShootControlPlane100,
		v1beta1constants.PriorityClassNameShootControlPlane200,
		v1beta1constants.PriorityClassNameShootControlPlane300,
		v1beta1constants.PriorityClassNameShootControlPlane400,
		v1beta1constants.PriorityClassNameShootControlPlane500,
		v1beta1constants.PriorityClassNameSeedSystem600,
		v1beta1constants.PriorityClassNameSeedSystem700,
		v1beta1constants.PriorityClassNameSeedSystem800,
		v1beta1constants.PriorityClassNameSeedSystem900,
		v1beta1constants.PriorityClassNameSeedSystemCritical,
	)...)
	return Create(ctx, s.Client, objects...)
}

// installCRDs installs those of Gardener's seed CRDs that the shoot flow and a provider use. The others cost seconds.
func (s *Seed) installCRDs(ctx context.Context) error {
	module, err := programs.ModuleDir(ctx, gardenerModule)
	if err != nil {
		return err
	}
	_, s.GardenerVersion, _ = strings.Cut(filepath.Base(module), "@")

	druid, err := apiserver.ModuleCRDs(ctx, "github.com/gardener/etcd-druid/api", "core/v1alpha1/crds/druid.gardener.cloud_etcds.yaml")
	if err != nil {
		return err
	}
	gardener, err := apiserver.GardenerCRDs(ctx,
		"extensions.gardener.cloud_*",
		"resources.gardener.cloud_*",
		"machine.sapcloud.io_*",
		"autoscaling.k8s.io_verticalpodautoscalers",
		"monitoring.coreos.com_servicemonitors",
		"monitoring.coreos.com_prometheusrules",
		"monitoring.coreos.com_scrapeconfigs",
	)
	if err != nil {
		return err
	}
	return s.InstallCRDs(ctx, append(druid, gardener...))
}

// PriorityClasses returns priority classes of the given names, in rising order. Nothing is scheduled here, so only
// their existence matters.
func PriorityClasses(names ...string) []client.Object {
	var classes []client.Object
	for i, name := range names {
		classes = append(classes, &schedulingv1.PriorityClass{ObjectMeta: metav1.ObjectMeta{Name: name}, Value: int32(i + 1)})
	}
	return classes
}

// Create creates those of the objects that do not exist yet.
func Create(ctx context.Context, c client.Client, objects ...client.Object) error {
	for _, object := range objects {
		if err := c.Create(ctx, object); client.IgnoreAlreadyExists(err) != nil {
			return err
		}
	}
	return nil
}
