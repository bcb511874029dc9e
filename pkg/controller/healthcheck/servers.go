package healthcheck

import (
	"context"
	"fmt"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/safeguard/surplus"
)

// keptServersCheck reports the servers that orphan collection has left. Only a person can decide about them.
func keptServersCheck(seed client.Reader) seedCheck {
	return func(ctx context.Context, namespace string) (*result, error) {
		kept, err := surplus.ReadKept(ctx, seed, namespace)
		if err != nil {
			return nil, err
		}
		if len(kept) == 0 {
			return healthy()
		}
		detail := fmt.Sprintf("Orphan collection has left %d server(s) allocated: %s", len(kept), surplus.Describe(kept))
		// A node that somebody has joined by hand may well be meant to stay.
		if !slices.ContainsFunc(kept, func(server surplus.Server) bool { return server.Verdict != surplus.Foreign }) {
			return progressing(noThreshold, detail)
		}
		return unhealthy("%s", detail)
	}
}
