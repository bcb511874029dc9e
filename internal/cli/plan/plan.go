// Package plan says, without a cluster, what a Shoot will get, and what an edit or the maintenance will do to it.
package plan

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"runtime"
	"slices"
	"time"

	v1beta1helper "github.com/gardener/gardener/pkg/api/core/v1beta1/helper"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/utils/ptr"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/admission/defaulting"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/admission/impact"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/admission/maintenance"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/cli/validate"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/firewall"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/images"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/metal"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/safeguard/protection"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/shoot"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/version"
)

// Plan covers all Shoots of the input. Its JSON is what `-o json` prints.
type Plan struct {
	// GardenerVersion is the version whose defaults and pool hashes the plan assumes.
	GardenerVersion string `json:"gardenerVersion"`
	// Wipes is true if the edits replace or free any server, also a held one by a consent, or bring on a maintenance that does.
	Wipes    bool               `json:"wipes"`
	Shoots   []ShootPlan        `json:"shoots"`
	Totals   []Total            `json:"totals"`
	Warnings []validate.Finding `json:"warnings"`
	// Errors name the Shoots that could not be planned. Those are in no other field.
	Errors []string `json:"errors"`
}

// ShootPlan is the plan for one shoot.
type ShootPlan struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	// New is false for an edit, and for a Shoot that comes from a garden.
	New       bool   `json:"new"`
	Partition string `json:"partition"`
	// Changes has the pools and then the firewall, and is empty for a shoot without workers.
	Changes []impact.Change `json:"changes"`
	// Maintenance has the maintenances that follow, as far as they change something or fail.
	Maintenance []maintenance.Run `json:"maintenance"`
	// Servers, Networks and Components describe the shoot after the edit.
	Servers    []Servers   `json:"servers"`
	Networks   []Network   `json:"networks"`
	Components []Component `json:"components"`

	edited              bool
	endpoint, projectID string
	// releasesHeldNodes is set if the edit consents while the old Shoot's status reports held nodes.
	releasesHeldNodes bool
	// windows holds, by pool, the window that one of the Changes waits for.
	windows map[string]*maintenance.Window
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

// Options say for which time the plan is made.
type Options struct {
	Now time.Time
	// Until is the date to which maintenances are predicted. If it is zero, only the next one is.
	Until    time.Time
	Defaults *defaulting.Settings
}

// Make plans all Shoots. If some cannot be planned, it returns the plan of the others with the error.
func Make(inputs validate.Inputs, warnings []validate.Finding, options Options) (Plan, error) {
	if len(inputs.Shoots) == 0 {
		return Plan{}, errors.New("nothing to plan: the input holds no Shoot of type metal")
	}
	vector, err := images.Load("", "")
	if err != nil {
		return Plan{}, err
	}
	now := options.Now.UTC().Truncate(time.Second)
	p := planner{vector: vector, forecaster: &maintenance.Forecaster{
		Now: now, Until: options.Until, Defaults: options.Defaults, Policy: inputs.Policy, Config: inputs.Configuration,
	}}
	shoots, errs := make([]ShootPlan, len(inputs.Shoots)), make([]error, len(inputs.Shoots))
	workqueue.ParallelizeUntil(context.Background(), runtime.GOMAXPROCS(0), len(shoots), func(i int) { shoots[i], errs[i] = p.planShoot(inputs.Shoots[i]) })

	plan := Plan{GardenerVersion: version.Gardener(), Shoots: shoots[:0], Warnings: warnings, Errors: []string{}}
	for i, s := range shoots {
		if errs[i] != nil {
			errs[i] = fmt.Errorf("%s: %w", s.title(), errs[i])
			plan.Errors = append(plan.Errors, errs[i].Error())
			continue
		}
		plan.Shoots = append(plan.Shoots, s)
		plan.Wipes = plan.Wipes || s.releasesHeldNodes || slices.ContainsFunc(s.Changes, impact.Change.Wipes) || slices.ContainsFunc(s.Maintenance, maintenance.Run.IsBroughtOn)
	}
	plan.Totals = totalsOf(plan.Shoots, now)
	return plan, errors.Join(errs...)
}

type planner struct {
	vector     images.Vector
	forecaster *maintenance.Forecaster
}

func (p planner) planShoot(input validate.DefaultedShoot) (plan ShootPlan, err error) {
	plan = ShootPlan{
		Namespace: input.Namespace, Name: cmp.Or(input.Name, input.GenerateName), New: input.Old == nil && !input.Running, edited: input.Old != nil,
		Changes: []impact.Change{}, Maintenance: []maintenance.Run{}, Servers: []Servers{}, Networks: []Network{}, Components: []Component{},
	}
	if v1beta1helper.IsWorkerless(input.Shoot) {
		return plan, nil
	}
	if input.Profile == nil || (input.Old != nil && input.Old.Profile == nil) {
		return plan, errors.New("its profile is not among the inputs, or cannot be used; give the CloudProfile too")
	}
	if err := p.predictChanges(&plan, input); err != nil {
		return plan, err
	}
	if plan.Maintenance, err = p.forecaster.Forecast(input.Old, input.ShootWithProfile); err != nil {
		return plan, err
	}
	if plan.objects, err = prepare(input.Cluster(), p.forecaster.Config, p.vector); err != nil {
		return plan, err
	}
	s := plan.objects.values.Shoot
	plan.endpoint, plan.projectID = metal.CanonicalEndpoint(s.Installation.Endpoint), s.Owner.ProjectID
	plan.Partition, plan.Servers, plan.Networks = s.Owner.PartitionID, serversOf(input.Shoot, s), networksOf(s)
	plan.Components, err = plan.objects.components()
	return plan, err
}

// predictChanges compares a garden's Shoot that is not edited with itself.
func (p planner) predictChanges(plan *ShootPlan, input validate.DefaultedShoot) (err error) {
	if plan.New {
		plan.Changes, err = impact.Predict(nil, input.Cluster(), p.forecaster.Config)
		return err
	}
	old := cmp.Or(input.Old, &input.ShootWithProfile)
	plan.Changes, err = impact.Predict(old.Cluster(), input.Cluster(), p.forecaster.Config)
	plan.windows = map[string]*maintenance.Window{}
	for _, change := range plan.Changes {
		plan.releasesHeldNodes = plan.releasesHeldNodes || change.Releases && protection.ReportsHolds(old.Status)
		if change.Effect != impact.None && impact.WaitsForWindow(old.Shoot, input.Shoot, change) {
			plan.windows[change.Pool] = new(maintenance.NextWindow(input.Shoot, p.forecaster.Now))
		}
	}
	return err
}

func serversOf(object *gardencorev1beta1.Shoot, s *shoot.Shoot) (servers []Servers) {
	add := func(size, user string, least, most int) {
		i := slices.IndexFunc(servers, func(known Servers) bool { return known.Size == size })
		if i < 0 {
			i, servers = len(servers), append(servers, Servers{Size: size})
		}
		servers[i].Count, servers[i].For = servers[i].Count.Plus(impact.Count{Min: least, Max: most}), append(servers[i].For, user)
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
