package garden

import (
	"context"

	controllermanagerconfigv1alpha1 "github.com/gardener/gardener/pkg/apis/config/controllermanager/v1alpha1"
	schedulerconfigv1alpha1 "github.com/gardener/gardener/pkg/apis/config/scheduler/v1alpha1"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	componentbaseconfigv1alpha1 "k8s.io/component-base/config/v1alpha1"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/process"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/programs"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox/seed"
)

// startGardenerControllers starts the programs that the options ask for. They get ready while the rest of the sandbox starts.
func (g *Garden) startGardenerControllers(ctx context.Context) error {
	if g.options.ControllerManager {
		if err := g.startComponent(ctx, programs.GardenerControllerManager, controllerManagerConfig); err != nil {
			return err
		}
	}
	if g.options.Scheduler {
		return g.startComponent(ctx, programs.GardenerScheduler, schedulerConfig)
	}
	return nil
}

// startComponent gives a program the ServiceAccount that it has in a real garden. Our admission recognizes maintenance
// by that name.
func (g *Garden) startComponent(ctx context.Context, program programs.Program, configure func(healthPort, metricsPort int32) runtime.Object) error {
	account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceSystem, Name: string(program)}}
	if err := seed.Create(ctx, g.Client, account, &rbacv1.ClusterRoleBinding{
		ObjectMeta: metav1.ObjectMeta{Name: account.Name},
		RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: "cluster-admin"},
		Subjects:   []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: account.Namespace, Name: account.Name}},
	}); err != nil {
		return err
	}
	token, err := g.tokenFor(ctx, account)
	if err != nil {
		return err
	}
	return g.StartComponent(program, token, configure)
}

func (g *Garden) tokenFor(ctx context.Context, account *corev1.ServiceAccount) (string, error) {
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: new(int64(withoutRenewal.Seconds()))}}
	err := g.Client.SubResource("token").Create(ctx, account, request)
	return request.Status.Token, err
}

func controllerManagerConfig(healthPort, metricsPort int32) runtime.Object {
	return &controllermanagerconfigv1alpha1.ControllerManagerConfiguration{
		TypeMeta:       metav1.TypeMeta{APIVersion: controllermanagerconfigv1alpha1.SchemeGroupVersion.String(), Kind: "ControllerManagerConfiguration"},
		LeaderElection: &componentbaseconfigv1alpha1.LeaderElectionConfiguration{LeaderElect: new(false)},
		Server: controllermanagerconfigv1alpha1.ServerConfiguration{
			HealthProbes: &controllermanagerconfigv1alpha1.Server{BindAddress: process.Loopback, Port: healthPort},
			Metrics:      &controllermanagerconfigv1alpha1.Server{BindAddress: process.Loopback, Port: metricsPort},
		},
		Controllers: controllermanagerconfigv1alpha1.ControllerManagerControllerConfiguration{
			// A seed's Lease is written once.
			Seed: &controllermanagerconfigv1alpha1.SeedControllerConfiguration{MonitorPeriod: &metav1.Duration{Duration: withoutRenewal}},
		},
	}
}

func schedulerConfig(healthPort, metricsPort int32) runtime.Object {
	return &schedulerconfigv1alpha1.SchedulerConfiguration{
		TypeMeta:       metav1.TypeMeta{APIVersion: schedulerconfigv1alpha1.SchemeGroupVersion.String(), Kind: "SchedulerConfiguration"},
		LeaderElection: &componentbaseconfigv1alpha1.LeaderElectionConfiguration{LeaderElect: new(false)},
		Server: schedulerconfigv1alpha1.ServerConfiguration{
			HealthProbes: &schedulerconfigv1alpha1.Server{BindAddress: process.Loopback, Port: healthPort},
			Metrics:      &schedulerconfigv1alpha1.Server{BindAddress: process.Loopback, Port: metricsPort},
		},
		Schedulers: schedulerconfigv1alpha1.SchedulerControllerConfiguration{
			// The default strategy would want a seed in the region that users' files name.
			Shoot: &schedulerconfigv1alpha1.ShootSchedulerConfiguration{ConcurrentSyncs: 1, Strategy: schedulerconfigv1alpha1.MinimalDistance},
		},
	}
}
