{{- with .Values.kubeconfig }}
apiVersion: v1
kind: Secret
metadata:
  name: {{ include "name" $ }}-kubeconfig
  {{- include "metadata" $ | nindent 2 }}
data:
  kubeconfig: {{ b64enc . | quote }}
{{- end }}
