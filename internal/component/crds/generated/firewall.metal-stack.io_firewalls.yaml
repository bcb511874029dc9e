---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: firewalls.firewall.metal-stack.io
spec:
  group: firewall.metal-stack.io
  names:
    kind: Firewall
    listKind: FirewallList
    plural: firewalls
    shortNames:
    - fw
    singular: firewall
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .status.machineStatus.machineID
      name: Machine ID
      type: string
    - jsonPath: .status.machineStatus.lastEvent.event
      name: Last Event
      type: string
    - jsonPath: .distance
      name: Distance
      priority: 1
      type: string
    - jsonPath: .status.controllerStatus.actualVersion
      name: Version
      type: string
    - jsonPath: .spec.controllerVersion
      name: Spec Version
      priority: 1
      type: string
    - jsonPath: .status.machineStatus.allocationTimestamp
      name: Age
      type: date
    name: v2
    schema:
      openAPIV3Schema:
        properties:
          apiVersion:
            type: string
          distance:
            type: integer
          kind:
            type: string
          metadata:
            type: object
          spec:
            properties:
              allowedNetworks:
                properties:
                  egress:
                    items:
                      type: string
                    type: array
                  ingress:
                    items:
                      type: string
                    type: array
                type: object
              controllerURL:
                type: string
              controllerVersion:
                type: string
              dnsPort:
                type: integer
              dnsServerAddress:
                type: string
              dryRun:
                type: boolean
              egressRules:
                items:
                  properties:
                    ips:
                      items:
                        type: string
                      type: array
                    networkID:
                      type: string
                  required:
                  - ips
                  - networkID
                  type: object
                type: array
              image:
                type: string
              internalPrefixes:
                items:
                  type: string
                type: array
              interval:
                type: string
              ipv4RuleFile:
                type: string
              logAcceptedConnections:
                type: boolean
              networks:
                items:
                  type: string
                type: array
              nftablesExporterURL:
                type: string
              nftablesExporterVersion:
                type: string
              partition:
                type: string
              project:
                type: string
              rateLimits:
                items:
                  properties:
                    networkID:
                      type: string
                    rate:
                      format: int32
                      type: integer
                  required:
                  - networkID
                  - rate
                  type: object
                type: array
              size:
                type: string
              sshPublicKeys:
                items:
                  type: string
                type: array
              userdata:
                type: string
            required:
            - image
            - networks
            - partition
            - project
            - size
            type: object
          status:
            properties:
              conditions:
                items:
                  properties:
                    lastTransitionTime:
                      format: date-time
                      type: string
                    lastUpdateTime:
                      format: date-time
                      type: string
                    message:
                      type: string
                    reason:
                      type: string
                    status:
                      type: string
                    type:
                      type: string
                  required:
                  - lastTransitionTime
                  - lastUpdateTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
              controllerStatus:
                properties:
                  actualDistance:
                    type: integer
                  actualVersion:
                    type: string
                  lastRun:
                    format: date-time
                    type: string
                  lastRunAgainstSeed:
                    format: date-time
                    type: string
                type: object
              firewallNetworks:
                items:
                  properties:
                    asn:
                      format: int64
                      type: integer
                    destinationPrefixes:
                      items:
                        type: string
                      type: array
                    ips:
                      items:
                        type: string
                      type: array
                    nat:
                      type: boolean
                    networkID:
                      type: string
                    networkType:
                      type: string
                    prefixes:
                      items:
                        type: string
                      type: array
                    vrf:
                      format: int64
                      type: integer
                  required:
                  - asn
                  - nat
                  - networkID
                  - networkType
                  - vrf
                  type: object
                type: array
              machineStatus:
                properties:
                  allocationTimestamp:
                    format: date-time
                    type: string
                  crashLoop:
                    type: boolean
                  imageID:
                    type: string
                  lastEvent:
                    properties:
                      event:
                        type: string
                      message:
                        type: string
                      timestamp:
                        format: date-time
                        type: string
                    required:
                    - event
                    - message
                    - timestamp
                    type: object
                  liveliness:
                    type: string
                  machineID:
                    type: string
                required:
                - allocationTimestamp
                - liveliness
                - machineID
                type: object
              phase:
                type: string
              shootAccess:
                properties:
                  apiServerURL:
                    type: string
                  genericKubeconfigSecretName:
                    type: string
                  namespace:
                    type: string
                  tokenSecretName:
                    type: string
                required:
                - apiServerURL
                - genericKubeconfigSecretName
                - namespace
                - tokenSecretName
                type: object
            required:
            - conditions
            - phase
            type: object
        required:
        - distance
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
