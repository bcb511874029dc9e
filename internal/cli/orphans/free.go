package orphans

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/cli/output"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/metal"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/safeguard/ipuse"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/safeguard/teardown"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/events"
)

// Request asks to free one cluster.
type Request struct {
	UID string
	// AllowEmptyGarden accepts a garden that has none of metal-api's clusters.
	AllowEmptyGarden bool
	// Confirm is called once, after the cluster has been shown.
	Confirm func(context.Context, Cluster) (bool, error)
	// Wait limits the wait for metal-api to release the servers' IPs, and Interval is the time between two attempts.
	Wait, Interval time.Duration
}

// Free shows one cluster, asks, and frees what it has shown. After an error, the same request goes on where this one ended.
func Free(ctx context.Context, options Options, request Request) (*Report, error) {
	if !isUID(request.UID) {
		return nil, fmt.Errorf("--free needs one whole Shoot UID in lower case, not %q", request.UID)
	}
	s, err := connect(ctx, options)
	if err != nil {
		return nil, err
	}
	found, cluster, err := s.findTwice(ctx, request.UID)
	if err != nil {
		return nil, err
	}
	report := &Report{Overview: found.overview(), ID: request.UID, Outcome: NothingHeld, Cluster: cluster, Remaining: []Resource{}}
	if cluster == nil {
		for _, owner := range found.owners("") {
			if owner.ID == request.UID {
				return nil, fmt.Errorf("%s is in project %s, and --project names another", owner.ID, owner.ProjectID)
			}
		}
		return report, nil
	}
	report.Remaining = cluster.Resources
	if cluster.Refusal != "" {
		report.Outcome, report.Problem = Refused, cluster.Refusal
		return report, nil
	}
	if report.KnownClusters == 0 && !request.AllowEmptyGarden {
		return nil, fmt.Errorf("the garden has none of the %s in %s, so it may be the wrong garden; if its last shoot there is gone, add --allow-empty-garden",
			output.Count(report.UnknownClusters, "cluster"), s.Endpoint)
	}
	if err := writePlan(s.Stderr, report.Overview, *cluster); err != nil {
		return nil, err
	}
	if confirmed, err := request.Confirm(ctx, *cluster); err != nil {
		return nil, err
	} else if !confirmed {
		report.Outcome = NotConfirmed
		return report, nil
	}
	if err := s.free(ctx, request, report); err != nil {
		return nil, fmt.Errorf("%w; repeat the command to go on", err)
	}
	return report, nil
}

// find looks anew, and returns no cluster if metal-api holds nothing of it. It fails if the garden has the cluster.
func (s *session) find(ctx context.Context, id string) (*survey, *Cluster, error) {
	found, err := s.survey(ctx)
	if err != nil {
		return nil, nil, err
	}
	if shoot, known := found.shootByID[id]; known {
		return nil, nil, fmt.Errorf("%s is the UID of Shoot %s, and a cluster that the garden has is never freed", id, shoot.key)
	}
	var projects []string
	var cluster *Cluster
	for _, owner := range found.owners(s.Project) {
		if owner.ID == id {
			projects, cluster = append(projects, owner.ProjectID), new(found.describe(owner))
		}
	}
	if len(projects) > 1 {
		return nil, nil, fmt.Errorf("the projects %q all have something with the ID %s; choose one with --project", projects, id)
	}
	return found, cluster, nil
}

// findTwice does not trust one empty answer, which metal-api can give by mistake.
func (s *session) findTwice(ctx context.Context, id string) (*survey, *Cluster, error) {
	if found, cluster, err := s.find(ctx, id); cluster != nil || err != nil {
		return found, cluster, err
	}
	return s.find(ctx, id)
}

// free fills in the report's outcome. Something that must stay is no error, and a failed call is.
func (s *session) free(ctx context.Context, request Request, report *Report) error {
	shown := *report.Cluster
	s.Project = shown.Project
	var problem error
	for deadline := time.Now().Add(request.Wait); ; {
		// The question may have been open for hours, so both sides are read again.
		found, current, err := s.find(ctx, shown.ID)
		if err != nil {
			return err
		}
		if problem = s.attempt(ctx, shown, found, current); isFailedCall(problem) {
			return problem
		}
		if !errors.Is(problem, teardown.ErrWaiting) || time.Now().After(deadline) {
			break
		}
		s.say("%s", problem)
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(request.Interval):
		}
	}

	_, left, err := s.find(ctx, shown.ID)
	if err != nil {
		return err
	}
	if left == nil {
		if problem != nil {
			return problem
		}
		// Another installation behind the same address would also have nothing.
		if err := s.api.CheckProject(ctx, shown.Project); err != nil {
			return fmt.Errorf("checking that %s still knows the project: %w", s.Endpoint, err)
		}
		report.Outcome, report.Remaining = Freed, []Resource{}
		return nil
	}
	report.Outcome, report.Remaining, report.Problem = Incomplete, left.Resources, "metal-api still has something of it"
	if problem != nil {
		report.Problem = problem.Error()
	}
	return nil
}

// attempt runs the provider's own deletion, and stops it at anything that was not shown or must stay by now.
func (s *session) attempt(ctx context.Context, shown Cluster, found *survey, current *Cluster) error {
	// The cluster is judged as it was shown, because by now it may have lost the servers that show its name.
	if refusal := found.refusal(shown); refusal != "" {
		return errors.New(refusal)
	}
	var now []Resource
	if current != nil {
		now = current.Resources
	}
	if err := checkShown(shown, now); err != nil {
		return err
	}
	owner := metal.Owner{ID: shown.ID, ProjectID: shown.Project, PartitionID: metal.AnyPartition}
	down := teardown.Teardown{
		Releaser: ipuse.Releaser{Log: logr.Discard(), Events: events.For(eventPrinter{s}, nil), API: s.api, Owner: owner},
		Approve:  func(found metal.Holdings) error { return approve(owner, shown, now, found) },
	}
	// Without a namespace, no server was shown.
	if shown.Namespace != "" {
		// The workers are searched twice. If one search came back empty by mistake, the firewalls would go first, and with
		// them the name by which a repeated command knows the workers.
		if err := down.FreeWorkers(ctx, shown.Namespace); err != nil {
			return err
		}
		if err := down.FreeServers(ctx, shown.Namespace); err != nil {
			return err
		}
	}
	return down.ReleaseAddresses(ctx)
}

func approve(owner metal.Owner, shown Cluster, now []Resource, found metal.Holdings) error {
	var resources []Resource
	for _, worker := range found.Workers {
		resources = append(resources, server(kindWorker, worker))
	}
	for _, firewall := range found.Firewalls {
		resources = append(resources, server(kindFirewall, firewall))
	}
	for _, ip := range found.IPs {
		resources = append(resources, describeIP(owner, ip))
	}
	for _, network := range found.Networks {
		resources = append(resources, Resource{Kind: kindNetwork, ID: network.ID, Allocated: network.Created})
	}
	if err := checkShown(shown, resources); err != nil {
		return err
	}
	for _, judged := range slices.Concat(shown.Resources, now) {
		isFound := slices.ContainsFunc(resources, judged.isSame)
		if isFound && judged.Kind == kindNetwork && judged.Action == actionKeep && judged.Reason != "" {
			return fmt.Errorf("node network %s stays, because %s", judged.ID, judged.Reason)
		}
	}
	return nil
}

func checkShown(shown Cluster, resources []Resource) error {
	for _, resource := range resources {
		switch i := slices.IndexFunc(shown.Resources, resource.isSame); {
		case i < 0:
			return fmt.Errorf("%s %s was not shown, so something may still allocate for this cluster", resource.Kind, resource.ID)
		case resource.Kind == kindIP && shown.Resources[i].Action == actionUntag && resource.Action == actionFree,
			resource.Kind == kindIP && shown.Resources[i].Action == actionKeep && resource.Action != actionKeep:
			return fmt.Errorf("ip %s was shown to stay, and the action would now be %s; repeat the command", resource.ID, resource.Action)
		}
	}
	return nil
}

// isFailedCall tells a failure from metal-api's answer that something must stay.
func isFailedCall(err error) bool {
	failure, ok := errors.AsType[*metal.Error](err)
	return ok && failure.Kind != metal.Locked && failure.Kind != metal.InUse
}

// eventPrinter prints as progress what the provider would write as events.
type eventPrinter struct{ *session }

func (p eventPrinter) Eventf(_, _ runtime.Object, _, _, _, note string, args ...any) {
	p.say(note, args...)
}
