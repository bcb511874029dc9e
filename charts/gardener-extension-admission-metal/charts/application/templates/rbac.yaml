{{- $name := "gardener-extension-admission-metal" }}
{{- $labels := dict "app.kubernetes.io/name" $name "app.kubernetes.io/instance" .Release.Name }}
{{- $virtual := ne (toString ((.Values.gardener).virtualCluster).enabled) "false" }}
{{- $account := ternary ((.Values.gardener).virtualCluster).serviceAccount nil $virtual | default dict }}
{{- if and $virtual (not $account.name) }}
# In any other garden, the runtime chart creates it.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $name }}
  namespace: {{ $account.namespace | default .Release.Namespace | toJson }}
  labels: {{ toJson $labels }}
---
{{- end }}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}
  labels: {{ toJson $labels }}
rules:
- apiGroups: [core.gardener.cloud]
  resources: [cloudprofiles, namespacedcloudprofiles]
  verbs: [get, list, watch]
# To see which shoots an edit of a profile would break or roll.
- apiGroups: [core.gardener.cloud]
  resources: [shoots]
  verbs: [list]
# To find a Shoot's limits, and the Shoots of a secret whose limits change.
- apiGroups: [core.gardener.cloud]
  resources: [secretbindings]
  verbs: [get, list]
- apiGroups: [security.gardener.cloud]
  resources: [credentialsbindings]
  verbs: [get, list]
# The secret that a binding names, and the namespace that owns the webhook configurations.
- apiGroups: [""]
  resources: [secrets, namespaces]
  verbs: [get]
- apiGroups: [core.gardener.cloud]
  resources: [internalsecrets]
  verbs: [get]
# Kubernetes cannot limit a creation to names.
- apiGroups: [admissionregistration.k8s.io]
  resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
  verbs: [create]
- apiGroups: [admissionregistration.k8s.io]
  resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
  resourceNames: [{{ $name }}]
  verbs: [get, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $name }}
  labels: {{ toJson $labels }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $name }}}
subjects:
- kind: ServiceAccount
  name: {{ $account.name | default $name | toJson }}
  namespace: {{ $account.namespace | default .Release.Namespace | toJson }}
