# The operator's settings for the provider: gardener-extension provider --config-file.
apiVersion: metal.provider.extensions.config.gardener.cloud/v1alpha1
kind: ControllerConfiguration
# An image needs an entry only if its ID in metal-api is not <name>-<version>.
machineImages:
  - name: ubuntu
    version: 24.4.20260901
    image: ubuntu-24.04.20260901
# Firewalls count traffic to these networks as internal.
firewallInternalPrefixes:
  - 198.51.100.0/24
