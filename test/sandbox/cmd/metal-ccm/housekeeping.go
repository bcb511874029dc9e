package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	"github.com/metal-stack/metal-go/api/client/machine"
	"github.com/metal-stack/metal-go/api/models"
	"github.com/metal-stack/metal-lib/pkg/tag"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/retry"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	housekeepingInterval = time.Minute
	// housekeepingRetry is shorter than the real program's minute, for which no test has the time.
	housekeepingRetry = 5 * time.Second
)

// SetInformers starts the housekeeping, which also runs when a Node comes, goes or gets its addresses.
func (c *cloud) SetInformers(factory informers.SharedInformerFactory) {
	due := make(chan struct{}, 1)
	wake := func(any) {
		select {
		case due <- struct{}{}:
		default:
		}
	}
	if _, err := factory.Core().V1().Nodes().Informer().AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc:    wake,
		DeleteFunc: wake,
		UpdateFunc: func(before, after any) {
			if !slices.Equal(before.(*corev1.Node).Status.Addresses, after.(*corev1.Node).Status.Addresses) {
				wake(after)
			}
		},
	}); err != nil {
		klog.Exit(err)
	}

	go func() {
		for {
			pause := housekeepingInterval
			if err := c.keepHouse(context.Background()); err != nil {
				klog.ErrorS(err, "Housekeeping failed")
				pause = housekeepingRetry
			}
			select {
			case <-due:
			case <-time.After(pause):
			}
		}
	}()
}

func (c *cloud) keepHouse(ctx context.Context) error {
	nodes := &corev1.NodeList{}
	if err := c.shoot.List(ctx, nodes); err != nil {
		return err
	}
	var errs []error
	for _, node := range nodes.Items {
		if err := c.syncServer(ctx, &node); err != nil {
			errs = append(errs, fmt.Errorf("node %s: %w", node.Name, err))
		}
	}
	return errors.Join(append(errs, c.announce(ctx))...)
}

// syncServer gives a Node its server's tags as labels, and the server the shoot's tag and SSH key. It does not ask who
// has allocated the server.
func (c *cloud) syncServer(ctx context.Context, node *corev1.Node) error {
	if node.Spec.ProviderID == "" {
		return nil
	}
	server, err := c.serverOf(ctx, node)
	if err != nil || *server.Allocation.Hostname != node.Name {
		return err
	}
	if err := c.addLabels(ctx, node, labelsOf(server.Tags)); err != nil {
		return client.IgnoreNotFound(err)
	}

	update := &models.V1MachineUpdateRequest{ID: server.ID}
	if ours := tag.ClusterID + "=" + c.cluster; !slices.Contains(server.Tags, ours) {
		update.Tags = slices.Concat(server.Tags, []string{ours})
	}
	if c.sshKey != "" && !slices.Contains(server.Allocation.SSHPubKeys, c.sshKey) {
		update.SSHPubKeys = []string{c.sshKey}
	}
	if update.Tags != nil || update.SSHPubKeys != nil {
		_, err = c.metal.Machine.UpdateMachine(machine.NewUpdateMachineParams().WithContext(ctx).WithBody(update), nil)
	}
	return err
}

func (c *cloud) addLabels(ctx context.Context, node *corev1.Node, added labels.Set) error {
	return retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		if err := c.shoot.Get(ctx, client.ObjectKeyFromObject(node), node); err != nil {
			return err
		}
		merged := labels.Merge(node.Labels, added)
		if maps.Equal(merged, node.Labels) {
			return nil
		}
		node.Labels = merged
		return c.shoot.Update(ctx, node)
	})
}

// labelsOf leaves out the tags without a value, and the one label that Gardener changes on a running Node.
func labelsOf(tags []string) labels.Set {
	result := labels.Set{}
	for _, text := range tags {
		if key, value, ok := strings.Cut(text, "="); ok && key != v1beta1constants.LabelNodeLocalDNS {
			result[key] = value
		}
	}
	return result
}
