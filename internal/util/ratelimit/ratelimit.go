// Package ratelimit limits the requests to an API server.
package ratelimit

import (
	"cmp"

	"k8s.io/client-go/rest"
)

// client-go's own limit of five requests a second would make a full seed crawl.
const (
	defaultQPS   = 100
	defaultBurst = 130
)

// WithDefaults fills in the limits that the configuration lacks.
func WithDefaults(config *rest.Config) *rest.Config {
	config.QPS, config.Burst = cmp.Or(config.QPS, defaultQPS), cmp.Or(config.Burst, defaultBurst)
	return config
}
