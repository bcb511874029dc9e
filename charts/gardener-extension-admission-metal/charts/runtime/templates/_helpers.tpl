{{- define "name" -}}
gardener-extension-admission-metal
{{- end }}

{{/* The Deployment's selector, which cannot change. */}}
{{- define "labels" -}}
app.kubernetes.io/name: {{ include "name" . }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "metadata" -}}
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "labels" . | nindent 2 }}
{{- end }}

{{- define "image" -}}
{{- $tag := (.Values.image).tag | default (.Chart.AppVersion | replace "+" "_") }}
{{- $repository := required "image.repository is required" (.Values.image).repository }}
{{- if contains "@" $repository }}{{ $repository }}
{{- else }}{{ $repository }}{{ ternary "@" ":" (hasPrefix "sha256:" $tag) }}{{ $tag }}{{ end }}
{{- end }}

{{- define "metricsPort" }}{{ .Values.metricsPort | default 8080 | int }}{{ end }}
{{- define "webhookPort" }}{{ (.Values.webhookConfig).serverPort | default 10250 | int }}{{ end }}
{{- define "healthPort" }}{{ .Values.healthPort | default 8081 | int }}{{ end }}

{{/* Gives text for a switch that is on or unset, and nothing for one that is off. */}}
{{- define "unlessOff" }}{{ if ne (toString .) "false" }}on{{ end }}{{ end }}

{{/* Keeps Kubernetes from reading $(NAME) in an argument or a variable. */}}
{{- define "literal" }}{{ . | replace "$" "$$" | quote }}{{ end }}
