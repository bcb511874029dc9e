# The firewall's access to the seed. The seed issues a new token.
apiVersion: v1
kind: ServiceAccount
metadata:
  labels: {token-invalidator.resources.gardener.cloud/skip: 'true'}
  name: firewall-controller-seed-access-shoot-firewall
  namespace: shoot--dev--old
---
apiVersion: v1
kind: Secret
metadata:
  annotations: {kubernetes.io/service-account.name: firewall-controller-seed-access-shoot-firewall}
  name: firewall-controller-seed-access-shoot-firewall
  namespace: shoot--dev--old
type: kubernetes.io/service-account-token
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: firewall-controller-seed-access-shoot-firewall, namespace: shoot--dev--old}
rules:
  - {apiGroups: [firewall.metal-stack.io], resources: [firewalls], verbs: [get, list, watch]}
  - {apiGroups: [firewall.metal-stack.io], resources: [firewalls/status], verbs: [get, list, watch]}
  - apiGroups: ['']
    resourceNames: ['{{ .GenericKubeconfig }}', shoot-access-firewall-controller-manager]
    resources: [secrets]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: firewall-controller-seed-access-shoot-firewall, namespace: shoot--dev--old}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: firewall-controller-seed-access-shoot-firewall}
subjects: [{kind: ServiceAccount, name: firewall-controller-seed-access-shoot-firewall, namespace: shoot--dev--old}]
