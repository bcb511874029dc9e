---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: firewallmonitors.firewall.metal-stack.io
spec:
  group: firewall.metal-stack.io
  names:
    kind: FirewallMonitor
    listKind: FirewallMonitorList
    plural: firewallmonitors
    shortNames:
    - fwmon
    singular: firewallmonitor
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .machineStatus.machineID
      name: Machine ID
      type: string
    - jsonPath: .image
      name: Image
      type: string
    - jsonPath: .size
      name: Size
      type: string
    - jsonPath: .machineStatus.lastEvent.event
      name: Last Event
      type: string
    - jsonPath: .machineStatus.allocationTimestamp
      name: Age
      type: date
    name: v2
    schema:
      openAPIV3Schema:
        properties:
          apiVersion:
            type: string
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
              controllerVersion:
                type: string
              distance:
                type: integer
              distanceSupported:
                type: boolean
              lastRun:
                format: date-time
                type: string
              lastRunAgainstSeed:
                format: date-time
                type: string
              message:
                type: string
              nftablesExporterVersion:
                type: string
              stats:
                properties:
                  devices:
                    additionalProperties:
                      properties:
                        in:
                          format: int64
                          type: integer
                        out:
                          format: int64
                          type: integer
                      required:
                      - in
                      - out
                      type: object
                    type: object
                  idsStats:
                    additionalProperties:
                      properties:
                        drop:
                          type: integer
                        invalidChecksums:
                          type: integer
                        packets:
                          type: integer
                      required:
                      - drop
                      - invalidChecksums
                      - packets
                      type: object
                    type: object
                  rules:
                    additionalProperties:
                      additionalProperties:
                        properties:
                          counter:
                            properties:
                              bytes:
                                format: int64
                                type: integer
                              packets:
                                format: int64
                                type: integer
                            required:
                            - bytes
                            - packets
                            type: object
                        required:
                        - counter
                        type: object
                      type: object
                    type: object
                required:
                - devices
                - idsStats
                - rules
                type: object
            type: object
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
          kind:
            type: string
          logAcceptedConnections:
            type: boolean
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
          metadata:
            type: object
          networks:
            items:
              type: string
            type: array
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
        required:
        - conditions
        - image
        - networks
        - partition
        - project
        - size
        type: object
    served: true
    storage: true
    subresources: {}
