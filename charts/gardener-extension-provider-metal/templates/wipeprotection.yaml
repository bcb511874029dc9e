{{- if include "unlessOff" ((include "config" . | fromYaml).wipeProtection).enabled }}
# Every road to a wipe begins with the deletion of a Machine. The machine driver marks those that may go.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: metal-wipe-protection-machines
  labels:
    {{- include "labels" . | nindent 4 }}
spec:
  paramKind: {apiVersion: extensions.gardener.cloud/v1alpha1, kind: Worker}
  matchConstraints:
    namespaceSelector:
      matchLabels: {shoot.gardener.cloud/provider: metal}
    resourceRules:
    - {apiGroups: [machine.sapcloud.io], apiVersions: [v1alpha1], resources: [machines], operations: [DELETE]}
  variables:
  # Gardener deletes the Worker before the Machines, in a deletion and in a migration.
  - name: isDeletingOrMigrating
    expression: >-
      has(params.metadata.deletionTimestamp) || params.?status.?lastOperation.?type.orValue('') == 'Migrate'
      || has(namespaceObject.metadata.deletionTimestamp) || has(oldObject.metadata.deletionTimestamp)
  - name: becameNode
    expression: >-
      size(oldObject.?status.?conditions.orValue([])) > 0
      || oldObject.?status.?currentStatus.?phase.orValue('') in ['Running', 'Unknown']
  - name: state
    expression: >-
      oldObject.metadata.?annotations[?'metal.provider.extensions.gardener.cloud/protection']
      .orValue(variables.becameNode ? '' : 'Unprotected')
  validations:
  - expression: variables.state in ['Unprotected', 'Allowed'] || variables.isDeletingOrMigrating
    reason: Forbidden
    messageExpression: >-
      variables.state == 'Queued' ? 'the roll of its pool cannot spare this node yet' :
      'deleting a Machine wipes its disks, which '
      + (variables.state == '' ? 'the machine driver has not checked for volumes yet: reconcile the shoot' :
      'hold local volumes. If they may be lost, first run in the shoot: kubectl annotate node ' + oldObject.metadata.name
      + ' metal.provider.extensions.gardener.cloud/allow-wipe=true')
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: metal-wipe-protection-machines
  labels:
    {{- include "labels" . | nindent 4 }}
spec:
  policyName: metal-wipe-protection-machines
  validationActions: [Deny]
  paramRef:
    selector: {}
    parameterNotFoundAction: Allow
---
# A MachineSet annotates a failed Machine for preservation, and the machine controller removes that again if the Node has its own
# value. They would take turns for as long as the policy above keeps the Machine.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: metal-wipe-protection-preservation
  labels:
    {{- include "labels" . | nindent 4 }}
spec:
  failurePolicy: Ignore
  matchConstraints:
    namespaceSelector:
      matchLabels: {shoot.gardener.cloud/provider: metal}
    resourceRules:
    - {apiGroups: [machine.sapcloud.io], apiVersions: [v1alpha1], resources: [machines], operations: [UPDATE]}
  validations:
  - expression: >-
      object.metadata.?annotations[?'node.machine.sapcloud.io/preserve'].orValue('') != 'auto-preserved'
      || oldObject.metadata.?annotations[?'node.machine.sapcloud.io/preserve'].orValue('') == 'auto-preserved'
      || object.metadata.?annotations[?'node.machine.sapcloud.io/last-applied-node-preserve-value'].orValue('') == ''
      || object.metadata.?annotations[?'metal.provider.extensions.gardener.cloud/protection'].orValue('') in ['Unprotected', 'Allowed']
    reason: Forbidden
    message: the annotation on its Node decides whether this Machine is preserved
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: metal-wipe-protection-preservation
  labels:
    {{- include "labels" . | nindent 4 }}
spec:
  policyName: metal-wipe-protection-preservation
  validationActions: [Deny]
{{- end }}
