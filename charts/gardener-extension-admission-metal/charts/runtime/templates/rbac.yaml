apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ include "name" . }}
  {{- include "metadata" . | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ include "name" . }}
  {{- include "metadata" . | nindent 2 }}
rules:
# For the webhooks' certificates, whose names end in a hash.
- apiGroups: [""]
  resources: [secrets]
  verbs: [get, list, watch, create, patch, update, delete]
# For the leader election, with its events.
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [create]
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: [admission-metal-leader-election]
  verbs: [get, update]
- apiGroups: ["", events.k8s.io]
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
