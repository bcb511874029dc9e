package faults_test

import (
	"context"
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fakeseed"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/metalsim"
)

func (s *scenario) beginCreation(ctx context.Context) error {
	s.Shoot.Spec.Provider.Workers[0].Labels = createdLabels
	if err := errors.Join(s.editFirewall(fixture.FirewallImage, keptEgressIP, oldEgressIP), s.moveInto(s.source)); err != nil {
		return err
	}
	return s.BeginCreation(ctx, s.current.client)
}

// beginUpdate swaps an egress IP, rolls the firewall, grows and relabels the first pool and rolls the second. The new
// credentials change the ControlPlane.
func (s *scenario) beginUpdate(ctx context.Context) error {
	pools := s.Shoot.Spec.Provider.Workers
	pools[0].Minimum++
	pools[0].Labels = updatedLabels
	pools[0].ProviderConfig = fixture.Raw(metalv1alpha1.WorkerConfig{TypeMeta: metalv1alpha1.TypeMeta("WorkerConfig"), PowerCycleAfter: &metav1.Duration{Duration: time.Hour / 2}})
	pools[1].Machine.Image = pools[0].Machine.Image

	const key = "the-rotated-key"
	s.metal.AddHMACKey(metalsim.AuthTypeAdmin, key)
	s.Secret.Data[metalv1alpha1.SecretKeyHMAC] = []byte(key)
	return errors.Join(s.editFirewall("firewall-ubuntu-3.0.20260601", keptEgressIP, newEgressIP), s.BeginReconcile(ctx))
}

func (s *scenario) beginMigration(ctx context.Context) error {
	s.current.controllers.ExpectMigration()
	return s.BeginMigration(ctx)
}

func (s *scenario) beginRestoration(ctx context.Context) error {
	if err := s.moveInto(s.destination); err != nil {
		return err
	}
	return s.BeginRestoration(ctx, s.current.client)
}

func (s *scenario) scheduleOrphanCollection(context.Context) error {
	s.current.controllers.ScheduleOrphanCollection()
	return nil
}

// leakClassSecret and holdClassSecret create the class secrets that a shoot that was taken over can have.
func (s *scenario) leakClassSecret(ctx context.Context) error {
	return s.current.client.Create(ctx, legacyClassSecret("leaked"))
}

func (s *scenario) holdClassSecret(ctx context.Context) error {
	return s.current.client.Create(ctx, legacyClassSecret("held", fakeseed.MachineFinalizer))
}

func legacyClassSecret(name string, finalizers ...string) *corev1.Secret {
	return &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{fakeseed.LabelLegacyPurpose: "machineclass"}, Finalizers: finalizers}}
}

func (s *scenario) editFirewall(image string, egressIPs ...string) error {
	rule := metalv1alpha1.EgressRule{NetworkID: fixture.Internet}
	for _, name := range egressIPs {
		rule.IPs = append(rule.IPs, s.metal.addresses[name])
	}
	return s.EditInfrastructureConfig(func(config *metalv1alpha1.InfrastructureConfig) {
		config.Firewall.Image, config.Firewall.EgressRules = image, []metalv1alpha1.EgressRule{rule}
	})
}
