// Package runningshoot holds what a seed and metal-api have of a healthy shoot, without any controller. It starts no program.
package runningshoot

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	machinev1alpha1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	firewallv2 "github.com/metal-stack/firewall-controller-manager/api/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/apis/machineclass"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/metal"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/safeguard/protection"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/metalsim"
)

const (
	// UserData is that of every server, and must never be printed.
	UserData = "the-bootstrap-token"
	// AnnotationVolumes is where the guard lists a Machine's local volumes.
	AnnotationVolumes = metalv1alpha1.GroupName + "/local-volumes"
)

var (
	exampleShoot   = sync.OnceValue(func() fixture.Manifest { return fixture.Example("shoot.yaml", "Shoot") })
	exampleProfile = sync.OnceValue(func() fixture.Manifest { return fixture.Example("cloudprofile.yaml", "CloudProfile") })
)

// StartMetal runs a simulator with that many free servers. The caller closes it.
func StartMetal(servers int) *metalsim.Simulator {
	sim, err := metalsim.Start(metalsim.Options{IPReleaseDelay: time.Hour, ProvisioningTime: time.Hour})
	Expect(err).NotTo(HaveOccurred())
	sim.AddHMACKey(metalsim.AuthTypeAdmin, fixture.HMAC)
	sim.AddSize(metalsim.Size{ID: fixture.Size})
	Expect(errors.Join(
		sim.AddPartition(metalsim.Partition{ID: fixture.Partition, IPv4ChildLength: 24}),
		sim.AddImage(metalsim.Image{ID: fixture.Image}),
		sim.AddImage(metalsim.Image{ID: fixture.FirewallImage, Features: []string{metalsim.FeatureFirewall}}),
		sim.AddNetwork(metalsim.Network{ID: fixture.Internet, Prefixes: []string{"172.20.0.0/16"}}),
		sim.AddMachines(fixture.Partition, fixture.Size, servers),
	)).To(Succeed())
	return sim
}

// Shoot has one pool, "default", and one firewall. A spec edits its fields, and then puts its Objects into a seed.
type Shoot struct {
	Namespace string
	Owner     metal.Owner
	Network   metal.Network
	API       *metal.Client

	// Manifest and Profile go into the Cluster.
	Manifest, Profile fixture.Manifest
	Secret            *corev1.Secret
	Infrastructure    *extensionsv1alpha1.Infrastructure
	ControlPlane      *extensionsv1alpha1.ControlPlane
	Worker            *extensionsv1alpha1.Worker
	Deployment        *machinev1alpha1.MachineDeployment
	Set               *machinev1alpha1.MachineSet
	Machines          []*machinev1alpha1.Machine
	Firewalls         []*firewallv2.Firewall

	sim *metalsim.Simulator
}

// New allocates the shoot's network and servers. They are installed when the simulator's jobs are finished.
func New(ctx context.Context, sim *metalsim.Simulator, project, name string, nodes int32) *Shoot {
	s := newWithNetwork(ctx, sim, metal.Owner{ID: "uid-" + name, ProjectID: project, PartitionID: fixture.Partition}, name)
	s.Secret = &corev1.Secret{ObjectMeta: s.meta("cloudprovider"), Data: fixture.Credentials()}
	s.addExtensions(name)
	s.addPool(ctx, nodes)
	s.addFirewall(ctx)
	return s
}

func newWithNetwork(ctx context.Context, sim *metalsim.Simulator, owner metal.Owner, name string) *Shoot {
	sim.AddProject(metalsim.Project{ID: owner.ProjectID})
	s := &Shoot{Namespace: "shoot--dev--" + name, Owner: owner, sim: sim}
	var err error
	s.API, err = metal.NewConnector(metal.DefaultTimeout).Connect(sim.URL(), fixture.Credentials())
	Expect(err).NotTo(HaveOccurred())
	s.Network, err = s.API.AllocateNodeNetwork(ctx, s.Owner, name)
	Expect(err).NotTo(HaveOccurred())

	// A random name may be all digits, which YAML reads as a number.
	s.Manifest = exampleShoot().With("/metadata/name = '"+name+"'", "/metadata/uid = "+s.Owner.ID, fixture.Infrastructure+"/projectID = "+owner.ProjectID)
	s.Profile = exampleProfile().With(fixture.Installation + "/endpoint = " + sim.URL())
	return s
}

func (s *Shoot) meta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: s.Namespace, Name: name}
}

func (s *Shoot) addExtensions(name string) {
	spec := extensionsv1alpha1.DefaultSpec{Type: metalv1alpha1.ProviderType}
	status := func() extensionsv1alpha1.DefaultStatus {
		return extensionsv1alpha1.DefaultStatus{LastOperation: &gardencorev1beta1.LastOperation{
			Type: gardencorev1beta1.LastOperationTypeReconcile, State: gardencorev1beta1.LastOperationStateSucceeded, LastUpdateTime: metav1.Now(),
		}}
	}
	s.Infrastructure = &extensionsv1alpha1.Infrastructure{
		ObjectMeta: s.meta(name), Spec: extensionsv1alpha1.InfrastructureSpec{DefaultSpec: spec},
		Status: extensionsv1alpha1.InfrastructureStatus{DefaultStatus: status(), NodesCIDR: new(s.Network.Prefixes[0].String())},
	}
	s.Infrastructure.Spec.ProviderConfig = &runtime.RawExtension{Raw: []byte(s.Manifest.At(fixture.Infrastructure))}
	s.ControlPlane = &extensionsv1alpha1.ControlPlane{
		ObjectMeta: s.meta(name), Spec: extensionsv1alpha1.ControlPlaneSpec{DefaultSpec: spec}, Status: extensionsv1alpha1.ControlPlaneStatus{DefaultStatus: status()},
	}
	s.Worker = &extensionsv1alpha1.Worker{
		ObjectMeta: s.meta(name), Status: extensionsv1alpha1.WorkerStatus{DefaultStatus: status()},
		Spec: extensionsv1alpha1.WorkerSpec{DefaultSpec: spec, Pools: []extensionsv1alpha1.WorkerPool{{Name: "default", MachineType: fixture.Size}}},
	}
}

func (s *Shoot) addPool(ctx context.Context, nodes int32) {
	name := s.Namespace + "-default"
	template := machinev1alpha1.MachineTemplateSpec{Spec: machinev1alpha1.MachineSpec{Class: machinev1alpha1.ClassSpec{Kind: "MachineClass", Name: name + "-1a2b3"}}}
	s.Deployment = &machinev1alpha1.MachineDeployment{ObjectMeta: s.meta(name), Spec: machinev1alpha1.MachineDeploymentSpec{Replicas: nodes, Template: template}}
	s.Set = &machinev1alpha1.MachineSet{ObjectMeta: s.meta(name + "-5d8f7"), Spec: machinev1alpha1.MachineSetSpec{Replicas: nodes, Template: template}}
	s.Set.UID, s.Set.Labels = "uid-of-the-set", map[string]string{"name": name}
	for range nodes {
		machine := s.AddMachine()
		machine.Spec.ProviderID = s.AllocateWorker(ctx, machine.Name).ProviderID(s.Owner)
		machine.Labels[machinev1alpha1.NodeLabelKey] = machine.Name
		machine.Annotations = map[string]string{protection.AnnotationState: string(protection.Unprotected), AnnotationVolumes: "[]"}
		machine.Status.CurrentStatus.Phase = machinev1alpha1.MachineRunning
		machine.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}
	}
}

// AddMachine adds a Machine of the MachineDeployment's class. It has no server yet.
func (s *Shoot) AddMachine() *machinev1alpha1.Machine {
	machine := &machinev1alpha1.Machine{ObjectMeta: s.meta(fmt.Sprint(strings.TrimPrefix(s.Namespace, "shoot--dev--"), "-", len(s.Machines))), Spec: s.Deployment.Spec.Template.Spec}
	machine.Labels = map[string]string{"name": s.Deployment.Name}
	machine.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(s.Set, machinev1alpha1.SchemeGroupVersion.WithKind("MachineSet"))}
	s.Machines = append(s.Machines, machine)
	return machine
}

// AllocateWorker allocates a server as the machine driver does.
func (s *Shoot) AllocateWorker(ctx context.Context, name string) metal.Machine {
	server, err := s.API.AllocateWorker(ctx, s.Owner, metal.WorkerRequest{Name: name, UserData: UserData, ProviderSpec: machineclass.ProviderSpec{
		Size: fixture.Size, Image: fixture.Image, Network: s.Network.ID, Tags: []string{s.Owner.Tag(), metal.TagKeyNamespace + "=" + s.Namespace},
	}})
	Expect(err).NotTo(HaveOccurred())
	return server
}

func (s *Shoot) addFirewall(ctx context.Context) {
	fw := &firewallv2.Firewall{ObjectMeta: s.meta("firewall-0"), Status: firewallv2.FirewallStatus{Phase: firewallv2.FirewallPhaseRunning}, Spec: s.firewallSpec()}
	s.AllocateFirewall(fw.Name)
	servers, err := s.API.Firewalls(ctx, s.Owner)
	Expect(servers, err).To(HaveLen(1))
	fw.Status.MachineStatus = &firewallv2.MachineStatus{MachineID: servers[0].ID, AllocationTimestamp: metav1.Now()}
	for _, kind := range []firewallv2.ConditionType{
		firewallv2.FirewallCreated, firewallv2.FirewallReady, firewallv2.FirewallControllerConnected,
		firewallv2.FirewallControllerSeedConnected, firewallv2.FirewallDistanceConfigured, firewallv2.FirewallProvisioned,
	} {
		fw.Status.Conditions.Set(firewallv2.NewCondition(kind, firewallv2.ConditionTrue, "Done", ""))
	}
	s.Firewalls = append(s.Firewalls, fw)
}

// ServerOf returns the ID of a Machine's server.
func (s *Shoot) ServerOf(machine int) string {
	return metal.MachineIDOf(s.Machines[machine].Spec.ProviderID)
}

// Objects returns the shoot's objects in the seed, without its Namespace. A nil Manifest leaves out the Cluster.
func (s *Shoot) Objects() []client.Object {
	objects := []client.Object{s.Secret, s.Infrastructure, s.ControlPlane, s.Worker, s.Deployment, s.Set}
	if s.Manifest != nil {
		objects = append(objects, &extensionsv1alpha1.Cluster{ObjectMeta: metav1.ObjectMeta{Name: s.Namespace}, Spec: extensionsv1alpha1.ClusterSpec{
			Shoot: runtime.RawExtension{Raw: s.Manifest}, CloudProfile: runtime.RawExtension{Raw: s.Profile},
		}})
	}
	for _, machine := range s.Machines {
		objects = append(objects, machine)
	}
	for _, fw := range s.Firewalls {
		objects = append(objects, fw)
	}
	return objects
}
