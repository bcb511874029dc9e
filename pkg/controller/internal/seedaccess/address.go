// Package seedaccess keeps the address, the CA and the token up to date with which new firewalls reach the seed.
package seedaccess

import (
	"context"
	"fmt"
	"net/netip"
	"strings"

	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// AddressConfigMap names the ConfigMap in which an operator publishes the seed's address.
func AddressConfigMap() *corev1.ConfigMap {
	return &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: v1beta1constants.GardenNamespace, Name: "seed-api-server"}}
}

// URL returns the seed's API server as a firewall reaches it. ownHost is the host under which the provider reaches it.
// An IP there is a Service's, which no firewall can reach.
func URL(ctx context.Context, seed client.Reader, ownHost string) (string, error) {
	published := AddressConfigMap()
	key := client.ObjectKeyFromObject(published)
	if err := seed.Get(ctx, key, published); client.IgnoreNotFound(err) != nil {
		return "", fmt.Errorf("reading the seed's address: %w", err)
	}
	if url := strings.TrimSpace(published.Data["url"]); url != "" {
		return url, nil
	}
	if _, err := netip.ParseAddr(ownHost); err != nil && ownHost != "" {
		return "https://" + ownHost, nil
	}
	return "", fmt.Errorf("firewalls need an address of the seed's API server: put it into the key url of ConfigMap %s in the seed", key)
}
