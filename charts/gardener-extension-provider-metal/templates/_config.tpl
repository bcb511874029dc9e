{{/* The keys that metal-stack's own extension once had. values.schema.json admits them, and refuses all other unknown keys. */}}
{{- define "retiredConfig" }}
config.accountingExporter config.additionalPodLabels config.audit.enabled config.auditPolicy config.auditToSplunk config.auth
config.clusterAudit config.egressDestinations config.etcd.backup.isEvictionAllowed config.imagePullSecret.dockerConfigJSON
config.ingressController config.seedApiServers config.splunkAudit config.storage.duros.seedConfig
{{- end }}

{{/*
Takes a value, its path and the retired keys. Removes, in place, what is empty or retired, either of which would stop
the provider, and gives the paths of the retired keys that had a value. An empty label in a podSelector has a meaning, and stays.
*/}}
{{- define "prune" }}
{{- $value := index . 0 }}{{ $path := index . 1 }}{{ $retired := index . 2 }}
{{- if kindIs "slice" $value }}
  {{- range $value }}{{ include "prune" (list . $path $retired) }}{{ end }}
{{- else if and (kindIs "map" $value) (ne $path "config.networkPolicies.ingressController.podSelector") }}
  {{- range $key, $child := $value }}
    {{- $childPath := printf "%s.%s" $path $key }}
    {{- if or (kindIs "invalid" $child) (eq (toString $child) "") }}
      {{- $_ := unset $value $key }}
    {{- else if has $childPath $retired }}
      {{- $_ := unset $value $key }}{{ printf "%s " $childPath }}
    {{- else }}
      {{- include "prune" (list $child $childPath $retired) }}
    {{- end }}
  {{- end }}
{{- end }}
{{- end }}

{{/* Takes the root and a copy of the value config, and prunes the copy. */}}
{{- define "pruneConfig" }}
{{- include "prune" (list (index . 1) "config" (regexFindAll "\\S+" (include "retiredConfig" (index . 0)) -1)) | trim }}
{{- end }}

{{- define "ignoredConfig" }}{{ include "pruneConfig" (list . (.Values.config | default dict | deepCopy)) }}{{ end }}

{{/* The ControllerConfiguration. */}}
{{- define "config" }}
{{- $config := .Values.config | default dict | deepCopy }}
{{- $_ := include "pruneConfig" (list . $config) }}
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
