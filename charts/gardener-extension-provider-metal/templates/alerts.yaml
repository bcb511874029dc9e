{{- if and (include "unlessOff" (.Values.metrics).enableScraping) (include "unlessOff" (.Values.metrics).enableAlerts) }}
# Of a seed's Prometheus instances, "seed" scrapes extensions, and only "aggregate" has an Alertmanager.
apiVersion: monitoring.coreos.com/v1alpha1
kind: ScrapeConfig
metadata:
  name: aggregate-{{ include "name" . }}
  {{- include "metadata" . | nindent 2 }}
    prometheus: aggregate
spec:
  honorLabels: true
  honorTimestamps: false
  metricsPath: /federate
  params:
    # An idle provider has only "up", and Gardener takes a scrape without any sample for a fault.
    match[]: ['{__name__=~"provider_metal_.+"}', 'up{job="provider-metal"}']
  staticConfigs:
  - targets: ["prometheus-seed.garden.svc:80"]
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: aggregate-{{ include "name" . }}
  {{- include "metadata" . | nindent 2 }}
    prometheus: aggregate
spec:
  {{- .Files.Get "files/alerts.yaml" | nindent 2 }}
{{- end }}
