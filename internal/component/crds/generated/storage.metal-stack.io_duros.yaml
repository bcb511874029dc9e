---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: duros.storage.metal-stack.io
spec:
  group: storage.metal-stack.io
  names:
    kind: Duros
    listKind: DurosList
    plural: duros
    singular: duros
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.metalProjectID
      name: ProjectID
      type: string
    - jsonPath: .spec.storageClasses
      name: StorageClasses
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
              metalProjectID:
                type: string
              storageClasses:
                items:
                  properties:
                    compression:
                      type: boolean
                    default:
                      type: boolean
                    encryption:
                      type: boolean
                    name:
                      type: string
                    replicas:
                      type: integer
                  required:
                  - compression
                  - default
                  - name
                  - replicas
                  type: object
                type: array
            type: object
          status:
            properties:
              managedResourceStatuses:
                items:
                  properties:
                    description:
                      type: string
                    group:
                      type: string
                    lastUpdateTime:
                      format: date-time
                      type: string
                    name:
                      type: string
                    state:
                      type: string
                  required:
                  - description
                  - group
                  - lastUpdateTime
                  - name
                  - state
                  type: object
                type: array
              reconcileStatus:
                properties:
                  error:
                    type: string
                  lastReconcile:
                    format: date-time
                    type: string
                type: object
            required:
            - managedResourceStatuses
            - reconcileStatus
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}
