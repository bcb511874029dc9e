package main

import (
	"context"
	"fmt"
	"path"

	"github.com/metal-stack/metal-go/api/client/machine"
	"github.com/metal-stack/metal-go/api/models"
	metalnet "github.com/metal-stack/metal-lib/pkg/net"
	corev1 "k8s.io/api/core/v1"
	cloudprovider "k8s.io/cloud-provider"
)

// serverOf finds a Node's server by the provider ID, or by the host name while the Node has none.
func (c *cloud) serverOf(ctx context.Context, node *corev1.Node) (*models.V1MachineResponse, error) {
	if node.Spec.ProviderID == "" {
		query := &models.V1MachineFindRequest{AllocationProject: c.project, AllocationHostname: node.Name}
		reply, err := c.metal.Machine.FindMachines(machine.NewFindMachinesParams().WithContext(ctx).WithBody(query), nil)
		if err != nil {
			return nil, err
		}
		if len(reply.Payload) != 1 {
			return nil, fmt.Errorf("%d servers have the host name %s", len(reply.Payload), node.Name)
		}
		return reply.Payload[0], nil
	}

	reply, err := c.metal.Machine.FindMachine(machine.NewFindMachineParams().WithContext(ctx).WithID(path.Base(node.Spec.ProviderID)), nil)
	if err != nil {
		return nil, err
	}
	if allocation := reply.Payload.Allocation; allocation == nil || *allocation.Project != c.project {
		return nil, fmt.Errorf("the server of node %s is not allocated in project %s", node.Name, c.project)
	}
	return reply.Payload, nil
}

// InstanceExists takes a freed server for an error, as the real program does. So the framework deletes no Node.
func (c *cloud) InstanceExists(ctx context.Context, node *corev1.Node) (bool, error) {
	_, err := c.serverOf(ctx, node)
	return err == nil, err
}

func (c *cloud) InstanceShutdown(ctx context.Context, node *corev1.Node) (bool, error) {
	_, err := c.serverOf(ctx, node)
	return err != nil, err
}

func (c *cloud) InstanceMetadata(ctx context.Context, node *corev1.Node) (*cloudprovider.InstanceMetadata, error) {
	server, err := c.serverOf(ctx, node)
	if err != nil {
		return nil, err
	}
	addresses := []corev1.NodeAddress{{Type: corev1.NodeHostName, Address: *server.Allocation.Hostname}}
	for _, network := range server.Allocation.Networks {
		primary := *network.Networktype == metalnet.PrivatePrimaryUnshared || *network.Networktype == metalnet.PrivatePrimaryShared
		if primary && len(network.Ips) > 0 {
			addresses = append(addresses, corev1.NodeAddress{Type: corev1.NodeInternalIP, Address: network.Ips[0]})
		}
	}
	return &cloudprovider.InstanceMetadata{
		ProviderID:    fmt.Sprintf("%s://%s/%s", providerName, *server.Partition.ID, *server.ID),
		InstanceType:  *server.Size.ID,
		NodeAddresses: addresses,
	}, nil
}
