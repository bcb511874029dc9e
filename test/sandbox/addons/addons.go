// Package addons stands in for the programs whose reports the provider reads.
package addons

import (
	"context"
	"errors"
	"log/slog"
	"strconv"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	durosv1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/apis/duros/v1"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox/cluster"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox/steps"
)

const durosInterval = time.Second

// Options names one shoot.
type Options struct {
	Seed, Shoot *cluster.Cluster
	// Namespace is the shoot's namespace in the seed.
	Namespace string
	Log       *slog.Logger
}

type addons struct {
	Options

	durosRan time.Time
}

// Start runs the stand-ins until the returned function is called. Each acts only while its Deployment is ready.
func Start(options Options) (stop func()) {
	a := &addons{Options: options}
	return steps.Background(func(ctx context.Context) {
		steps.Loop(ctx, options.Log, func(ctx context.Context) error {
			return errors.Join(a.metalLBSidecar(ctx), a.durosController(ctx))
		})
	})
}

func isReady(ctx context.Context, c *cluster.Cluster, namespace, name string) bool {
	deployment := &appsv1.Deployment{}
	return c.Cache.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, deployment) == nil && deployment.Status.ReadyReplicas > 0
}

func (a *addons) metalLBSidecar(ctx context.Context) error {
	report := &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Namespace: "metallb-system", Name: "health"},
		Data:       map[string]string{"configLoaded": "true", "configStale": "false"},
	}
	if !isReady(ctx, a.Shoot, report.Namespace, "controller") || a.Shoot.Cache.Get(ctx, client.ObjectKeyFromObject(report), &corev1.ConfigMap{}) == nil {
		return nil
	}
	return client.IgnoreAlreadyExists(a.Shoot.Client.Create(ctx, report))
}

// durosController maintains the classes in its spec and, like the real one, forgets those that have left it.
func (a *addons) durosController(ctx context.Context) error {
	if time.Since(a.durosRan) < durosInterval || !isReady(ctx, a.Seed, a.Namespace, "duros-controller") {
		return nil
	}
	a.durosRan = time.Now()
	resource := &durosv1.Duros{}
	if err := a.Seed.Client.Get(ctx, client.ObjectKey{Namespace: a.Namespace, Name: "shoot-default-storage"}, resource); err != nil {
		return client.IgnoreNotFound(err)
	}
	for _, wanted := range resource.Spec.StorageClasses {
		class := &storagev1.StorageClass{ObjectMeta: metav1.ObjectMeta{Name: wanted.Name}, Provisioner: durosv1.CSIDriver}
		if _, err := controllerutil.CreateOrUpdate(ctx, a.Shoot.Client, class, func() error {
			metav1.SetMetaDataAnnotation(&class.ObjectMeta, "storageclass.kubernetes.io/is-default-class", strconv.FormatBool(wanted.Default))
			return nil
		}); err != nil {
			return err
		}
	}
	now := metav1.Now()
	resource.Status = &durosv1.Status{
		ReconcileStatus: durosv1.ReconcileStatus{LastReconcile: &now},
		ManagedResourceStatuses: []durosv1.ObjectStatus{
			{Name: "lb-csi-node", Group: "DaemonSet", State: durosv1.StateRunning, Description: "reported by the sandbox", LastUpdateTime: now},
		},
	}
	return a.Seed.Client.Status().Update(ctx, resource)
}
