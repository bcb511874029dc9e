---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: firewallsets.firewall.metal-stack.io
spec:
  group: firewall.metal-stack.io
  names:
    kind: FirewallSet
    listKind: FirewallSetList
    plural: firewallsets
    shortNames:
    - fwset
    singular: firewallset
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.replicas
      name: Replicas
      type: integer
    - jsonPath: .status.readyReplicas
      name: Ready
      type: integer
    - jsonPath: .status.progressingReplicas
      name: Progressing
      type: integer
    - jsonPath: .status.unhealthyReplicas
      name: Unhealthy
      type: integer
    - jsonPath: .spec.distance
      name: Distance
      priority: 1
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v2
    schema:
      openAPIV3Schema:
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            properties:
              distance:
                type: integer
              replicas:
                type: integer
              selector:
                additionalProperties:
                  type: string
                type: object
              template:
                properties:
                  metadata:
                    properties:
                      annotations:
                        additionalProperties:
                          type: string
                        type: object
                      finalizers:
                        items:
                          type: string
                        type: array
                      labels:
                        additionalProperties:
                          type: string
                        type: object
                      name:
                        type: string
                      namespace:
                        type: string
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
                type: object
            required:
            - distance
            - replicas
            - template
            type: object
          status:
            properties:
              observedRevision:
                type: integer
              progressingReplicas:
                type: integer
              readyReplicas:
                type: integer
              targetReplicas:
                type: integer
              unhealthyReplicas:
                type: integer
            required:
            - observedRevision
            - progressingReplicas
            - readyReplicas
            - targetReplicas
            - unhealthyReplicas
            type: object
        type: object
    served: true
    storage: true
    subresources:
      scale:
        specReplicasPath: .spec.replicas
        statusReplicasPath: .status.readyReplicas
      status: {}
