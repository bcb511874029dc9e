package cluster

import "os"

// restrictedByDefault is the strictest setting that a Shoot can choose. Gardener always exempts kube-system.
const restrictedByDefault = `apiVersion: apiserver.config.k8s.io/v1
kind: AdmissionConfiguration
plugins:
- name: PodSecurity
  configuration:
    apiVersion: pod-security.admission.config.k8s.io/v1
    kind: PodSecurityConfiguration
    defaults: {enforce: restricted, enforce-version: latest}
    exemptions: {namespaces: [kube-system]}
`

func (c *Cluster) podSecurityFlags() ([]string, error) {
	if !c.options.RestrictPods {
		return nil, nil
	}
	path := c.path("admission.yaml")
	return []string{"--admission-control-config-file=" + path}, os.WriteFile(path, []byte(restrictedByDefault), 0o600)
}
