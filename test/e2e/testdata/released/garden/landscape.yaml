# What the operator and the project have set up for the shoot. The examples may change, and this copy does not.
apiVersion: core.gardener.cloud/v1beta1
kind: CloudProfile
metadata: {name: metal}
spec:
  type: metal
  kubernetes:
    versions: [{version: 1.34.3, classification: supported}]
  machineImages:
    - name: debian
      versions: [{version: 12.0.20260901, cri: [{name: containerd}], inPlaceUpdates: {supported: true}}]
    - name: ubuntu
      versions: [{version: 24.4.20260901, cri: [{name: containerd}]}]
  machineTypes: [{name: c1-medium-x86, cpu: "8", gpu: "0", memory: 64Gi}]
  regions: [{name: example-region, zones: [{name: partition-a}]}]
  providerConfig:
    apiVersion: metal.provider.extensions.gardener.cloud/v1alpha1
    kind: CloudProfileConfig
    metalControlPlanes:
      production:
        endpoint: https://metal-api.example.com/metal
        # The shoot runs the older image, so a version that moved it to the newer one would roll its firewall.
        firewallImages: [firewall-ubuntu-3.0.20260901, firewall-ubuntu-3.0.20260601]
        firewallControllerVersions:
          - {version: v2.5.0, url: "https://downloads.example.com/firewall-controller/v2.5.0/firewall-controller", classification: supported}
        partitions:
          partition-a:
            firewallTypes: [n1-medium-x86]
            networkIsolation:
              allowedNetworks: {ingress: [192.0.2.0/24], egress: [192.0.2.0/24, 198.51.100.0/24]}
              dnsServers: [198.51.100.53]
              ntpServers: [198.51.100.123]
              registryMirrors:
                - name: mirror
                  endpoint: https://registry.example.com
                  ip: 198.51.100.80
                  port: 443
                  mirrorOf: [docker.io, europe-docker.pkg.dev, ghcr.io, quay.io, registry.k8s.io]
---
apiVersion: metal.provider.extensions.config.gardener.cloud/v1alpha1
kind: ControllerConfiguration
machineImages: [{name: ubuntu, version: 24.4.20260901, image: ubuntu-24.04.20260901}]
firewallInternalPrefixes: [198.51.100.0/24]
---
apiVersion: v1
kind: Secret
metadata: {name: metal, namespace: garden-dev}
stringData: {metalAPIHMac: a-made-up-key}
---
apiVersion: security.gardener.cloud/v1alpha1
kind: CredentialsBinding
metadata: {name: metal, namespace: garden-dev}
provider: {type: metal}
credentialsRef: {apiVersion: v1, kind: Secret, name: metal, namespace: garden-dev}
