{{- with ((include "config" . | fromYaml).networkPolicies).ingressController }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ include "name" $ }}-to-ingress-controller
  {{- include "metadata" $ | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "labels" $ | nindent 6 }}
  policyTypes: [Egress]
  egress:
  - to:
    - namespaceSelector:
        matchLabels:
          kubernetes.io/metadata.name: {{ toJson .namespace }}
      podSelector:
        matchLabels: {{ toJson .podSelector }}
{{- end }}
