# Generated from the models by `make generate`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: tenantcontrolplanes.kamaji.clastix.io
  labels:
    app.kubernetes.io/managed-by: planeyard
spec:
  group: kamaji.clastix.io
  scope: Namespaced
  names:
    kind: TenantControlPlane
    listKind: TenantControlPlaneList
    plural: tenantcontrolplanes
    singular: tenantcontrolplane
    shortNames:
    - tcp
    categories:
    - kamaji
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources:
      status: {}
    additionalPrinterColumns:
    - name: Version
      type: string
      jsonPath: .spec.kubernetes.version
    - name: Installed Version
      type: string
      jsonPath: .status.kubernetesResources.version.version
    - name: Status
      type: string
      jsonPath: .status.kubernetesResources.version.status
    - name: Control-Plane endpoint
      type: string
      jsonPath: .status.controlPlaneEndpoint
    - name: Kubeconfig
      type: string
      jsonPath: .status.kubeconfig.admin.secretName
    - name: Datastore
      type: string
      jsonPath: .status.storage.dataStoreName
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    schema:
      openAPIV3Schema:
        type: object
        required:
        - spec
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            properties:
              dataStore:
                maxLength: 63
                pattern: ^([a-z]([-a-z0-9]*[a-z0-9])?)$
                type: string
                description: The datastore that holds the tenant's objects. Cannot be changed.
              kubernetes:
                properties:
                  version:
                    description: One of the versions on offer.
                    maxLength: 15
                    pattern: ^(v?(0|[1-9][0-9]{0,3})\.(0|[1-9][0-9]{0,3})\.(0|[1-9][0-9]{0,3}))$
                    type: string
                type: object
              controlPlane:
                properties:
                  deployment:
                    properties:
                      replicas:
                        description: Control-plane pods. With 0 the tenant sleeps and keeps its data and address.
                        maximum: 15
                        minimum: 0
                        type: integer
                      registrySettings:
                        description: Each image is `<registry>/<image>:<version><tagSuffix>`.
                        properties:
                          registry:
                            maxLength: 255
                            pattern: ^([a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?(\.[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?)*(:[0-9]{1,5})?(/[a-z0-9]+([-._]+[a-z0-9]+)*)*)$
                            type: string
                          apiServerImage:
                            maxLength: 128
                            pattern: ^([a-z0-9]+([-._]+[a-z0-9]+)*(/[a-z0-9]+([-._]+[a-z0-9]+)*)*)$
                            type: string
                          controllerManagerImage:
                            maxLength: 128
                            pattern: ^([a-z0-9]+([-._]+[a-z0-9]+)*(/[a-z0-9]+([-._]+[a-z0-9]+)*)*)$
                            type: string
                          schedulerImage:
                            maxLength: 128
                            pattern: ^([a-z0-9]+([-._]+[a-z0-9]+)*(/[a-z0-9]+([-._]+[a-z0-9]+)*)*)$
                            type: string
                          tagSuffix:
                            maxLength: 100
                            pattern: ^([-A-Za-z0-9_.]*)$
                            type: string
                        type: object
                    type: object
                  service:
                    properties:
                      serviceType:
                        type: string
                        enum:
                        - ClusterIP
                    type: object
                type: object
              networkProfile:
                properties:
                  port:
                    description: The port of the API server and of its Service.
                    maximum: 65535
                    minimum: 1
                    type: integer
                  certSANs:
                    description: More names and addresses for the API server's certificate.
                    items:
                      maxLength: 253
                      type: string
                    maxItems: 64
                    type: array
                  clusterDomain:
                    description: The tenant's DNS domain. Cannot be changed.
                    maxLength: 200
                    pattern: ^([a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?(\.[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?)+)$
                    type: string
                  serviceCidr:
                    description: The tenant's Service addresses, /12 to /28. Cannot be changed.
                    maxLength: 18
                    type: string
                  podCidr:
                    description: The tenant's pod addresses, /8 to /24. Cannot be changed.
                    maxLength: 18
                    type: string
                type: object
            type: object
          status:
            properties:
              observedGeneration:
                type: integer
              controlPlaneEndpoint:
                type: string
              certificates:
                properties:
                  ca:
                    properties:
                      secretName:
                        type: string
                      checksum:
                        type: string
                      lastUpdate:
                        format: date-time
                        type: string
                    required:
                    - secretName
                    - checksum
                    - lastUpdate
                    type: object
                  apiServer:
                    properties:
                      secretName:
                        type: string
                      checksum:
                        type: string
                      lastUpdate:
                        format: date-time
                        type: string
                    required:
                    - secretName
                    - checksum
                    - lastUpdate
                    type: object
                  apiServerKubeletClient:
                    properties:
                      secretName:
                        type: string
                      checksum:
                        type: string
                      lastUpdate:
                        format: date-time
                        type: string
                    required:
                    - secretName
                    - checksum
                    - lastUpdate
                    type: object
                  frontProxyCA:
                    properties:
                      secretName:
                        type: string
                      checksum:
                        type: string
                      lastUpdate:
                        format: date-time
                        type: string
                    required:
                    - secretName
                    - checksum
                    - lastUpdate
                    type: object
                  frontProxyClient:
                    properties:
                      secretName:
                        type: string
                      checksum:
                        type: string
                      lastUpdate:
                        format: date-time
                        type: string
                    required:
                    - secretName
                    - checksum
                    - lastUpdate
                    type: object
                  sa:
                    properties:
                      secretName:
                        type: string
                      checksum:
                        type: string
                      lastUpdate:
                        format: date-time
                        type: string
                    required:
                    - secretName
                    - checksum
                    - lastUpdate
                    type: object
                required:
                - ca
                - apiServer
                - apiServerKubeletClient
                - frontProxyCA
                - frontProxyClient
                - sa
                type: object
              kubeconfig:
                properties:
                  admin:
                    properties:
                      secretName:
                        type: string
                      checksum:
                        type: string
                      lastUpdate:
                        format: date-time
                        type: string
                    required:
                    - secretName
                    - checksum
                    - lastUpdate
                    type: object
                  controllerManager:
                    properties:
                      secretName:
                        type: string
                      checksum:
                        type: string
                      lastUpdate:
                        format: date-time
                        type: string
                    required:
                    - secretName
                    - checksum
                    - lastUpdate
                    type: object
                  scheduler:
                    properties:
                      secretName:
                        type: string
                      checksum:
                        type: string
                      lastUpdate:
                        format: date-time
                        type: string
                    required:
                    - secretName
                    - checksum
                    - lastUpdate
                    type: object
                required:
                - admin
                - controllerManager
                - scheduler
                type: object
              storage:
                properties:
                  driver:
                    type: string
                  dataStoreName:
                    type: string
                  config:
                    properties:
                      secretName:
                        type: string
                      checksum:
                        type: string
                    required:
                    - secretName
                    - checksum
                    type: object
                  setup:
                    properties:
                      schema:
                        type: string
                      user:
                        type: string
                    required:
                    - schema
                    - user
                    type: object
                  certificate:
                    properties:
                      secretName:
                        type: string
                      checksum:
                        type: string
                      lastUpdate:
                        format: date-time
                        type: string
                    required:
                    - secretName
                    - checksum
                    - lastUpdate
                    type: object
                required:
                - driver
                - dataStoreName
                - config
                - setup
                - certificate
                type: object
              kubernetesResources:
                properties:
                  version:
                    properties:
                      version:
                        type: string
                      status:
                        enum:
                        - Provisioning
                        - Ready
                        - Upgrading
                        - NotReady
                        - Sleeping
                        type: string
                    required:
                    - status
                    type: object
                  deployment:
                    properties:
                      name:
                        type: string
                      namespace:
                        type: string
                      selector:
                        type: string
                      observedGeneration:
                        type: integer
                      replicas:
                        type: integer
                      readyReplicas:
                        type: integer
                      availableReplicas:
                        type: integer
                      updatedReplicas:
                        type: integer
                      unavailableReplicas:
                        type: integer
                    required:
                    - name
                    - namespace
                    - selector
                    - observedGeneration
                    - replicas
                    - readyReplicas
                    - availableReplicas
                    - updatedReplicas
                    - unavailableReplicas
                    type: object
                  service:
                    properties:
                      name:
                        type: string
                      namespace:
                        type: string
                      port:
                        type: integer
                    required:
                    - name
                    - namespace
                    - port
                    type: object
                required:
                - version
                type: object
              conditions:
                items:
                  properties:
                    type:
                      type: string
                    status:
                      enum:
                      - 'True'
                      - 'False'
                      type: string
                    reason:
                      description: Stable; meant for programs.
                      type: string
                    message:
                      type: string
                    lastTransitionTime:
                      format: date-time
                      type: string
                  required:
                  - type
                  - status
                  - reason
                  - message
                  - lastTransitionTime
                  type: object
                type: array
            type: object
