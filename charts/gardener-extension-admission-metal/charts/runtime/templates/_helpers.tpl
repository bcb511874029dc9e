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
{{- else if contains ":" (base $repository) }}{{ fail "image.repository must not end in a tag; put that into image.tag" }}
{{- else }}{{ $repository }}{{ ternary "@" ":" (hasPrefix "sha256:" $tag) }}{{ $tag }}{{ end }}
{{- end }}

{{- define "metricsPort" }}{{ .Values.metricsPort | default 8080 | int }}{{ end }}
{{- define "webhookPort" }}{{ (.Values.webhookConfig).serverPort | default 10250 | int }}{{ end }}
{{- define "healthPort" }}{{ .Values.healthPort | default 8081 | int }}{{ end }}

{{/* Gives text for a switch that is on or unset, and nothing for one that is off. */}}
{{- define "unlessOff" }}{{ if ne (toString .) "false" }}on{{ end }}{{ end }}

{{/* Keeps Kubernetes from reading $(NAME) in an argument or a variable. */}}
{{- define "literal" }}{{ . | replace "$" "$$" | quote }}{{ end }}

{{/* Drops empty quantities, which Kubernetes would read as zero. */}}
{{- define "resources" }}
{{- $resources := dict }}
{{- range $kind, $quantities := pick (.Values.resources | default dict) "requests" "limits" }}
  {{- range $name, $quantity := $quantities }}
    {{- if $quantity }}{{ $_ := merge $resources (dict $kind (dict $name $quantity)) }}{{ end }}
  {{- end }}
{{- end }}
{{- $resources | default (dict "requests" (dict "cpu" "20m" "memory" "64Mi")) | toJson }}
{{- end }}

{{- define "lowestPort" }}
{{- $ports := list (include "metricsPort" .) (include "webhookPort" .) (include "healthPort" .) }}
{{- if ne (len (uniq $ports)) 3 }}{{ fail "metricsPort, webhookConfig.serverPort and healthPort must differ" }}{{ end }}
{{- min (index $ports 0) (index $ports 1) (index $ports 2) }}
{{- end }}
