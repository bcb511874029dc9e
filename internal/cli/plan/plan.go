// Package plan says, without a cluster, what a Shoot will get or what an edit will do to it.
package plan

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"runtime"
	"slices"

	extensionscontroller "github.com/gardener/gardener/extensions/pkg/controller"
	v1beta1helper "github.com/gardener/gardener/pkg/api/core/v1beta1/helper"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/utils/ptr"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/admission/impact"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/cli/validate"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/firewall"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/images"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/shoot"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/version"
	configv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/config/v1alpha1"
)

// Plan covers all Shoots of the input. Its JSON is what `-o json` prints.
type Plan struct {
	// GardenerVersion is the version whose defaults and pool hashes the plan assumes.
	GardenerVersion string `json:"gardenerVersion"`
	// Wipes is true if the edits replace or free any server.
	Wipes    bool               `json:"wipes"`
	Shoots   []ShootPlan        `json:"shoots"`
	Warnings []validate.Finding `json:"warnings"`
}

// ShootPlan is the plan for one shoot.
type ShootPlan struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	// New is false for an edit of a stored Shoot.
	New       bool   `json:"new"`
	Partition string `json:"partition"`
	// Changes has the pools and then the firewall, and is empty for a shoot without workers.
	Changes []impact.Change `json:"changes"`
	// Servers, Networks and Components describe the shoot after the edit.
	Servers    []Servers   `json:"servers"`
	Networks   []Network   `json:"networks"`
	Components []Component `json:"components"`

	objects *objects
}

// Servers is the least and the greatest number of servers of one size, without the extra ones during a roll.
type Servers struct {
	Size  string       `json:"size"`
	Count impact.Count `json:"count"`
	// For names the pools and the firewall.
	For []string `json:"for"`
}

// Network is a network that the shoot is attached to, or an address range inside the shoot.
type Network struct {
	// Role is "nodes", "firewall", "pods" or "services".
	Role string `json:"role"`
	// Name is a prefix or an ID, and empty for a node network that is still to be allocated.
	Name string `json:"name"`
}

// Component is a workload that the provider deploys.
type Component struct {
	// Cluster is "seed" or "shoot".
	Cluster string `json:"cluster"`
	// Name is "namespace/name" for a workload in the shoot.
	Name string `json:"name"`
	// Condition is set if only metal-api could confirm that the component is deployed.
	Condition string `json:"condition,omitempty"`
}

// Make plans all Shoots. It fails if any of them cannot be planned.
func Make(inputs validate.Inputs, warnings []validate.Finding) (Plan, error) {
	if len(inputs.Shoots) == 0 {
		return Plan{}, errors.New("nothing to plan: the input holds no Shoot of type metal")
	}
	vector, err := images.Load("", "")
	if err != nil {
		return Plan{}, err
	}
	plan := Plan{GardenerVersion: version.Gardener(), Shoots: make([]ShootPlan, len(inputs.Shoots)), Warnings: warnings}
	errs := make([]error, len(inputs.Shoots))
	workqueue.ParallelizeUntil(context.Background(), runtime.GOMAXPROCS(0), len(inputs.Shoots), func(i int) {
		if plan.Shoots[i], errs[i] = planShoot(inputs.Shoots[i], inputs.Configuration, vector); errs[i] != nil {
			errs[i] = fmt.Errorf("%s: %w", plan.Shoots[i].title(), errs[i])
		}
	})
	if err := errors.Join(errs...); err != nil {
		return Plan{}, err
	}
	plan.Wipes = slices.ContainsFunc(plan.Shoots, func(s ShootPlan) bool { return slices.ContainsFunc(s.Changes, impact.Change.Wipes) })
	return plan, nil
}

func planShoot(input validate.DefaultedShoot, config *configv1alpha1.ControllerConfiguration, vector images.Vector) (plan ShootPlan, err error) {
	plan = ShootPlan{
		Namespace: input.Namespace, Name: cmp.Or(input.Name, input.GenerateName), New: input.Old == nil,
		Changes: []impact.Change{}, Servers: []Servers{}, Networks: []Network{}, Components: []Component{},
	}
	if v1beta1helper.IsWorkerless(input.Shoot) {
		return plan, nil
	}
	if input.Profile == nil || (input.Old != nil && input.Old.Profile == nil) {
		return plan, errors.New("its profile is not among the inputs, or cannot be used; give the CloudProfile too")
	}
	var before *extensionscontroller.Cluster
	if input.Old != nil {
		before = input.Old.Cluster()
	}
	if plan.Changes, err = impact.Predict(before, input.Cluster(), config); err != nil {
		return plan, err
	}
	if plan.objects, err = prepare(input.Cluster(), config, vector); err != nil {
		return plan, err
	}
	s := plan.objects.values.Shoot
	plan.Partition, plan.Servers, plan.Networks = s.Owner.PartitionID, serversOf(input.Shoot, s), networksOf(s)
	plan.Components, err = plan.objects.components()
	return plan, err
}

func serversOf(object *gardencorev1beta1.Shoot, s *shoot.Shoot) (servers []Servers) {
	add := func(size, user string, least, most int) {
		i := slices.IndexFunc(servers, func(known Servers) bool { return known.Size == size })
		if i < 0 {
			i, servers = len(servers), append(servers, Servers{Size: size})
		}
		servers[i].Count.Min, servers[i].Count.Max, servers[i].For = servers[i].Count.Min+least, servers[i].Count.Max+most, append(servers[i].For, user)
	}
	for _, pool := range object.Spec.Provider.Workers {
		add(pool.Machine.Type, "pool "+pool.Name, int(pool.Minimum), int(pool.Maximum))
	}
	add(s.Firewall.Size, "firewall", firewall.Replicas(s.Firewall), firewall.Replicas(s.Firewall))
	return servers
}

func networksOf(s *shoot.Shoot) []Network {
	networks := []Network{{Role: "nodes", Name: ptr.Deref(s.Networking.Nodes, "")}}
	for _, id := range s.Firewall.Networks {
		networks = append(networks, Network{Role: "firewall", Name: id})
	}
	return append(networks, Network{Role: "pods", Name: ptr.Deref(s.Networking.Pods, "")}, Network{Role: "services", Name: ptr.Deref(s.Networking.Services, "")})
}

func (s ShootPlan) title() string {
	return "Shoot " + path.Join(s.Namespace, s.Name)
}
