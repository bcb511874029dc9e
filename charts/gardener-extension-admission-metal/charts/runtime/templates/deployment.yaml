{{- $virtual := include "unlessOff" ((.Values.gardener).virtualCluster).enabled }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "name" . }}
  {{- include "metadata" . | nindent 2 }}
    high-availability-config.resources.gardener.cloud/type: server
spec:
  replicas: {{ ternary 1 .Values.replicaCount (kindIs "invalid" .Values.replicaCount) }}
  revisionHistoryLimit: 2
  selector:
    matchLabels:
      {{- include "labels" . | nindent 6 }}
  template:
    metadata:
      annotations:
        {{- with .Values.kubeconfig }}
        checksum/kubeconfig: {{ sha256sum . | quote }}
        {{- end }}
        {{- if include "unlessOff" (.Values.metrics).enableScraping }}
        prometheus.io/scrape: "true"
        prometheus.io/name: admission-metal
        prometheus.io/scheme: http
        prometheus.io/port: {{ include "metricsPort" . | quote }}
        {{- end }}
      labels:
        {{- include "labels" . | nindent 8 }}
        networking.gardener.cloud/to-dns: allowed
        networking.gardener.cloud/to-runtime-apiserver: allowed
        networking.resources.gardener.cloud/to-virtual-garden-kube-apiserver-tcp-443: allowed
    spec:
      serviceAccountName: {{ include "name" . }}
      {{- with ((.Values.gardener).runtimeCluster).priorityClassName }}
      priorityClassName: {{ toJson . }}
      {{- end }}
      {{- with .Values.imagePullSecrets }}
      imagePullSecrets: {{ toJson . }}
      {{- end }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile:
          type: RuntimeDefault
        {{- $lowest := include "lowestPort" . | int }}
        {{- if lt $lowest 1024 }}
        # Lets a user other than root listen there. Kubernetes counts this setting as safe.
        sysctls:
        - name: net.ipv4.ip_unprivileged_port_start
          value: {{ quote $lowest }}
        {{- end }}
      containers:
      - name: {{ include "name" . }}
        image: {{ include "image" . | quote }}
        imagePullPolicy: {{ (.Values.image).pullPolicy | default "IfNotPresent" }}
        args:
        - admission
        {{- if $virtual }}
        # A virtual garden has no Service for the pod.
        - --webhook-config-mode=url
        - --webhook-config-url={{ include "name" . }}.{{ .Release.Namespace }}
        {{- end }}
        {{- with ((.Values.gardener).virtualCluster).namespace }}
        - {{ include "literal" (print "--webhook-config-owner-namespace=" .) }}
        {{- end }}
        {{- if .Values.kubeconfig }}
        - --kubeconfig=/etc/{{ include "name" . }}/kubeconfig
        {{- end }}
        {{- if not (include "unlessOff" .Values.requireTenantAnnotation) }}
        - --require-tenant-annotation=false
        {{- end }}
        {{- with .Values.disableWebhooks }}
        - {{ include "literal" (print "--disable-webhooks=" (join "," .)) }}
        {{- end }}
        - --webhook-config-server-port={{ include "webhookPort" . }}
        - --webhook-config-service-port=443
        - --webhook-config-cert-dir=/tmp/certificates
        - --metrics-bind-address=:{{ include "metricsPort" . }}
        - --health-bind-address=:{{ include "healthPort" . }}
        - --log-level={{ .Values.logLevel | default "info" }}
        - --log-format={{ .Values.logFormat | default "json" }}
        env:
        - name: LEADER_ELECTION_NAMESPACE
          value: {{ .Release.Namespace | quote }}
        - name: WEBHOOK_CONFIG_NAMESPACE
          value: {{ .Release.Namespace | quote }}
        {{- if $virtual }}
        - name: SOURCE_CLUSTER
          value: enabled
        {{- end }}
        {{- range $key, $value := .Values.defaulter }}
        {{- if not (kindIs "invalid" $value) }}
        - name: {{ print "DEFAULTER_" (upper $key) | quote }}
          value: {{ include "literal" (join "," $value) }}
        {{- end }}
        {{- end }}
        ports:
        - name: webhook-server
          containerPort: {{ include "webhookPort" . }}
        - name: metrics
          containerPort: {{ include "metricsPort" . }}
        - name: health
          containerPort: {{ include "healthPort" . }}
        livenessProbe:
          httpGet: {path: /healthz, port: health}
          initialDelaySeconds: 10
        readinessProbe:
          httpGet: {path: /readyz, port: health}
          periodSeconds: 5
        resources: {{ include "resources" . }}
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities:
            drop: [ALL]
        volumeMounts:
        - name: tmp
          mountPath: /tmp
        {{- if .Values.kubeconfig }}
        - name: kubeconfig
          mountPath: /etc/{{ include "name" . }}
          readOnly: true
        {{- end }}
      volumes:
      - name: tmp
        emptyDir:
          medium: Memory
          sizeLimit: 8Mi
      {{- if .Values.kubeconfig }}
      - name: kubeconfig
        secret:
          secretName: {{ include "name" . }}-kubeconfig
      {{- end }}
