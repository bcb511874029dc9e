{{- $metricsPorts := printf `[{"protocol":"TCP","port":%s}]` (include "metricsPort" .) }}
{{- $webhookPorts := printf `[{"protocol":"TCP","port":%s}]` (include "webhookPort" .) }}
apiVersion: v1
kind: Service
metadata:
  name: {{ include "name" . }}
  {{- include "metadata" . | nindent 2 }}
  annotations:
    {{- if not (include "unlessOff" ((.Values.gardener).virtualCluster).enabled) }}
    networking.resources.gardener.cloud/from-world-to-ports: {{ quote $webhookPorts }}
    {{- end }}
    networking.resources.gardener.cloud/from-all-webhook-targets-allowed-ports: {{ quote $webhookPorts }}
    networking.resources.gardener.cloud/from-all-garden-scrape-targets-allowed-ports: {{ quote $metricsPorts }}
    networking.resources.gardener.cloud/from-all-seed-scrape-targets-allowed-ports: {{ quote $metricsPorts }}
spec:
  selector:
    {{- include "labels" . | nindent 4 }}
  ports:
  - port: 443
    targetPort: {{ include "webhookPort" . }}
  {{- if ((.Values.service).topologyAwareRouting).enabled }}
  trafficDistribution: {{ ternary "PreferSameZone" "PreferClose" (semverCompare ">= 1.34-0" .Capabilities.KubeVersion.Version) }}
  {{- end }}
