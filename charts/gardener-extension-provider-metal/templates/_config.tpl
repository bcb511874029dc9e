{{/*
Takes a value, its known fields and its path. Removes, in place, what is empty or unknown, either of which would stop
the provider, and gives the paths of the unknown fields.
*/}}
{{- define "prune" }}
{{- $value := index . 0 }}{{ $known := index . 1 }}{{ $path := index . 2 }}
{{- if kindIs "slice" $value }}
  {{- range $value }}{{ include "prune" (list . $known $path) }}{{ end }}
{{- else if and (kindIs "map" $value) (kindIs "map" $known) }}
  {{- range $key, $child := $value }}
    {{- $field := ternary $key "*" (hasKey $known $key) }}
    {{- if or (kindIs "invalid" $child) (eq (toString $child) "") }}
      {{- $_ := unset $value $key }}
    {{- else if hasKey $known $field }}
      {{- include "prune" (list $child (get $known $field) (printf "%s.%s" $path $key)) }}
    {{- else }}
      {{- $_ := unset $value $key }}{{ printf "%s.%s " $path $key }}
    {{- end }}
  {{- end }}
{{- end }}
{{- end }}

{{- define "ignoredConfig" }}
{{- include "prune" (list (.Values.config | default dict | deepCopy) (.Files.Get "files/config-fields.yaml" | fromYaml) "config") | trim }}
{{- end }}

{{/* The ControllerConfiguration. */}}
{{- define "config" }}
{{- $config := .Values.config | default dict | deepCopy }}
{{- $_ := include "prune" (list $config (.Files.Get "files/config-fields.yaml" | fromYaml) "config") }}
{{- $policies := $config.networkPolicies | default dict }}
{{- $_ = unset $config "networkPolicies" }}
{{- if $policies.enabled }}
  {{- $namespace := ($policies.ingressController).namespace | default "ingress-nginx" }}
  {{- $selector := ($policies.ingressController).podSelector | default dict }}
  {{- $usual := dict "app.kubernetes.io/name" "ingress-nginx" }}
  {{- if eq $namespace "ingress-nginx" }}
    {{- range $key, $label := $usual }}{{ if not (hasKey $selector $key) }}{{ $_ = set $selector $key $label }}{{ end }}{{ end }}
  {{- end }}
  {{- range $key, $label := $selector }}{{ if kindIs "invalid" $label }}{{ $_ = unset $selector $key }}{{ end }}{{ end }}
  {{- $selector = $selector | default $usual }}
  {{- $_ = set $config "networkPolicies" (dict "ingressController" (dict "namespace" $namespace "podSelector" $selector)) }}
{{- end }}
{{- $_ = set $config "apiVersion" "metal.provider.extensions.config.gardener.cloud/v1alpha1" }}
{{- $_ = set $config "kind" "ControllerConfiguration" }}
{{- toYaml $config }}
{{- end }}
