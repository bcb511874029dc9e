{{- $types := (.Values.gardener).clusterTypes | default dict }}
{{- /* A self-hosted shoot has no Plutono, and may lack the namespace, unless it is also a seed. */}}
{{- $hasPlutono := or $types.seedCluster (not $types.selfHostedShootCluster) }}
{{- if and $hasPlutono (include "unlessOff" (.Values.metrics).enableScraping) (include "unlessOff" (.Values.metrics).enableDashboard) }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "name" . }}-dashboard
  # Plutono looks only in its own namespace.
  namespace: garden
  labels:
    {{- include "labels" . | nindent 4 }}
    dashboard.monitoring.gardener.cloud/seed: "true"
    # A seed that is also the garden's runtime cluster has only the garden's Plutono.
    dashboard.monitoring.gardener.cloud/garden: {{ $types.gardenRuntimeCluster | default false | quote }}
data:
  provider-metal.json: |
    {{- .Files.Get "files/dashboard.json" | nindent 4 }}
{{- end }}
