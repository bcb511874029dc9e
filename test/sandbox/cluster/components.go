package cluster

import (
	"errors"
	"fmt"
	"os"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/yaml"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/programs"
)

// StartComponent starts a program that takes its configuration from --config and the cluster from KUBECONFIG, and does
// not wait for it. The program signs in with the token, and configure is given two loopback ports for it.
func (c *Cluster) StartComponent(program programs.Program, token string, configure func(healthPort, metricsPort int32) runtime.Object) error {
	health, healthErr := c.reservePort()
	metrics, metricsErr := c.reservePort()
	kubeconfig, err := clientcmd.LoadFromFile(c.Kubeconfig)
	if err := errors.Join(healthErr, metricsErr, err); err != nil {
		return err
	}
	kubeconfig.AuthInfos[c.options.Name].Token = token
	config, err := yaml.Marshal(configure(int32(health.Number), int32(metrics.Number)))
	if err != nil {
		return err
	}

	configFile, kubeconfigFile := c.path(fmt.Sprintf("%s.yaml", program)), c.path(fmt.Sprintf("%s.kubeconfig", program))
	if err := errors.Join(os.WriteFile(configFile, config, 0o600), clientcmd.WriteToFile(*kubeconfig, kubeconfigFile)); err != nil {
		return err
	}
	return c.runWithEnv(program, []string{clientcmd.RecommendedConfigPathEnvVar + "=" + kubeconfigFile}, []string{"--config=" + configFile})
}
