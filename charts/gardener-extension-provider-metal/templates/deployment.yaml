{{- $controllers := .Values.controllers | default dict }}
{{- $gardener := .Values.gardener | default dict }}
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
        checksum/config: {{ include "config" . | sha256sum | quote }}
        {{- with .Values.imageVectorOverwrite }}
        checksum/imagevector-overwrite: {{ sha256sum . | quote }}
        {{- end }}
        {{- if include "unlessOff" (.Values.metrics).enableScraping }}
        prometheus.io/scrape: "true"
        prometheus.io/name: provider-metal
        prometheus.io/port: {{ include "metricsPort" . | quote }}
        {{- end }}
      labels:
        {{- include "labels" . | nindent 8 }}
        networking.gardener.cloud/to-dns: allowed
        networking.gardener.cloud/to-runtime-apiserver: allowed
        # metal-api may be in either.
        networking.gardener.cloud/to-private-networks: allowed
        networking.gardener.cloud/to-public-networks: allowed
        networking.resources.gardener.cloud/to-all-shoots-kube-apiserver-tcp-443: allowed
        networking.resources.gardener.cloud/to-all-shoots-metal-audit-forwarder-tcp-8080: allowed
        # The seed may be the garden's runtime cluster.
        networking.resources.gardener.cloud/to-garden-virtual-garden-kube-apiserver-tcp-443: allowed
    spec:
      serviceAccountName: {{ include "name" . }}
      priorityClassName: gardener-system-900
      {{- if ((.Values.config).imagePullSecret).encodedDockerConfigJSON }}
      imagePullSecrets:
      - name: {{ include "name" . }}-registry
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
        - provider
        - {{ include "literal" (print "--image=" (include "image" .)) }}
        - --config-file=/etc/{{ include "name" . }}/config.yaml
        {{- range $name := list "audit" "bastion" "controlplane" "environments" "healthcheck" "infrastructure" "worker" }}
        {{- with (get $controllers $name | default dict).concurrentSyncs }}
        - --{{ $name }}-max-concurrent-reconciles={{ int . }}
        {{- end }}
        {{- end }}
        - --heartbeat-namespace={{ .Release.Namespace }}
        {{- with ($controllers.heartbeat).renewIntervalSeconds }}
        - --heartbeat-renew-interval-seconds={{ int . }}
        {{- end }}
        - --ignore-operation-annotation={{ $controllers.ignoreOperationAnnotation | default false }}
        {{- with .Values.disableControllers }}
        - {{ include "literal" (print "--disable-controllers=" (join "," .)) }}
        {{- end }}
        {{- with .Values.disableWebhooks }}
        - {{ include "literal" (print "--disable-webhooks=" (join "," .)) }}
        {{- end }}
        - --webhook-config-server-port={{ include "webhookPort" . }}
        - --webhook-config-service-port={{ include "servicePort" . }}
        - --webhook-config-cert-dir=/tmp/certificates
        - --metrics-bind-address=:{{ include "metricsPort" . }}
        - --health-bind-address=:{{ include "healthPort" . }}
        - --log-level={{ .Values.logLevel | default "info" }}
        - --log-format={{ .Values.logFormat | default "json" }}
        {{- with $gardener.version }}
        - {{ include "literal" (print "--gardener-version=" .) }}
        {{- end }}
        {{- if ($gardener.clusterTypes).selfHostedShootCluster }}
        - --self-hosted-shoot-cluster=true
        {{- end }}
        env:
        - name: LEADER_ELECTION_NAMESPACE
          value: {{ .Release.Namespace | quote }}
        - name: WEBHOOK_CONFIG_NAMESPACE
          value: {{ .Release.Namespace | quote }}
        {{- if .Values.imageVectorOverwrite }}
        - name: IMAGEVECTOR_OVERWRITE
          value: /etc/imagevector-overwrite/images_overwrite.yaml
        {{- end }}
        ports:
        - name: webhook-server
          containerPort: {{ include "webhookPort" . }}
        - name: metrics
          containerPort: {{ include "metricsPort" . }}
        - name: health
          containerPort: {{ include "healthPort" . }}
        # The health endpoint opens only once the CRDs are installed.
        startupProbe:
          httpGet: {path: /healthz, port: health}
          periodSeconds: 2
          failureThreshold: 90
        livenessProbe:
          httpGet: {path: /healthz, port: health}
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
        - name: config
          mountPath: /etc/{{ include "name" . }}
          readOnly: true
        - name: tmp
          mountPath: /tmp
        {{- if .Values.imageVectorOverwrite }}
        - name: imagevector-overwrite
          mountPath: /etc/imagevector-overwrite
          readOnly: true
        {{- end }}
      volumes:
      - name: config
        secret:
          secretName: {{ include "name" . }}-config
      - name: tmp
        emptyDir:
          medium: Memory
          sizeLimit: 8Mi
      {{- if .Values.imageVectorOverwrite }}
      - name: imagevector-overwrite
        configMap:
          name: {{ include "name" . }}-imagevector-overwrite
      {{- end }}
