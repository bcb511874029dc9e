# The provider grants no roles itself: gardener-resource-manager applies them from its ManagedResources.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ include "name" . }}
  {{- include "metadata" . | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ include "name" . }}
  labels:
    {{- include "labels" . | nindent 4 }}
rules:
- apiGroups: [extensions.gardener.cloud]
  resources: [clusters]
  verbs: [get, list, watch]
- apiGroups: [extensions.gardener.cloud]
  resources: [dnsrecords]
  verbs: [get, list, watch, create, patch, delete]
- apiGroups: [extensions.gardener.cloud]
  resources: [bastions, controlplanes, extensions, infrastructures, workers]
  verbs: [get, list, watch, patch, update]
- apiGroups: [extensions.gardener.cloud]
  resources: [bastions/status, controlplanes/status, extensions/status, infrastructures/status, workers/status]
  verbs: [patch, update]
- apiGroups: [resources.gardener.cloud]
  resources: [managedresources]
  verbs: [get, list, watch, create, patch, update, delete]
- apiGroups: [""]
  resources: [secrets]
  verbs: [get, list, create, patch, update, delete, deletecollection]
- apiGroups: [""]
  resources: [secrets]
  resourceNames: [gardener-internal]
  verbs: [watch]
# The seed's API server address, and the CAs that Shoots refer to under names of their own.
- apiGroups: [""]
  resources: [configmaps]
  verbs: [get]
- apiGroups: [""]
  resources: [configmaps]
  resourceNames: [seed-api-server]
  verbs: [list, watch]
- apiGroups: [""]
  resources: [namespaces]
  verbs: [get, list, watch]
# Gardener's Worker actuator restarts a machine-controller-manager that is stuck.
- apiGroups: [""]
  resources: [pods]
  verbs: [list, delete]
- apiGroups: [apps]
  resources: [deployments]
  verbs: [get, list, watch]
- apiGroups: [apps]
  resources: [deployments]
  resourceNames: [duros-controller]
  verbs: [delete]
- apiGroups: [apps]
  resources: [deployments/scale]
  verbs: [patch]
- apiGroups: [machine.sapcloud.io]
  resources: [machineclasses, machinedeployments]
  verbs: [get, list, watch, create, patch, delete, deletecollection]
- apiGroups: [machine.sapcloud.io]
  resources: [machinesets]
  verbs: [get, list, watch, create, patch]
- apiGroups: [machine.sapcloud.io]
  resources: [machines]
  verbs: [get, list, watch, create, patch]
# A restored Machine is given a phase, so that it does not pass for a new one.
- apiGroups: [machine.sapcloud.io]
  resources: [machines/status]
  verbs: [patch]
- apiGroups: [firewall.metal-stack.io]
  resources: [firewalldeployments]
  verbs: [get, list, watch, create, patch, delete]
- apiGroups: [firewall.metal-stack.io]
  resources: [firewallsets]
  verbs: [get, list, watch, patch, delete, deletecollection]
- apiGroups: [firewall.metal-stack.io]
  resources: [firewalls]
  verbs: [get, list, watch, create, patch, delete, deletecollection]
# The provider asks whether the seed still accepts the token for new firewalls.
- apiGroups: [authentication.k8s.io]
  resources: [tokenreviews]
  verbs: [create]
- apiGroups: [storage.metal-stack.io]
  resources: [duros]
  verbs: [get, list, watch]
- apiGroups: [events.k8s.io]
  resources: [events]
  verbs: [create, patch]
# Kubernetes cannot limit a creation to names.
- apiGroups: [apiextensions.k8s.io]
  resources: [customresourcedefinitions]
  verbs: [create]
- apiGroups: [apiextensions.k8s.io]
  resources: [customresourcedefinitions]
  resourceNames:
  - duros.storage.metal-stack.io
  - firewalldeployments.firewall.metal-stack.io
  - firewallmonitors.firewall.metal-stack.io
  - firewalls.firewall.metal-stack.io
  - firewallsets.firewall.metal-stack.io
  verbs: [get, patch]
- apiGroups: [admissionregistration.k8s.io]
  resources: [mutatingwebhookconfigurations]
  verbs: [get, list, watch, create]
- apiGroups: [admissionregistration.k8s.io]
  resources: [mutatingwebhookconfigurations]
  resourceNames: [{{ include "name" . }}]
  verbs: [patch]
# Each shoot's firewall-controller-manager has a pair of these, which no namespace takes with it.
- apiGroups: [admissionregistration.k8s.io]
  resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
  verbs: [delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ include "name" . }}
  labels:
    {{- include "labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ include "name" . }}}
subjects:
- {kind: ServiceAccount, name: {{ include "name" . }}, namespace: {{ .Release.Namespace | quote }}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ include "name" . }}
  {{- include "metadata" . | nindent 2 }}
rules:
# For the leader election, with its events, and the heartbeat.
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [get, create, patch, update]
- apiGroups: [""]
  resources: [events]
  verbs: [create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ include "name" . }}
  {{- include "metadata" . | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ include "name" . }}}
subjects:
- {kind: ServiceAccount, name: {{ include "name" . }}, namespace: {{ .Release.Namespace | quote }}}
