{{- define "name" -}}
gardener-extension-provider-metal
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

{{/* Takes the root, a port's value and name, and its place in usablePorts. */}}
{{- define "port" -}}
{{- $root := index . 0 }}
{{- $_ := set $root.Values "usablePorts" ($root.Values.usablePorts | default (list 8080 443 8081)) }}
{{- $port := tpl (index . 1 | default (index $root.Values.usablePorts (index . 3)) | toString) $root | int }}
{{- if or (lt $port 1) (gt $port 65535) }}{{ fail (printf "%s must give a port from 1 to 65535" (index . 2)) }}{{ end }}
{{- $port }}
{{- end }}

{{- define "metricsPort" }}{{ include "port" (list . .Values.metricsPort "metricsPort" 0) }}{{ end }}
{{- define "webhookPort" }}{{ include "port" (list . (.Values.webhookConfig).serverPort "webhookConfig.serverPort" 1) }}{{ end }}
{{- define "healthPort" }}{{ include "port" (list . .Values.healthPort "healthPort" 2) }}{{ end }}
{{- define "servicePort" }}{{ (.Values.webhookConfig).servicePort | default 443 | int }}{{ end }}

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
{{- $resources | default (dict "requests" (dict "cpu" "125m" "memory" "224Mi")) | toJson }}
{{- end }}

{{- define "lowestPort" }}
{{- $ports := list (include "metricsPort" .) (include "webhookPort" .) (include "healthPort" .) }}
{{- if ne (len (uniq $ports)) 3 }}{{ fail "metricsPort, webhookConfig.serverPort and healthPort must differ" }}{{ end }}
{{- min (index $ports 0) (index $ports 1) (index $ports 2) }}
{{- end }}
