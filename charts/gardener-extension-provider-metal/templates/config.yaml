# A Secret, as it holds the storage's admin keys and the registry's credentials.
apiVersion: v1
kind: Secret
metadata:
  name: {{ include "name" . }}-config
  {{- include "metadata" . | nindent 2 }}
  {{- with include "ignoredConfig" . }}
  annotations:
    metal.provider.extensions.gardener.cloud/ignored-values: {{ quote . }}
  {{- end }}
data:
  config.yaml: {{ include "config" . | b64enc }}
{{- with ((.Values.config).imagePullSecret).encodedDockerConfigJSON }}
---
apiVersion: v1
kind: Secret
metadata:
  name: {{ include "name" $ }}-registry
  {{- include "metadata" $ | nindent 2 }}
type: kubernetes.io/dockerconfigjson
data:
  .dockerconfigjson: {{ nospace . | quote }}
{{- end }}
{{- with .Values.imageVectorOverwrite }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "name" $ }}-imagevector-overwrite
  {{- include "metadata" $ | nindent 2 }}
data:
  images_overwrite.yaml: {{ toJson . }}
{{- end }}
