// Package orphans finds what metal-api holds for clusters that a garden does not have, and frees one such cluster on request.
package orphans

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/cli/output"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/cli/remote"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/metal"
)

// Options say where to look.
type Options struct {
	Garden      client.Reader
	Credentials metal.Credentials
	// Endpoint replaces the one in the garden's CloudProfiles.
	Endpoint string
	// Project, if set, hides the clusters of all other metal-stack projects.
	Project string
	// Timeout limits each call to metal-api.
	Timeout time.Duration
	// Stderr receives the progress.
	Stderr io.Writer
}

// List returns the clusters in metal-api that the garden does not have. It only reads.
func List(ctx context.Context, options Options) (*Listing, error) {
	s, err := connect(ctx, options)
	if err != nil {
		return nil, err
	}
	found, err := s.survey(ctx)
	if err != nil {
		return nil, err
	}
	listing := &Listing{Overview: found.overview(), Clusters: []Cluster{}}
	for _, owner := range found.owners(options.Project) {
		if _, known := found.shootByID[owner.ID]; !known {
			listing.Clusters = append(listing.Clusters, found.describe(owner))
		}
	}
	return listing, nil
}

// session is a garden together with one metal-api.
type session struct {
	Options

	api *metal.Client
}

func connect(ctx context.Context, options Options) (*session, error) {
	progress := remote.StartProgress(options.Stderr, remote.ProgressInterval)
	defer progress.Stop()
	progress.Step("listing the CloudProfiles", 0)
	endpoint, err := chooseEndpoint(ctx, options.Garden, options.Endpoint)
	if err != nil {
		return nil, err
	}
	api, err := metal.NewConnector(cmp.Or(options.Timeout, metal.DefaultTimeout)).ConnectWith(endpoint, options.Credentials)
	if err != nil {
		return nil, err
	}
	options.Endpoint = metal.CanonicalEndpoint(endpoint)
	// A mistyped project would look like one without leftovers.
	if options.Project != "" {
		progress.Step("asking "+options.Endpoint, 0)
		if err := api.CheckProject(ctx, options.Project); err != nil {
			return nil, fmt.Errorf("--project: %w", err)
		}
	}
	return &session{Options: options, api: api}, nil
}

func (s *session) say(format string, args ...any) {
	_, _ = fmt.Fprintln(s.Stderr, output.Printable(fmt.Sprintf(format, args...)))
}

// survey is one look at metal-api and the garden.
type survey struct {
	endpoint  string
	servers   []metal.Machine
	networks  []metal.Network
	byOwner   map[metal.Owner]metal.Holdings
	shoots    []gardenShoot
	shootByID map[string]gardenShoot
}

// survey reads metal-api before the garden. A Shoot exists before anything is allocated for it, so a shoot that is created
// meanwhile cannot look unknown.
func (s *session) survey(ctx context.Context) (*survey, error) {
	progress := remote.StartProgress(s.Stderr, remote.ProgressInterval)
	defer progress.Stop()
	progress.Step("asking "+s.Endpoint, 0)
	all, err := s.api.Holdings(ctx)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", s.Endpoint, err)
	}
	progress.Step("listing the Shoots", 0)
	shoots, err := listShoots(ctx, s.Garden)
	if err != nil {
		return nil, err
	}
	found := &survey{endpoint: s.Endpoint, servers: all.Servers(), networks: all.Networks, byOwner: all.ByOwner(), shoots: shoots, shootByID: map[string]gardenShoot{}}
	for _, shoot := range shoots {
		for _, id := range shoot.ids {
			found.shootByID[id] = shoot
		}
	}
	return found, nil
}

// owners returns the clusters of one project, or of all, in the order of their IDs.
func (s *survey) owners(project string) []metal.Owner {
	owners := slices.SortedFunc(maps.Keys(s.byOwner), func(a, b metal.Owner) int {
		return cmp.Or(cmp.Compare(a.ID, b.ID), cmp.Compare(a.ProjectID, b.ProjectID))
	})
	return slices.DeleteFunc(owners, func(owner metal.Owner) bool { return project != "" && owner.ProjectID != project })
}

func (s *survey) overview() Overview {
	overview := Overview{Endpoint: s.endpoint, Shoots: len(s.shoots)}
	for owner := range s.byOwner {
		if _, known := s.shootByID[owner.ID]; known {
			overview.KnownClusters++
		} else {
			overview.UnknownClusters++
		}
	}
	return overview
}
