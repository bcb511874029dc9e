{{- if include "unlessOff" (.Values.vpa).enabled }}
apiVersion: autoscaling.k8s.io/v1
kind: VerticalPodAutoscaler
metadata:
  name: {{ include "name" . }}-vpa
  {{- include "metadata" . | nindent 2 }}
spec:
  targetRef:
    apiVersion: apps/v1
    kind: Deployment
    name: {{ include "name" . }}
  updatePolicy:
    updateMode: {{ ((.Values.vpa).updatePolicy).updateMode | default "Recreate" | quote }}
  resourcePolicy:
    containerPolicies:
    - containerName: {{ include "name" . }}
      controlledValues: RequestsOnly
{{- end }}
