package driver

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"strings"

	machinev1alpha1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	machinecontroller "github.com/gardener/machine-controller-manager/pkg/util/provider/machinecontroller"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/apis/machineclass"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/metal"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/metalsim"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox/seed"
)

const (
	namespace = fixture.Namespace
	pool      = namespace + "-default"
	// machine-controller-manager caches all Secrets of the control plane.
	otherSecrets, otherSecretBytes = 100, 4 << 10
)

var (
	owner        = metal.Owner{ID: fixture.ClusterID, ProjectID: fixture.Project, PartitionID: fixture.Partition}
	providerSpec = machineclass.ProviderSpec{
		Partition: fixture.Partition, Project: fixture.Project, Size: fixture.Size, Image: fixture.Image, Network: fixture.NodeNetwork,
		Tags: []string{owner.Tag(), "kubernetes.io/cluster=" + namespace},
	}
	userData = strings.Repeat("x", 8<<10)
)

func nodeName(i int) string { return fmt.Sprintf("%s-5d7b9-%05d", pool, i) }

func inSeed(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: namespace, Name: name, Labels: map[string]string{"name": pool}}
}

// inUse is inSeed with the finalizer that machine-controller-manager would add.
func inUse(name, finalizer string) metav1.ObjectMeta {
	meta := inSeed(name)
	meta.Finalizers = []string{finalizer}
	return meta
}

// fillSeed creates one pool whose Machines are all running.
func (r *run) fillSeed(ctx context.Context) error {
	api, err := r.startMetal()
	if err != nil {
		return err
	}
	set, err := r.createPool(ctx)
	if err != nil {
		return err
	}
	node, err := load[corev1.Node]("node")
	if err != nil {
		return err
	}
	return errors.Join(inParallel(ctx, otherSecrets, func(ctx context.Context, i int) error {
		return r.seed.Client.Create(ctx, &corev1.Secret{ObjectMeta: inSeed(fmt.Sprint("other-", i)), Data: map[string][]byte{"data": make([]byte, otherSecretBytes)}})
	}), inParallel(ctx, r.result.Nodes, func(ctx context.Context, i int) error {
		server, err := api.AllocateWorker(ctx, owner, metal.WorkerRequest{ProviderSpec: providerSpec, Name: nodeName(i), UserData: userData})
		if err != nil {
			return err
		}
		machine := &machinev1alpha1.Machine{ObjectMeta: inUse(nodeName(i), machinecontroller.MCMFinalizerName), Spec: *set.Spec.Template.Spec.DeepCopy()}
		machine.Labels = labels.Merge(machine.Labels, labels.Set{machinev1alpha1.NodeLabelKey: machine.Name})
		machine.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(set, machinev1alpha1.SchemeGroupVersion.WithKind("MachineSet"))}
		machine.Spec.ProviderID = server.ProviderID(owner)
		machine.Status = machinev1alpha1.MachineStatus{
			Conditions:    node.DeepCopy().Status.Conditions,
			CurrentStatus: machinev1alpha1.CurrentStatus{Phase: machinev1alpha1.MachineRunning, LastUpdateTime: metav1.Now()},
			LastOperation: machinev1alpha1.LastOperation{Type: machinev1alpha1.MachineOperationCreate, State: machinev1alpha1.MachineStateSuccessful, LastUpdateTime: metav1.Now()},
		}
		return createWithStatus(ctx, r.seed.Client, machine)
	}))
}

func (r *run) startMetal() (_ *metal.Client, err error) {
	if r.metal, err = metalsim.Start(metalsim.Options{Seed: 1}); err != nil {
		return nil, err
	}
	r.cleanup.Add(r.metal.Close)
	r.metal.AddHMACKey(metalsim.AuthTypeAdmin, fixture.HMAC)
	r.metal.AddProject(metalsim.Project{ID: fixture.Project})
	r.metal.AddSize(metalsim.Size{ID: fixture.Size})
	if err := errors.Join(
		r.metal.AddPartition(metalsim.Partition{ID: fixture.Partition}),
		r.metal.AddImage(metalsim.Image{ID: fixture.Image}),
		r.metal.AddNetwork(metalsim.Network{ID: fixture.NodeNetwork, Private: true, ProjectID: fixture.Project, PartitionID: fixture.Partition}),
		r.metal.AddMachines(fixture.Partition, fixture.Size, r.result.Nodes),
	); err != nil {
		return nil, err
	}
	return metal.NewConnector(metal.DefaultTimeout).Connect(r.metal.URL(), fixture.Credentials())
}

func (r *run) createPool(ctx context.Context) (*machinev1alpha1.MachineSet, error) {
	spec, err := json.Marshal(providerSpec)
	if err != nil {
		return nil, err
	}
	node, err := load[corev1.Node]("node")
	if err != nil {
		return nil, err
	}
	template := machinev1alpha1.MachineTemplateSpec{Spec: machinev1alpha1.MachineSpec{Class: machinev1alpha1.ClassSpec{Kind: "MachineClass", Name: pool}}}
	template.Spec.NodeTemplateSpec.Labels = node.Labels
	maps.DeleteFunc(node.Labels, func(key, _ string) bool { return !strings.Contains(key, "gardener.cloud/") })
	replicas := int32(r.result.Nodes)
	set := &machinev1alpha1.MachineSet{ObjectMeta: inSeed(pool + "-5d7b9"), Spec: machinev1alpha1.MachineSetSpec{Replicas: replicas, Template: template}}
	return set, seed.Create(ctx, r.seed.Client,
		&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace}},
		&corev1.Secret{ObjectMeta: inUse("cloudprovider", machinecontroller.MCFinalizerName), Data: fixture.Credentials()},
		&corev1.Secret{ObjectMeta: inUse(pool, machinecontroller.MCFinalizerName), StringData: map[string]string{
			machineclass.SecretKeyEndpoint: r.metal.URL(), machineclass.SecretKeyUserData: userData,
		}},
		&machinev1alpha1.MachineClass{
			ObjectMeta: inUse(pool, machinecontroller.MCMFinalizerName), Provider: metalv1alpha1.ProviderType, ProviderSpec: runtime.RawExtension{Raw: spec}, NodeTemplate: providerSpec.NodeTemplate(),
			SecretRef:            &corev1.SecretReference{Namespace: namespace, Name: pool},
			CredentialsSecretRef: &corev1.SecretReference{Namespace: namespace, Name: "cloudprovider"},
		},
		&machinev1alpha1.MachineDeployment{ObjectMeta: inSeed(pool), Spec: machinev1alpha1.MachineDeploymentSpec{Replicas: replicas, Template: template}},
		set,
	)
}
