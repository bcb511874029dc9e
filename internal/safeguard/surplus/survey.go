package surplus

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	machinev1alpha1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	logf "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/metal"
)

// shootTimeout bounds the wait for an API server that does not answer.
const shootTimeout = 20 * time.Second

// Survey reads what is needed to give each of a shoot's servers its Verdict. Its readers must not have a cache.
type Survey struct {
	API       *metal.Client
	Owner     metal.Owner
	Namespace string
	Seed      client.Reader
	// Shoot is called only if a server has no Machine.
	Shoot func(context.Context) (client.Reader, error)
	// Earlier holds verdicts that the caller remembers, in addition to those stored in the seed.
	Earlier []Server
}

// Run returns the shoot's workers with their verdicts.
func (s Survey) Run(ctx context.Context) ([]Server, error) {
	// metal-api is read before the seed. A Machine exists before its server does, so no listed server can lack its Machine.
	workers, err := s.API.Workers(ctx, s.Owner)
	if err != nil {
		return nil, fmt.Errorf("searching for the shoot's workers: %w", err)
	}
	kept, err := ReadKept(ctx, s.Seed, s.Namespace)
	if err != nil {
		return nil, err
	}
	if err := CheckSearch(ctx, s.API, s.Owner, workers, kept); err != nil || len(workers) == 0 {
		return nil, err
	}
	machines := &machinev1alpha1.MachineList{}
	if err := s.Seed.List(ctx, machines, client.InNamespace(s.Namespace)); err != nil {
		return nil, fmt.Errorf("listing the Machines: %w", err)
	}
	observed := observation{Namespace: s.Namespace, Workers: workers, Machines: machines.Items, Now: time.Now()}
	if servers := observed.verdicts(); !slices.ContainsFunc(servers, func(server Server) bool { return server.Verdict == Undecided }) {
		return servers, nil
	}
	observed.Earlier = slices.Concat(kept, s.Earlier)
	if observed.Nodes, err = s.nodes(ctx); err != nil {
		logf.FromContext(ctx).Error(err, "Keeping the servers without a Machine, since the shoot cannot be asked for its Nodes")
	}
	observed.NodesKnown = err == nil
	return observed.verdicts(), nil
}

// CheckSearch fails if a search has left out a known server that is still the owner's worker. metal-api can answer with an empty
// list by mistake, and that answer may also hide servers that nobody knows by ID.
func CheckSearch(ctx context.Context, api *metal.Client, owner metal.Owner, found []metal.Machine, known []Server) error {
	for _, server := range known {
		if server.ID == "" || server.Name == "" || slices.ContainsFunc(found, func(worker metal.Machine) bool { return worker.ID == server.ID }) {
			continue
		}
		if _, held, err := api.Worker(ctx, owner, server.ID, server.Name); held || err != nil {
			return cmp.Or(err, fmt.Errorf("metal-api's search has left out server %s (%s), which is still allocated", server.ID, server.Name))
		}
	}
	return nil
}

func (s Survey) nodes(ctx context.Context) ([]corev1.Node, error) {
	ctx, cancel := context.WithTimeout(ctx, shootTimeout)
	defer cancel()
	shoot, err := s.Shoot(ctx)
	if err != nil {
		return nil, err
	}
	nodes := &corev1.NodeList{}
	err = shoot.List(ctx, nodes)
	return nodes.Items, err
}
