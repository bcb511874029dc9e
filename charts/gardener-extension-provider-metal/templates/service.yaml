{{- $webhookPorts := printf `[{"protocol":"TCP","port":%s}]` (include "webhookPort" .) }}
apiVersion: v1
kind: Service
metadata:
  name: {{ include "name" . }}
  {{- include "metadata" . | nindent 2 }}
  annotations:
    # The seed's API server calls from outside the seed, and the shoots' from their namespaces.
    networking.resources.gardener.cloud/from-world-to-ports: {{ quote $webhookPorts }}
    networking.resources.gardener.cloud/from-all-webhook-targets-allowed-ports: {{ quote $webhookPorts }}
    networking.resources.gardener.cloud/from-all-seed-scrape-targets-allowed-ports: '[{"protocol":"TCP","port":{{ include "metricsPort" . }}}]'
    networking.resources.gardener.cloud/namespace-selectors: '[{"matchLabels":{"kubernetes.io/metadata.name":"garden"}},{"matchLabels":{"gardener.cloud/role":"shoot"}}]'
    networking.resources.gardener.cloud/pod-label-selector-namespace-alias: extensions
spec:
  selector:
    {{- include "labels" . | nindent 4 }}
  ports:
  - port: {{ include "servicePort" . }}
    targetPort: {{ include "webhookPort" . }}
