package status

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"

	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	"k8s.io/utils/ptr"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/metal"
)

// answer is the outcome of one call to metal-api. It is nil if the call was not made.
type answer[T any] struct {
	value T
	err   error
}

func (a *answer[T]) isKnown() bool { return a != nil && a.err == nil }

// answers are what metal-api says of one shoot. The machines and the IPs are those of its whole project.
type answers struct {
	machines *answer[[]metal.Machine]
	issues   *answer[map[string][]string]
	network  *answer[metal.Network]
	ips      *answer[[]metal.IP]
}

// account includes the credentials, so that a shoot with a wrong key does not pass on its neighbour's.
type account struct {
	endpoint, project string
	credentials       metal.Credentials
}

// metalCalls returns the calls that fill in the views' answers. The shoots of one account share their searches, each of which
// makes metal-api read all its machines' events. The connector's breaker refuses most calls to a metal-api that hangs.
func metalCalls(ctx context.Context, connector *metal.Connector, views []*view, detailed bool) (calls []func()) {
	shared := map[account]answers{}
	for _, v := range views {
		if v.placed == nil {
			continue
		}
		owner := v.placed.Owner
		key, err := v.account()
		var api *metal.Client
		if err == nil {
			api, err = connector.For(v.Namespace).ConnectWith(key.endpoint, key.credentials)
		}
		if err != nil {
			v.gap("metal-api", err)
			continue
		}

		if v.answers = shared[key]; v.answers.machines == nil {
			v.answers.machines = ask(&calls, func() ([]metal.Machine, error) { return api.ProjectMachines(ctx, owner.ProjectID) })
			if detailed {
				v.answers.ips = ask(&calls, func() ([]metal.IP, error) { return api.ProjectIPs(ctx, owner.ProjectID) })
			}
			shared[key] = v.answers
		}
		if !detailed {
			continue
		}
		v.answers.issues = ask(&calls, func() (map[string][]string, error) { return api.Issues(ctx, owner) })
		if cidr := v.nodeCIDR(); cidr.IsValid() {
			v.answers.network = ask(&calls, func() (metal.Network, error) { return api.NodeNetwork(ctx, owner, cidr) })
		}
	}
	return calls
}

// ask adds a call, and returns the answer that the call will fill in.
func ask[T any](calls *[]func(), call func() (T, error)) *answer[T] {
	a := &answer[T]{}
	*calls = append(*calls, func() { a.value, a.err = call() })
	return a
}

func (v *view) account() (account, error) {
	if v.credentials == nil {
		return account{}, fmt.Errorf("reading the Secret %s: %w", v1beta1constants.SecretNameCloudProvider, cmp.Or(v.unread[kindSecrets], errors.New("it does not exist")))
	}
	credentials, err := metal.ReadCredentials(v.credentials.Data)
	return account{endpoint: v.placed.Installation.Endpoint, project: v.placed.Owner.ProjectID, credentials: credentials}, err
}

// nodeCIDR is the zero prefix until the shoot has a node network.
func (v *view) nodeCIDR() netip.Prefix {
	if v.infrastructure == nil {
		// A malformed value is the Infrastructure's to report.
		cidr, _ := v.placed.GivenNodeCIDR()
		return cidr
	}
	cidr, _ := netip.ParsePrefix(ptr.Deref(v.infrastructure.Status.NodesCIDR, ""))
	return cidr
}
