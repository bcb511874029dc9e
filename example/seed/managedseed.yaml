# Registers the Shoot seed-a as a seed. Apply it once that Shoot is ready, and the two Secrets below exist.
# Gardener takes the seed's type, region and networks from the Shoot.
apiVersion: seedmanagement.gardener.cloud/v1alpha1
kind: ManagedSeed
metadata:
  name: seed-a
  namespace: garden
spec:
  shoot:
    name: seed-a
  gardenlet:
    config:
      apiVersion: gardenlet.config.gardener.cloud/v1alpha1
      kind: GardenletConfiguration
      seedConfig:
        spec:
          backup:
            # Without a provider, Gardener would ask "metal" for the buckets, and it has none.
            provider: S3
            region: example-region
            credentialsRef: {apiVersion: v1, kind: Secret, namespace: garden, name: backup}
          dns:
            provider:
              type: powerdns
              credentialsRef: {apiVersion: v1, kind: Secret, namespace: garden, name: dns}
            internal:
              type: powerdns
              domain: internal.example.com
              credentialsRef: {apiVersion: v1, kind: Secret, namespace: garden, name: dns}
            defaults:
              - type: powerdns
                domain: shoots.example.com
                credentialsRef: {apiVersion: v1, kind: Secret, namespace: garden, name: dns}
          settings:
            loadBalancerServices:
              # Keeps the addresses of the API servers' clients.
              externalTrafficPolicy: Local
