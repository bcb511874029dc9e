// Package remote connects a command to a seed or a garden, and tells the user how far the slow work there has come.
package remote

import (
	"errors"
	"fmt"
	"strings"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/go-logr/logr"
	"github.com/spf13/pflag"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"
	logf "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/ratelimit"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/scheme"
)

// Cluster names an API server.
type Cluster struct {
	// Kubeconfig is the path of a file. An empty Context is that file's current one.
	Kubeconfig, Context string
	// Timeout limits each request.
	Timeout time.Duration
}

// AddFlags adds --kubeconfig, --context and --request-timeout. The noun is "seed" or "garden".
func (c *Cluster) AddFlags(flags *pflag.FlagSet, noun string) {
	flags.StringVar(&c.Kubeconfig, "kubeconfig", "", "The "+noun+"'s kubeconfig file. Required.")
	flags.StringVar(&c.Context, "context", "", "The context in that file, instead of its current one.")
	flags.DurationVar(&c.Timeout, "request-timeout", 30*time.Second, "How long to wait for each answer.")
}

// Config reads the kubeconfig file, and never falls back to another cluster.
func (c Cluster) Config() (*rest.Config, error) {
	switch {
	case c.Kubeconfig == "":
		return nil, errors.New("--kubeconfig is required")
	case c.Timeout < 0:
		return nil, fmt.Errorf("--request-timeout must not be negative, but is %s", c.Timeout)
	}
	rules := &clientcmd.ClientConfigLoadingRules{ExplicitPath: c.Kubeconfig}
	file, err := rules.Load()
	if err != nil {
		// For a repeated name, client-go goes on to print the entries, with their credentials.
		message, _, _ := strings.Cut(err.Error(), " in list: ")
		return nil, errors.New("--kubeconfig: " + message)
	}
	config, err := clientcmd.NewNonInteractiveClientConfig(*file, c.Context, &clientcmd.ConfigOverrides{}, nil).ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		err = errors.New("it names no cluster; is it a kubeconfig, and does it have a current context?")
	}
	if err != nil {
		return nil, fmt.Errorf("--kubeconfig %s: %w", c.Kubeconfig, err)
	}
	config.Timeout, config.WarningHandler = c.Timeout, rest.NoWarnings{}
	return ratelimit.WithDefaults(config), nil
}

// Connect returns a client that only reads. It sends no request yet.
func (c Cluster) Connect() (client.Reader, error) {
	config, err := c.Config()
	if err != nil {
		return nil, err
	}
	return NewReader(config)
}

// NewReader returns a client that only reads, and knows the kinds of a garden, a seed and a shoot.
func NewReader(config *rest.Config) (client.Reader, error) {
	// Without a logger, controller-runtime prints a stack trace after 30 seconds.
	logf.SetLogger(logr.Discard())
	kinds := scheme.New()
	if err := gardencorev1beta1.AddToScheme(kinds); err != nil {
		return nil, err
	}
	return client.New(config, client.Options{Scheme: kinds})
}
