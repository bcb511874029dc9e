# A cluster that sends its audit events to Splunk, and has two environments for a team.
# A garden wants what the Shoot refers to first.
apiVersion: v1
kind: ConfigMap
metadata:
  name: audit-policy
  namespace: garden-dev
data:
  policy: |
    apiVersion: audit.k8s.io/v1
    kind: Policy
    rules:
      - level: None
        resources:
          - {group: coordination.k8s.io, resources: [leases]}
          - {group: "", resources: [events, nodes/status]}
      - level: Metadata
        verbs: [create, update, patch, delete, deletecollection]
---
apiVersion: v1
kind: Secret
metadata:
  name: splunk-token
  namespace: garden-dev
stringData:
  token: replace-with-the-collectors-token
---
apiVersion: core.gardener.cloud/v1beta1
kind: Shoot
metadata:
  name: teams
  namespace: garden-dev
  annotations:
    cluster.metal-stack.io/tenant: example
spec:
  cloudProfile:
    name: metal
  credentialsBindingName: metal
  region: example-region
  kubernetes:
    version: 1.34.3
    kubelet:
      maxPods: 250 # Gives each node a /23.
    kubeAPIServer:
      auditConfig:
        auditPolicy:
          configMapRef:
            name: audit-policy
  networking:
    type: calico
    pods: 10.240.0.0/13
    services: 10.248.0.0/18
  provider:
    type: metal
    infrastructureConfig:
      apiVersion: metal.provider.extensions.gardener.cloud/v1alpha1
      kind: InfrastructureConfig
      partitionID: partition-a
      projectID: 00000000-0000-4000-8000-000000000001
      firewall:
        size: n1-medium-x86
        image: firewall-ubuntu-3.0.20260901
        networks:
          - internet
    controlPlaneConfig:
      apiVersion: metal.provider.extensions.gardener.cloud/v1alpha1
      kind: ControlPlaneConfig
      networkAccessType: baseline
    workers:
      - name: default
        minimum: 1
        maximum: 3
        machine:
          type: c1-medium-x86
          image:
            name: debian
            version: 12.0.20260901
  resources:
    - name: splunk
      resourceRef: {apiVersion: v1, kind: Secret, name: splunk-token}
  extensions:
    - type: metal-audit
      providerConfig:
        apiVersion: metal.provider.extensions.gardener.cloud/v1alpha1
        kind: AuditConfig
        webhookMode: batch
        outputs:
          - type: splunk
            url: https://splunk.example.com:8088
            index: kubernetes
            tokenResourceName: splunk
    - type: metal-environments
      providerConfig:
        apiVersion: metal.provider.extensions.gardener.cloud/v1alpha1
        kind: EnvironmentsConfig
        defaultLimits:
          defaultRequest: {cpu: 100m, memory: 128Mi}
          default: {memory: 512Mi}
        defaultQuota: {pods: 50, requests.cpu: 8, requests.memory: 32Gi}
        environments:
          # The namespace shop-prod. Outside the cluster, its pods reach the database and nothing else.
          - app: shop
            name: prod
            adminGroups: [shop-operators]
            readerGroups: [shop-developers]
            pipelineServiceAccounts:
              - name: deployer
            limits:
              defaultRequest: {cpu: 250m, memory: 256Mi}
              default: {memory: 1Gi}
              max: {memory: 8Gi}
            quota: {pods: 200, requests.cpu: 32, requests.memory: 128Gi, services.loadbalancers: 1}
            egress:
              - cidrs: [198.51.100.32/28]
                ports:
                  - port: 5432
            allowedExposure: [LoadBalancer]
            aliases:
              - name: database
                host: db.example.com
          # The namespace shop-preview, which goes with all in it when this entry is removed.
          - app: shop
            name: preview
            deletionPolicy: Delete
            adminGroups: [shop-developers]
