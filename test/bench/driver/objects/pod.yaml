# A running pod with two containers. The benchmark adds its name, its node and the source of its first volume.
metadata:
  annotations:
    cni.projectcalico.org/containerID: 9d0b7e4c35a8d1f0e29b6c7d4a3e5f8091b2c3d4e5f60718293a4b5c6d6f1c2a
    cni.projectcalico.org/podIP: 10.244.0.17/32
    cni.projectcalico.org/podIPs: 10.244.0.17/32
  labels:
    app.kubernetes.io/instance: orders
    app.kubernetes.io/managed-by: Helm
    app.kubernetes.io/name: database
    apps.kubernetes.io/pod-index: "0"
    controller-revision-hash: database-7c9f6d5b84
  ownerReferences: [{apiVersion: apps/v1, kind: StatefulSet, name: database, uid: 5e0a7c1d-3333-4444-8555-666677778888, controller: true}]
spec:
  containers:
    - name: database
      image: &database registry.example.com/platform/releases/database:v17.6.0
      args: [--config=/etc/database/config.yaml]
      env:
        - {name: DATA_DIR, value: /var/lib/database}
        - {name: KUBERNETES_SERVICE_HOST, value: api.web.dev.internal.example.com}
        - {name: POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
        - {name: PASSWORD, valueFrom: {secretKeyRef: {name: database, key: password}}}
      ports: [{name: database, containerPort: 5432}]
      livenessProbe: {tcpSocket: {port: database}}
      readinessProbe: {exec: {command: [/bin/is-ready]}}
      resources: &resources {requests: {cpu: 100m, memory: 256Mi}, limits: {memory: 1Gi}}
      securityContext: &restricted {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
      volumeMounts: [{name: data, mountPath: /var/lib/database}, {name: config, mountPath: /etc/database}]
    - name: exporter
      image: &exporter registry.example.com/platform/releases/exporter:v0.17.1
      ports: [{name: metrics, containerPort: 9187}]
      resources: *resources
      securityContext: *restricted
  securityContext: {runAsNonRoot: true, fsGroup: 1001}
  volumes: [{name: data}, {name: config, configMap: {name: database}}]
status:
  conditions:
    - {type: PodReadyToStartContainers, status: "True", lastTransitionTime: &time "2026-09-01T08:00:00Z"}
    - {type: Initialized, status: "True", lastTransitionTime: *time}
    - {type: Ready, status: "True", lastTransitionTime: *time}
    - {type: ContainersReady, status: "True", lastTransitionTime: *time}
    - {type: PodScheduled, status: "True", lastTransitionTime: *time}
  containerStatuses:
    - name: database
      containerID: containerd://e29b6c7d4a3e5f8091b2c3d4e5f60718293a4b5c6d6f1c2a9d0b7e4c35a8d1f0
      image: *database
      imageID: registry.example.com/platform/releases/database@sha256:4a3e5f8091b2c3d4e5f60718293a4b5c6d6f1c2a9d0b7e4c35a8d1f0e29b6c7d
      ready: true
      resources: *resources
      started: true
      state: {running: {startedAt: *time}}
    - name: exporter
      containerID: containerd://91b2c3d4e5f60718293a4b5c6d6f1c2a9d0b7e4c35a8d1f0e29b6c7d4a3e5f80
      image: *exporter
      imageID: registry.example.com/platform/releases/exporter@sha256:e5f60718293a4b5c6d6f1c2a9d0b7e4c35a8d1f0e29b6c7d4a3e5f8091b2c3d4
      ready: true
      resources: *resources
      started: true
      state: {running: {startedAt: *time}}
  hostIP: 10.0.16.2
  phase: Running
  podIP: 10.244.0.17
  qosClass: Burstable
  startTime: *time
