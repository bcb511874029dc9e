---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: clusterwidenetworkpolicies.metal-stack.io
spec:
  group: metal-stack.io
  names:
    kind: ClusterwideNetworkPolicy
    listKind: ClusterwideNetworkPolicyList
    plural: clusterwidenetworkpolicies
    shortNames:
    - cwnp
    singular: clusterwidenetworkpolicy
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.state
      name: Status
      type: string
    - jsonPath: .status.message
      name: Message
      type: string
    name: v1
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
              description:
                type: string
              egress:
                items:
                  properties:
                    ports:
                      items:
                        properties:
                          endPort:
                            format: int32
                            type: integer
                          port:
                            format: int32
                            type: integer
                          protocol:
                            type: string
                        type: object
                      type: array
                    to:
                      items:
                        properties:
                          cidr:
                            type: string
                          except:
                            items:
                              type: string
                            type: array
                            x-kubernetes-list-type: atomic
                        required:
                        - cidr
                        type: object
                      type: array
                    toFQDNs:
                      items:
                        properties:
                          matchName:
                            pattern: ^([-a-zA-Z0-9_]+[.]?)+$
                            type: string
                          matchPattern:
                            pattern: ^([-a-zA-Z0-9_*]+[.]?)+$
                            type: string
                        type: object
                      type: array
                  type: object
                type: array
              ingress:
                items:
                  properties:
                    from:
                      items:
                        properties:
                          cidr:
                            type: string
                          except:
                            items:
                              type: string
                            type: array
                            x-kubernetes-list-type: atomic
                        required:
                        - cidr
                        type: object
                      type: array
                    ports:
                      items:
                        properties:
                          endPort:
                            format: int32
                            type: integer
                          port:
                            format: int32
                            type: integer
                          protocol:
                            type: string
                        type: object
                      type: array
                  type: object
                type: array
            type: object
          status:
            properties:
              fqdn_state:
                additionalProperties:
                  items:
                    properties:
                      expirationTime:
                        format: date-time
                        type: string
                      fqdn:
                        type: string
                      ipExpirationTimes:
                        additionalProperties:
                          format: date-time
                          type: string
                        type: object
                      ips:
                        items:
                          type: string
                        type: array
                      setName:
                        type: string
                      version:
                        type: string
                    type: object
                  type: array
                type: object
              message:
                type: string
              state:
                type: string
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}
