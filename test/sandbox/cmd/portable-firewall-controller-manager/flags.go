package main

import (
	"cmp"
	"errors"
	"flag"
	"time"
)

// options holds firewall-controller-manager's flags, with its defaults, and webhook-addr.
type options struct {
	webhookAddress, metricsAddress, healthAddress string
	certDir, logLevel                             string
	namespace, clusterID, metalURL                string
	seedURL, shootURL, internalShootURL           string
	kubeconfigSecret, tokenSecret, tokenDir       string
	sshSecret, sshSecretNamespace                 string

	reconcileInterval, healthTimeout, createTimeout  time.Duration
	safetyBackoff, progressDeadline, shutdownTimeout time.Duration
}

func parseFlags() (*options, error) {
	o := &options{}
	flag.StringVar(&o.webhookAddress, "webhook-addr", "127.0.0.1:9443", "where to serve the webhooks")
	flag.StringVar(&o.metricsAddress, "metrics-addr", "127.0.0.1:2112", "where to serve metrics")
	flag.StringVar(&o.healthAddress, "health-addr", "127.0.0.1:8081", "where to serve the probes")
	flag.StringVar(&o.certDir, "cert-dir", "", "folder with the webhooks' tls.crt and tls.key")
	flag.StringVar(&o.logLevel, "log-level", "info", "lowest level to log")
	flag.StringVar(&o.namespace, "namespace", "", "the shoot's namespace in the seed")
	flag.StringVar(&o.clusterID, "cluster-id", "", "the Shoot's UID")
	flag.StringVar(&o.metalURL, "metal-api-url", "", "metal-api's endpoint")
	flag.StringVar(&o.seedURL, "seed-api-url", "", "the seed's API server, as firewalls reach it")
	flag.StringVar(&o.shootURL, "shoot-api-url", "", "the shoot's API server, as firewalls reach it")
	flag.StringVar(&o.internalShootURL, "internal-shoot-api-url", "", "the shoot's API server, as this process reaches it")
	flag.StringVar(&o.kubeconfigSecret, "shoot-kubeconfig-secret-name", "", "Secret with the generic token kubeconfig")
	flag.StringVar(&o.tokenSecret, "shoot-token-secret-name", "", "Secret with the shoot token")
	flag.StringVar(&o.tokenDir, "shoot-token-path", "", "folder in which to keep the shoot token")
	flag.StringVar(&o.sshSecret, "ssh-key-secret-name", "", "Secret with the SSH key")
	flag.StringVar(&o.sshSecretNamespace, "ssh-key-secret-namespace", "", "namespace of that Secret")
	flag.DurationVar(&o.reconcileInterval, "reconcile-interval", 10*time.Minute, "longest time between two reconciles")
	flag.DurationVar(&o.healthTimeout, "firewall-health-timeout", 0, "when to replace an unhealthy firewall")
	flag.DurationVar(&o.createTimeout, "create-timeout", 0, "when to replace a firewall that does not come up")
	flag.DurationVar(&o.safetyBackoff, "safety-backoff", 10*time.Second, "shortest time between two new sets")
	flag.DurationVar(&o.progressDeadline, "progress-deadline", 15*time.Minute, "when a roll counts as stuck")
	flag.DurationVar(&o.shutdownTimeout, "graceful-shutdown-timeout", -1, "how long to wait for controllers at the end")
	flag.Parse()

	if o.shootURL == "" {
		return nil, errors.New("shoot-api-url is required: there is no single-cluster mode here")
	}
	o.internalShootURL = cmp.Or(o.internalShootURL, o.shootURL)
	o.sshSecretNamespace = cmp.Or(o.sshSecretNamespace, o.namespace)
	return o, nil
}
