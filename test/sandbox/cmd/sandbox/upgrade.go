package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"github.com/metal-stack/metal-go/api/models"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/safeguard/protection"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox/hardware"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox/steps"
)

// upgradeTimeout covers the roll of every pool.
const upgradeTimeout = 10 * time.Minute

// upgradeWithVolume shows that a roll waits for a local volume, and goes on after consent.
func upgradeWithVolume(ctx context.Context, l *landscape, version string) error {
	ctx, cancel := context.WithTimeout(ctx, upgradeTimeout)
	defer cancel()
	shoot, nodes := l.shoot.Client, &corev1.NodeList{}
	if err := shoot.List(ctx, nodes); err != nil || len(nodes.Items) == 0 {
		return errors.Join(errors.New("the shoot shows no node to put a volume on"), err)
	}
	node := &nodes.Items[0]
	isAllocated := func() bool {
		return slices.ContainsFunc(l.Metal.Machines(), func(server *models.V1MachineResponse) bool { return *server.Allocation.Name == node.Name })
	}

	l.say("\nPutting a local volume on node %s, and upgrading Kubernetes to %s", node.Name, version)
	claim, volume := hardware.LocalVolume("database", node.Name)
	if err := errors.Join(shoot.Create(ctx, claim), shoot.Create(ctx, volume)); err != nil {
		return err
	}
	if err := steps.WaitFor(ctx, "the node to be protected", func(ctx context.Context) error {
		if err := shoot.Get(ctx, client.ObjectKeyFromObject(node), node); err != nil || node.Annotations[protection.AnnotationState] == string(protection.Protected) {
			return err
		}
		return errors.New("it is not marked")
	}); err != nil {
		return err
	}
	upgrade := client.MergeFrom(l.object.DeepCopy())
	l.object.Spec.Kubernetes.Version = version
	if err := l.Garden.Client.Patch(ctx, l.object, upgrade); err != nil {
		return err
	}
	message, err := l.awaitHold(ctx)
	if err != nil {
		return err
	}
	if !isAllocated() {
		return fmt.Errorf("node %s was wiped without consent", node.Name)
	}
	l.say("\nThe upgrade waits: %s\n\nGiving that consent", message)

	consent := client.MergeFrom(node.DeepCopy())
	metav1.SetMetaDataAnnotation(&node.ObjectMeta, metalv1alpha1.AnnotationAllowWipe, "true")
	if err := shoot.Patch(ctx, node, consent); err != nil {
		return err
	}
	// The Shoot may still show the wait as an error.
	if err := steps.WaitFor(ctx, "the upgrade", func(ctx context.Context) error { return l.Garden.Await(ctx, l.object) }); err != nil {
		return err
	}
	if isAllocated() {
		return fmt.Errorf("the upgrade has ended without replacing node %s", node.Name)
	}
	l.say("\nThe upgrade is done, and %s is replaced. Deleting the shoot", node.Name)
	return nil
}

func (l *landscape) awaitHold(ctx context.Context) (message string, err error) {
	err = steps.WaitFor(ctx, "the upgrade to wait", func(ctx context.Context) error {
		worker := &extensionsv1alpha1.Worker{}
		if err := l.Seed.Get(ctx, client.ObjectKey{Namespace: l.shoot.Namespace, Name: l.object.Name}, worker); err != nil {
			return err
		}
		if last := worker.Status.LastError; last != nil && slices.Contains(last.Codes, gardencorev1beta1.ErrorRetryableConfigurationProblem) {
			message = last.Description
			return nil
		}
		return errors.New("the Worker reports no held node")
	})
	return message, err
}
