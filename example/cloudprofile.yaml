# What the operator offers: versions, images, machine sizes and metal-stack installations.
apiVersion: core.gardener.cloud/v1beta1
kind: CloudProfile
metadata:
  name: metal
spec:
  type: metal
  kubernetes:
    versions:
      - version: 1.35.4
        classification: supported
      - version: 1.34.3
        classification: supported
  machineImages:
    - name: debian
      # A maintenance moves pools to newer builds of 12.0, and never to Debian 13.
      updateStrategy: patch
      versions:
        - version: 12.0.20260901
          cri: [{name: containerd}]
        - version: 12.0.20260601
          cri: [{name: containerd}]
        # In-place pools need a version without a patch level. metal-api installs its newest build.
        - version: "12.0"
          classification: deprecated
          cri: [{name: containerd}]
          inPlaceUpdates: {supported: true}
    - name: ubuntu
      updateStrategy: patch
      versions:
        - version: 24.4.20260901
          cri: [{name: containerd}]
  # A machine type's name is the ID of a size in metal-api.
  machineTypes:
    - name: c1-medium-x86
      cpu: "8"
      gpu: "0"
      memory: 64Gi
    - name: c1-large-x86
      cpu: "24"
      gpu: "0"
      memory: 192Gi
  regions:
    - name: example-region
      zones:
        - name: partition-a
  providerConfig:
    apiVersion: metal.provider.extensions.gardener.cloud/v1alpha1
    kind: CloudProfileConfig
    metalControlPlanes:
      production:
        # The sandbox replaces this with its simulator.
        endpoint: https://metal-api.example.com/metal
        firewallImages:
          - firewall-ubuntu-3.0.20260901
          - firewall-ubuntu-3.0.20260601
        # A Shoot that names no version gets the highest supported one.
        firewallControllerVersions:
          - version: v2.5.0
            url: https://downloads.example.com/firewall-controller/v2.5.0/firewall-controller
            classification: supported
          - version: v2.4.0
            url: https://downloads.example.com/firewall-controller/v2.4.0/firewall-controller
            classification: deprecated
        partitions:
          partition-a:
            firewallTypes:
              - n1-medium-x86
            # Only shoots with networkAccessType restricted or forbidden use this.
            networkIsolation:
              allowedNetworks:
                ingress: [192.0.2.0/24]
                egress: [192.0.2.0/24, 198.51.100.0/24]
              dnsServers: [198.51.100.53, 198.51.100.54]
              ntpServers: [198.51.100.123]
              registryMirrors:
                - name: mirror
                  endpoint: https://registry.example.com
                  ip: 198.51.100.80
                  port: 443
                  mirrorOf: [docker.io, europe-docker.pkg.dev, ghcr.io, quay.io, registry.k8s.io]
