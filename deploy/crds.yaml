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
      scale:
        specReplicasPath: .spec.controlPlane.deployment.replicas
        statusReplicasPath: .status.kubernetesResources.deployment.replicas
        labelSelectorPath: .status.kubernetesResources.deployment.selector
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
        description: Served by Planeyard.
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
                pattern: ^([a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?(\.[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?)*)?$
                type: string
                description: The datastore that holds the tenant's objects; unless given, the least loaded. A change
                  moves the tenant.
              dataStoreSchema:
                maxLength: 255
                pattern: ^([-_A-Za-z0-9][-_.A-Za-z0-9]*)?$
                type: string
                description: The tenant's first database, bucket, folder or key prefix; unless given, a new name.
                  Cannot be changed.
              dataStoreUsername:
                maxLength: 255
                pattern: ^([-_A-Za-z0-9][-_.A-Za-z0-9]*)?$
                type: string
                description: The tenant's first login on etcd, MySQL or PostgreSQL; unless given, a new name. Cannot
                  be changed.
              dataStoreOverrides:
                description: Resources that are kept in other datastores. They and `dataStore` must be etcd. A change
                  moves the tenant.
                items:
                  properties:
                    resource:
                      description: A built-in resource as `group/plural`, such as `/events`.
                      maxLength: 128
                      type: string
                    dataStore:
                      description: An etcd with the same CA as the tenant's own datastore.
                      maxLength: 63
                      pattern: ^([a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?(\.[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?)*)?$
                      type: string
                  required:
                  - resource
                  - dataStore
                  type: object
                maxItems: 64
                type: array
              writePermissions:
                properties:
                  blockCreation:
                    type: boolean
                    description: Refuse new objects in the tenant.
                  blockUpdate:
                    type: boolean
                    description: Refuse changes.
                  blockDeletion:
                    type: boolean
                    description: Refuse deletions.
                type: object
                description: Limits on what the tenant's users may write.
              kubernetes:
                properties:
                  version:
                    description: One on offer; the `v` is optional. If the default is not on offer, the newest is
                      taken.
                    maxLength: 15
                    pattern: ^(v?(0|[1-9][0-9]{0,3})\.(0|[1-9][0-9]{0,3})\.(0|[1-9][0-9]{0,3}))?$
                    type: string
                  kubelet:
                    properties:
                      preferredAddressTypes:
                        description: Which of a node's addresses the API server dials, in order.
                        items:
                          enum:
                          - Hostname
                          - InternalIP
                          - ExternalIP
                          - InternalDNS
                          - ExternalDNS
                          type: string
                        maxItems: 5
                        minItems: 0
                        type: array
                      cgroupfs:
                        enum:
                        - systemd
                        - cgroupfs
                        - ''
                        type: string
                        description: The kubelets' cgroup driver. Unless given, `systemd`.
                      configurationJSONPatches:
                        description: Changes to the kubelets' configuration.
                        items:
                          description: One operation of RFC 6902.
                          properties:
                            op:
                              description: What to do.
                              enum:
                              - add
                              - remove
                              - replace
                              - move
                              - copy
                              - test
                              type: string
                            path:
                              description: Where.
                              maxLength: 1024
                              type: string
                            from:
                              description: For `move` and `copy`.
                              maxLength: 1024
                              type: string
                            value:
                              description: For `add`, `replace` and `test`.
                              x-kubernetes-preserve-unknown-fields: true
                              nullable: true
                          required:
                          - op
                          - path
                          type: object
                        maxItems: 128
                        type: array
                    type: object
                    description: About the tenant's nodes.
                  admissionControllers:
                    description: Turned on, beside NodeRestriction and those that Kubernetes has on anyway, as it
                      has all of the default.
                    items:
                      enum:
                      - AlwaysAdmit
                      - AlwaysDeny
                      - AlwaysPullImages
                      - CertificateApproval
                      - CertificateSigning
                      - CertificateSubjectRestriction
                      - DefaultIngressClass
                      - DefaultStorageClass
                      - DefaultTolerationSeconds
                      - DenyEscalatingExec
                      - DenyExecOnPrivileged
                      - DenyServiceExternalIPs
                      - EventRateLimit
                      - ExtendedResourceToleration
                      - ImagePolicyWebhook
                      - LimitPodHardAntiAffinityTopology
                      - LimitRanger
                      - MutatingAdmissionWebhook
                      - NamespaceAutoProvision
                      - NamespaceExists
                      - NamespaceLifecycle
                      - NodeRestriction
                      - OwnerReferencesPermissionEnforcement
                      - PersistentVolumeClaimResize
                      - PersistentVolumeLabel
                      - PodNodeSelector
                      - PodSecurity
                      - PodSecurityPolicy
                      - PodTolerationRestriction
                      - Priority
                      - ResourceQuota
                      - RuntimeClass
                      - SecurityContextDeny
                      - ServiceAccount
                      - StorageObjectInUseProtection
                      - TaintNodesByCondition
                      - ValidatingAdmissionWebhook
                      type: string
                    maxItems: 64
                    type: array
                type: object
                description: The version, and how it behaves.
              controlPlane:
                properties:
                  deployment:
                    properties:
                      replicas:
                        description: Control-plane pods. With 0 the tenant sleeps, and keeps its data and address.
                        maximum: 15
                        minimum: 0
                        type: integer
                        default: 2
                      registrySettings:
                        description: Where the images come from.
                        properties:
                          registry:
                            description: A host, which may have a port and a path.
                            maxLength: 255
                            pattern: ^([a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?(\.[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?)*(:[0-9]{1,5})?(/[a-z0-9]+([-._]+[a-z0-9]+)*)*)?$
                            type: string
                          apiServerImage:
                            description: The API server's image.
                            maxLength: 128
                            pattern: ^([a-z0-9]+([-._]+[a-z0-9]+)*(/[a-z0-9]+([-._]+[a-z0-9]+)*)*)?$
                            type: string
                          controllerManagerImage:
                            description: The controller manager's image.
                            maxLength: 128
                            pattern: ^([a-z0-9]+([-._]+[a-z0-9]+)*(/[a-z0-9]+([-._]+[a-z0-9]+)*)*)?$
                            type: string
                          schedulerImage:
                            description: The scheduler's image.
                            maxLength: 128
                            pattern: ^([a-z0-9]+([-._]+[a-z0-9]+)*(/[a-z0-9]+([-._]+[a-z0-9]+)*)*)?$
                            type: string
                          tagSuffix:
                            description: Follows the version.
                            maxLength: 100
                            pattern: ^([-A-Za-z0-9_.]*)?$
                            type: string
                        type: object
                      imagePullSecrets:
                        description: As in a pod.
                        items:
                          properties:
                            name:
                              description: Of a Secret with the key `.dockerconfigjson`, in `files` or in the tenant's
                                namespace.
                              maxLength: 253
                              pattern: ^([a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?(\.[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?)*)?$
                              type: string
                          required:
                          - name
                          type: object
                        maxItems: 16
                        type: array
                      strategy:
                        type: object
                        description: Unless given, a rolling update with `maxSurge` 100% and `maxUnavailable` 0.
                        x-kubernetes-preserve-unknown-fields: true
                      nodeSelector:
                        description: As in a pod.
                        maxProperties: 64
                        type: object
                        additionalProperties:
                          maxLength: 63
                          pattern: ^(([A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?)?$
                          type: string
                      runtimeClassName:
                        maxLength: 253
                        pattern: ^([a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?(\.[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?)*)?$
                        type: string
                        description: As in a pod.
                      tolerations:
                        description: As in a pod.
                        items:
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        maxItems: 64
                        type: array
                      affinity:
                        type: object
                        description: As in a pod.
                        x-kubernetes-preserve-unknown-fields: true
                      topologySpreadConstraints:
                        description: One without a selector gets the Deployment's. Each replaces our soft anti-affinity
                          for its key.
                        items:
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        maxItems: 16
                        type: array
                      automountServiceAccountToken:
                        description: As in a pod. The token is the management cluster's.
                        type: boolean
                      serviceAccountName:
                        description: As in a pod.
                        maxLength: 253
                        pattern: ^([a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?(\.[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?)*)?$
                        type: string
                      podSecurityContext:
                        type: object
                        description: Merged over ours.
                        x-kubernetes-preserve-unknown-fields: true
                      containerSecurityContexts:
                        properties:
                          apiServer:
                            type: object
                            description: For the API server.
                            x-kubernetes-preserve-unknown-fields: true
                          controllerManager:
                            type: object
                            description: For the controller manager.
                            x-kubernetes-preserve-unknown-fields: true
                          scheduler:
                            type: object
                            description: For the scheduler.
                            x-kubernetes-preserve-unknown-fields: true
                        type: object
                        description: Merged over ours.
                      additionalMetadata:
                        properties:
                          labels:
                            description: Added to ours. Keys of `kamaji.clastix.io`, `planeyard.io` and `deployment.kubernetes.io`
                              are refused.
                            maxProperties: 64
                            type: object
                            additionalProperties:
                              maxLength: 63
                              pattern: ^(([A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?)?$
                              type: string
                          annotations:
                            description: Added to ours, under the same rule.
                            maxProperties: 64
                            type: object
                            additionalProperties:
                              type: string
                        type: object
                        description: For the Deployment.
                      podAdditionalMetadata:
                        properties:
                          labels:
                            description: Added to ours. Keys of `kamaji.clastix.io`, `planeyard.io` and `deployment.kubernetes.io`
                              are refused.
                            maxProperties: 64
                            type: object
                            additionalProperties:
                              maxLength: 63
                              pattern: ^(([A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?)?$
                              type: string
                          annotations:
                            description: Added to ours, under the same rule.
                            maxProperties: 64
                            type: object
                            additionalProperties:
                              type: string
                        type: object
                        description: For the pods.
                      additionalInitContainers:
                        description: Run before the control plane starts.
                        items:
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        maxItems: 16
                        type: array
                      additionalContainers:
                        description: Sidecars. One named `kine` is merged into our own.
                        items:
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        maxItems: 16
                        type: array
                      additionalVolumes:
                        description: For the sidecars, the init containers and `additionalVolumeMounts`.
                        items:
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        maxItems: 64
                        type: array
                      additionalVolumeMounts:
                        properties:
                          apiServer:
                            description: For the API server.
                            items:
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                            maxItems: 64
                            type: array
                          controllerManager:
                            description: For the controller manager.
                            items:
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                            maxItems: 64
                            type: array
                          scheduler:
                            description: For the scheduler.
                            items:
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                            maxItems: 64
                            type: array
                        type: object
                        description: Mounts in our containers.
                      resources:
                        properties:
                          apiServer:
                            type: object
                            description: For the API server.
                            x-kubernetes-preserve-unknown-fields: true
                          controllerManager:
                            type: object
                            description: For the controller manager.
                            x-kubernetes-preserve-unknown-fields: true
                          scheduler:
                            type: object
                            description: For the scheduler.
                            x-kubernetes-preserve-unknown-fields: true
                          kine:
                            type: object
                            description: For kine. A tenant on etcd has none.
                            x-kubernetes-preserve-unknown-fields: true
                          apiServerProxy:
                            type: object
                            description: For the sidecar `apiserver-proxy`. A tenant with neither a route nor konnectivity
                              has none.
                            x-kubernetes-preserve-unknown-fields: true
                        type: object
                        description: Requests and limits. Unless given, there are none.
                      extraArgs:
                        properties:
                          apiServer:
                            description: For the API server.
                            items:
                              maxLength: 4096
                              pattern: ^([^\x00-\x1f\x7f]+)?$
                              type: string
                            maxItems: 128
                            type: array
                          controllerManager:
                            description: For the controller manager.
                            items:
                              maxLength: 4096
                              pattern: ^([^\x00-\x1f\x7f]+)?$
                              type: string
                            maxItems: 128
                            type: array
                          scheduler:
                            description: For the scheduler.
                            items:
                              maxLength: 4096
                              pattern: ^([^\x00-\x1f\x7f]+)?$
                              type: string
                            maxItems: 128
                            type: array
                          kine:
                            description: For kine. A tenant on etcd has none.
                            items:
                              maxLength: 4096
                              pattern: ^([^\x00-\x1f\x7f]+)?$
                              type: string
                            maxItems: 128
                            type: array
                        type: object
                        description: Flags, such as `--v=2`. They follow ours in the given order, and replace our
                          defaults of the same name.
                      probes:
                        description: The timing of the probes.
                        properties:
                          liveness:
                            properties:
                              initialDelaySeconds:
                                minimum: 0
                                type: integer
                                description: As in a probe.
                                maximum: 2147483647
                              timeoutSeconds:
                                minimum: 1
                                type: integer
                                description: As in a probe.
                                maximum: 2147483647
                              periodSeconds:
                                minimum: 1
                                type: integer
                                description: As in a probe.
                                maximum: 2147483647
                              successThreshold:
                                minimum: 1
                                type: integer
                                description: Only a readiness probe can have more than 1.
                                maximum: 2147483647
                              failureThreshold:
                                minimum: 1
                                type: integer
                                description: As in a probe.
                                maximum: 2147483647
                            type: object
                            description: Restarts a container that stops answering.
                          readiness:
                            properties:
                              initialDelaySeconds:
                                minimum: 0
                                type: integer
                                description: As in a probe.
                                maximum: 2147483647
                              timeoutSeconds:
                                minimum: 1
                                type: integer
                                description: As in a probe.
                                maximum: 2147483647
                              periodSeconds:
                                minimum: 1
                                type: integer
                                description: As in a probe.
                                maximum: 2147483647
                              successThreshold:
                                minimum: 1
                                type: integer
                                description: Only a readiness probe can have more than 1.
                                maximum: 2147483647
                              failureThreshold:
                                minimum: 1
                                type: integer
                                description: As in a probe.
                                maximum: 2147483647
                            type: object
                            description: Takes the pod out of the Service. Unless given, only the API server has
                              one.
                          startup:
                            properties:
                              initialDelaySeconds:
                                minimum: 0
                                type: integer
                                description: As in a probe.
                                maximum: 2147483647
                              timeoutSeconds:
                                minimum: 1
                                type: integer
                                description: As in a probe.
                                maximum: 2147483647
                              periodSeconds:
                                minimum: 1
                                type: integer
                                description: As in a probe.
                                maximum: 2147483647
                              successThreshold:
                                minimum: 1
                                type: integer
                                description: Only a readiness probe can have more than 1.
                                maximum: 2147483647
                              failureThreshold:
                                minimum: 1
                                type: integer
                                description: As in a probe.
                                maximum: 2147483647
                            type: object
                            description: Holds the others back. Unless given, the API server has none, and its liveness
                              probe waits 240 s.
                          apiServer:
                            properties:
                              liveness:
                                properties:
                                  initialDelaySeconds:
                                    minimum: 0
                                    type: integer
                                    description: As in a probe.
                                    maximum: 2147483647
                                  timeoutSeconds:
                                    minimum: 1
                                    type: integer
                                    description: As in a probe.
                                    maximum: 2147483647
                                  periodSeconds:
                                    minimum: 1
                                    type: integer
                                    description: As in a probe.
                                    maximum: 2147483647
                                  successThreshold:
                                    minimum: 1
                                    type: integer
                                    description: Only a readiness probe can have more than 1.
                                    maximum: 2147483647
                                  failureThreshold:
                                    minimum: 1
                                    type: integer
                                    description: As in a probe.
                                    maximum: 2147483647
                                type: object
                                description: Restarts a container that stops answering.
                              readiness:
                                properties:
                                  initialDelaySeconds:
                                    minimum: 0
                                    type: integer
                                    description: As in a probe.
                                    maximum: 2147483647
                                  timeoutSeconds:
                                    minimum: 1
                                    type: integer
                                    description: As in a probe.
                                    maximum: 2147483647
                                  periodSeconds:
                                    minimum: 1
                                    type: integer
                                    description: As in a probe.
                                    maximum: 2147483647
                                  successThreshold:
                                    minimum: 1
                                    type: integer
                                    description: Only a readiness probe can have more than 1.
                                    maximum: 2147483647
                                  failureThreshold:
                                    minimum: 1
                                    type: integer
                                    description: As in a probe.
                                    maximum: 2147483647
                                type: object
                                description: Takes the pod out of the Service. Unless given, only the API server
                                  has one.
                              startup:
                                properties:
                                  initialDelaySeconds:
                                    minimum: 0
                                    type: integer
                                    description: As in a probe.
                                    maximum: 2147483647
                                  timeoutSeconds:
                                    minimum: 1
                                    type: integer
                                    description: As in a probe.
                                    maximum: 2147483647
                                  periodSeconds:
                                    minimum: 1
                                    type: integer
                                    description: As in a probe.
                                    maximum: 2147483647
                                  successThreshold:
                                    minimum: 1
                                    type: integer
                                    description: Only a readiness probe can have more than 1.
                                    maximum: 2147483647
                                  failureThreshold:
                                    minimum: 1
                                    type: integer
                                    description: As in a probe.
                                    maximum: 2147483647
                                type: object
                                description: Holds the others back. Unless given, the API server has none, and its
                                  liveness probe waits 240 s.
                            type: object
                            description: For the API server.
                          controllerManager:
                            properties:
                              liveness:
                                properties:
                                  initialDelaySeconds:
                                    minimum: 0
                                    type: integer
                                    description: As in a probe.
                                    maximum: 2147483647
                                  timeoutSeconds:
                                    minimum: 1
                                    type: integer
                                    description: As in a probe.
                                    maximum: 2147483647
                                  periodSeconds:
                                    minimum: 1
                                    type: integer
                                    description: As in a probe.
                                    maximum: 2147483647
                                  successThreshold:
                                    minimum: 1
                                    type: integer
                                    description: Only a readiness probe can have more than 1.
                                    maximum: 2147483647
                                  failureThreshold:
                                    minimum: 1
                                    type: integer
                                    description: As in a probe.
                                    maximum: 2147483647
                                type: object
                                description: Restarts a container that stops answering.
                              readiness:
                                properties:
                                  initialDelaySeconds:
                                    minimum: 0
                                    type: integer
                                    description: As in a probe.
                                    maximum: 2147483647
                                  timeoutSeconds:
                                    minimum: 1
                                    type: integer
                                    description: As in a probe.
                                    maximum: 2147483647
                                  periodSeconds:
                                    minimum: 1
                                    type: integer
                                    description: As in a probe.
                                    maximum: 2147483647
                                  successThreshold:
                                    minimum: 1
                                    type: integer
                                    description: Only a readiness probe can have more than 1.
                                    maximum: 2147483647
                                  failureThreshold:
                                    minimum: 1
                                    type: integer
                                    description: As in a probe.
                                    maximum: 2147483647
                                type: object
                                description: Takes the pod out of the Service. Unless given, only the API server
                                  has one.
                              startup:
                                properties:
                                  initialDelaySeconds:
                                    minimum: 0
                                    type: integer
                                    description: As in a probe.
                                    maximum: 2147483647
                                  timeoutSeconds:
                                    minimum: 1
                                    type: integer
                                    description: As in a probe.
                                    maximum: 2147483647
                                  periodSeconds:
                                    minimum: 1
                                    type: integer
                                    description: As in a probe.
                                    maximum: 2147483647
                                  successThreshold:
                                    minimum: 1
                                    type: integer
                                    description: Only a readiness probe can have more than 1.
                                    maximum: 2147483647
                                  failureThreshold:
                                    minimum: 1
                                    type: integer
                                    description: As in a probe.
                                    maximum: 2147483647
                                type: object
                                description: Holds the others back. Unless given, the API server has none, and its
                                  liveness probe waits 240 s.
                            type: object
                            description: For the controller manager.
                          scheduler:
                            properties:
                              liveness:
                                properties:
                                  initialDelaySeconds:
                                    minimum: 0
                                    type: integer
                                    description: As in a probe.
                                    maximum: 2147483647
                                  timeoutSeconds:
                                    minimum: 1
                                    type: integer
                                    description: As in a probe.
                                    maximum: 2147483647
                                  periodSeconds:
                                    minimum: 1
                                    type: integer
                                    description: As in a probe.
                                    maximum: 2147483647
                                  successThreshold:
                                    minimum: 1
                                    type: integer
                                    description: Only a readiness probe can have more than 1.
                                    maximum: 2147483647
                                  failureThreshold:
                                    minimum: 1
                                    type: integer
                                    description: As in a probe.
                                    maximum: 2147483647
                                type: object
                                description: Restarts a container that stops answering.
                              readiness:
                                properties:
                                  initialDelaySeconds:
                                    minimum: 0
                                    type: integer
                                    description: As in a probe.
                                    maximum: 2147483647
                                  timeoutSeconds:
                                    minimum: 1
                                    type: integer
                                    description: As in a probe.
                                    maximum: 2147483647
                                  periodSeconds:
                                    minimum: 1
                                    type: integer
                                    description: As in a probe.
                                    maximum: 2147483647
                                  successThreshold:
                                    minimum: 1
                                    type: integer
                                    description: Only a readiness probe can have more than 1.
                                    maximum: 2147483647
                                  failureThreshold:
                                    minimum: 1
                                    type: integer
                                    description: As in a probe.
                                    maximum: 2147483647
                                type: object
                                description: Takes the pod out of the Service. Unless given, only the API server
                                  has one.
                              startup:
                                properties:
                                  initialDelaySeconds:
                                    minimum: 0
                                    type: integer
                                    description: As in a probe.
                                    maximum: 2147483647
                                  timeoutSeconds:
                                    minimum: 1
                                    type: integer
                                    description: As in a probe.
                                    maximum: 2147483647
                                  periodSeconds:
                                    minimum: 1
                                    type: integer
                                    description: As in a probe.
                                    maximum: 2147483647
                                  successThreshold:
                                    minimum: 1
                                    type: integer
                                    description: Only a readiness probe can have more than 1.
                                    maximum: 2147483647
                                  failureThreshold:
                                    minimum: 1
                                    type: integer
                                    description: As in a probe.
                                    maximum: 2147483647
                                type: object
                                description: Holds the others back. Unless given, the API server has none, and its
                                  liveness probe waits 240 s.
                            type: object
                            description: For the scheduler.
                        type: object
                    type: object
                    description: The pods.
                    default: {}
                  service:
                    properties:
                      serviceType:
                        description: As in a Service.
                        enum:
                        - ClusterIP
                        - NodePort
                        - LoadBalancer
                        - ''
                        type: string
                      additionalMetadata:
                        properties:
                          labels:
                            description: Added to ours. Keys of `kamaji.clastix.io`, `planeyard.io` and `deployment.kubernetes.io`
                              are refused.
                            maxProperties: 64
                            type: object
                            additionalProperties:
                              maxLength: 63
                              pattern: ^(([A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?)?$
                              type: string
                          annotations:
                            description: Added to ours, under the same rule.
                            maxProperties: 64
                            type: object
                            additionalProperties:
                              type: string
                        type: object
                        description: For the Service.
                      allocateLoadBalancerNodePorts:
                        type: boolean
                        description: For a LoadBalancer. Unless given, true.
                      additionalPorts:
                        description: More ports, after the API server's.
                        items:
                          properties:
                            name:
                              description: Unique, and neither `kube-apiserver` nor `konnectivity-server`.
                              maxLength: 63
                              pattern: ^([a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?)?$
                              type: string
                            protocol:
                              description: As in a Service.
                              enum:
                              - TCP
                              - UDP
                              - SCTP
                              - ''
                              type: string
                            appProtocol:
                              maxLength: 317
                              pattern: ^(([a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?(\.[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                              type: string
                              description: As in a Service.
                            port:
                              description: On the Service.
                              maximum: 65535
                              minimum: 1
                              type: integer
                            targetPort:
                              x-kubernetes-int-or-string: true
                              description: 'On the pod: a number, or the name of a sidecar''s port. Unless given,
                                `port`.'
                          required:
                          - name
                          - port
                          type: object
                        maxItems: 32
                        type: array
                    type: object
                    description: The Service in front of them.
                  ingress:
                    description: An Ingress to the Service. Excludes `gateway`.
                    properties:
                      hostname:
                        maxLength: 259
                        type: string
                        description: Required. It goes into kubeconfigs, and may end in `:port`. `{id}` stands for
                          the tenant's id.
                      additionalMetadata:
                        properties:
                          labels:
                            description: Added to ours. Keys of `kamaji.clastix.io`, `planeyard.io` and `deployment.kubernetes.io`
                              are refused.
                            maxProperties: 64
                            type: object
                            additionalProperties:
                              maxLength: 63
                              pattern: ^(([A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?)?$
                              type: string
                          annotations:
                            description: Added to ours, under the same rule.
                            maxProperties: 64
                            type: object
                            additionalProperties:
                              type: string
                        type: object
                        description: For the route.
                      ingressClassName:
                        maxLength: 253
                        pattern: ^([a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?(\.[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?)*)?$
                        type: string
                        description: As in an Ingress.
                    type: object
                  gateway:
                    properties:
                      hostname:
                        maxLength: 259
                        type: string
                        description: Required. It goes into kubeconfigs, and may end in `:port`. `{id}` stands for
                          the tenant's id.
                      additionalMetadata:
                        properties:
                          labels:
                            description: Added to ours. Keys of `kamaji.clastix.io`, `planeyard.io` and `deployment.kubernetes.io`
                              are refused.
                            maxProperties: 64
                            type: object
                            additionalProperties:
                              maxLength: 63
                              pattern: ^(([A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?)?$
                              type: string
                          annotations:
                            description: Added to ours, under the same rule.
                            maxProperties: 64
                            type: object
                            additionalProperties:
                              type: string
                        type: object
                        description: For the route.
                      parentRefs:
                        description: The Gateways, at least one. Each needs a TLS listener in `Passthrough` mode.
                        items:
                          properties:
                            group:
                              maxLength: 253
                              pattern: ^([a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?(\.[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?)*)?$
                              type: string
                              description: Unless given, `gateway.networking.k8s.io`.
                            kind:
                              maxLength: 63
                              pattern: ^([a-zA-Z]([-a-zA-Z0-9]*[a-zA-Z0-9])?)?$
                              type: string
                              description: Unless given, `Gateway`.
                            namespace:
                              maxLength: 63
                              pattern: ^([a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?)?$
                              type: string
                              description: Unless given, the tenant's own.
                            name:
                              description: Of the Gateway.
                              maxLength: 253
                              pattern: ^([a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?(\.[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?)*)?$
                              type: string
                            sectionName:
                              maxLength: 253
                              pattern: ^([a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?(\.[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?)*)?$
                              type: string
                              description: The name of one listener.
                            port:
                              maximum: 65535
                              minimum: 1
                              type: integer
                              description: The port of one listener.
                          required:
                          - name
                          type: object
                        maxItems: 32
                        type: array
                      sharedPort:
                        type: boolean
                        description: Konnectivity uses that listener too, as `konnectivity.<hostname>`, and not
                          one named `konnectivity-server`.
                      address:
                        maxLength: 45
                        type: string
                        description: If given, kubeconfigs dial this and send the hostname as the TLS server name,
                          so their users need no DNS.
                    type: object
                    description: A TLSRoute to the Service.
                type: object
                description: What runs on the management cluster.
                default: {}
              networkProfile:
                properties:
                  address:
                    maxLength: 45
                    type: string
                    description: Where the control plane is reached, in place of the Service's own address. NodePort
                      needs it.
                  advertiseAddress:
                    maxLength: 45
                    type: string
                    description: The address that the tenant's nodes and pods dial, if it is another, as behind
                      NAT.
                  apiServerProxy:
                    type: boolean
                    description: Unless false, HAProxy runs where pods need it to reach the API server, and beside
                      konnectivity's server.
                  port:
                    description: Of the API server and its Service. With NodePort it is the node port too, and is
                      chosen unless given.
                    maximum: 65535
                    minimum: 0
                    type: integer
                  allowAddressAsExternalIP:
                    type: boolean
                    description: Put `address` in the Service's `externalIPs`. Has no effect on a LoadBalancer.
                  certSANs:
                    description: More addresses, DNS names and wildcards for the API server's certificate.
                    items:
                      maxLength: 253
                      type: string
                    maxItems: 64
                    type: array
                  clusterDomain:
                    description: The tenant's DNS domain. Cannot be changed.
                    maxLength: 200
                    pattern: ^([a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?(\.[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?)+)?$
                    type: string
                  serviceCidr:
                    description: The older form of `serviceCidrs`, which wins over it.
                    maxLength: 49
                    type: string
                  serviceCidrs:
                    description: The tenant's Service ranges, one of each family at most, the primary first. Cannot
                      be changed.
                    items:
                      maxLength: 49
                      type: string
                    maxItems: 2
                    type: array
                  podCidr:
                    description: The older form of `podCidrs`, which wins over it.
                    maxLength: 49
                    type: string
                  podCidrs:
                    description: The tenant's pod ranges, under the same rules.
                    items:
                      maxLength: 49
                      type: string
                    maxItems: 2
                    type: array
                  dnsServiceIPs:
                    description: Of the tenant's DNS Service. Unless given, `.10` or `::10` of each Service range.
                    items:
                      maxLength: 45
                      type: string
                    maxItems: 8
                    type: array
                  loadBalancerSourceRanges:
                    description: The clients that a LoadBalancer admits.
                    items:
                      maxLength: 49
                      type: string
                    maxItems: 16
                    type: array
                  loadBalancerClass:
                    maxLength: 317
                    pattern: ^(([a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?(\.[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                    type: string
                    description: Which controller makes the LoadBalancer. Cannot be changed while the Service is
                      one.
                type: object
                description: Addresses, outside and inside the tenant.
              addons:
                description: What runs inside the tenant.
                properties:
                  coreDNS:
                    properties:
                      enabled:
                        type: boolean
                        description: False turns it off, even if the plan has it on.
                      imageRepository:
                        maxLength: 255
                        pattern: ^([a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?(\.[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?)*(:[0-9]{1,5})?(/[a-z0-9]+([-._]+[a-z0-9]+)*)*)?$
                        type: string
                        description: Where the image is, without its name.
                      imageTag:
                        maxLength: 128
                        pattern: ^([A-Za-z0-9_][-A-Za-z0-9_.]*)?$
                        type: string
                        description: The image's tag. Unless given, it follows the version of Kubernetes.
                      replicas:
                        description: How many pods.
                        maximum: 1000
                        minimum: 0
                        type: integer
                      corefile:
                        maxLength: 65536
                        type: string
                        description: The whole Corefile, in place of ours.
                    type: object
                    description: Cluster DNS.
                  kubeProxy:
                    properties:
                      enabled:
                        type: boolean
                        description: False turns it off, even if the plan has it on.
                      imageRepository:
                        maxLength: 255
                        pattern: ^([a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?(\.[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?)*(:[0-9]{1,5})?(/[a-z0-9]+([-._]+[a-z0-9]+)*)*)?$
                        type: string
                        description: Where the image is, without its name.
                      imageTag:
                        maxLength: 128
                        pattern: ^([A-Za-z0-9_][-A-Za-z0-9_.]*)?$
                        type: string
                        description: The image's tag. Unless given, it follows the version of Kubernetes.
                      configuration:
                        description: Fields of a KubeProxyConfiguration, merged over ours.
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                    type: object
                    description: Service routing on the nodes.
                  konnectivity:
                    properties:
                      enabled:
                        type: boolean
                        description: False turns it off, even if the plan has it on.
                      server:
                        properties:
                          port:
                            description: That agents dial, from 1024 to 49151. With NodePort it is the node port
                              too, and is chosen unless given.
                            maximum: 65535
                            minimum: 0
                            type: integer
                          image:
                            description: The image, without its tag.
                            maxLength: 255
                            pattern: ^([a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?(\.[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?)*(:[0-9]{1,5})?(/[a-z0-9]+([-._]+[a-z0-9]+)*)*)?$
                            type: string
                          version:
                            maxLength: 128
                            pattern: ^([A-Za-z0-9_][-A-Za-z0-9_.]*)?$
                            type: string
                            description: The image's tag. Unless given, it follows the version of Kubernetes.
                          resources:
                            type: object
                            description: Of its container.
                            x-kubernetes-preserve-unknown-fields: true
                          securityContext:
                            type: object
                            description: Of its container.
                            x-kubernetes-preserve-unknown-fields: true
                          extraArgs:
                            description: More flags.
                            items:
                              maxLength: 4096
                              pattern: ^([^\x00-\x1f\x7f]+)?$
                              type: string
                            maxItems: 128
                            type: array
                        type: object
                        description: Runs beside the API server.
                      agent:
                        properties:
                          image:
                            description: The image, without its tag.
                            maxLength: 255
                            pattern: ^([a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?(\.[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?)*(:[0-9]{1,5})?(/[a-z0-9]+([-._]+[a-z0-9]+)*)*)?$
                            type: string
                          version:
                            maxLength: 128
                            pattern: ^([A-Za-z0-9_][-A-Za-z0-9_.]*)?$
                            type: string
                            description: The image's tag. Unless given, it follows the version of Kubernetes.
                          mode:
                            description: How the agents run.
                            enum:
                            - DaemonSet
                            - Deployment
                            - ''
                            type: string
                          replicas:
                            maximum: 1000
                            minimum: 0
                            type: integer
                            description: For a Deployment. Unless given, it starts with one, and the count is left
                              to others.
                          hostNetwork:
                            type: boolean
                            description: Run on the nodes' own network.
                          tolerations:
                            description: Of its pods.
                            items:
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                            maxItems: 64
                            type: array
                          resources:
                            type: object
                            description: Of its container.
                            x-kubernetes-preserve-unknown-fields: true
                          extraArgs:
                            description: More flags. They replace ours of the same name.
                            items:
                              maxLength: 4096
                              pattern: ^([^\x00-\x1f\x7f]+)?$
                              type: string
                            maxItems: 128
                            type: array
                        type: object
                        description: Runs on the tenant's nodes.
                    type: object
                    description: A tunnel from the API server to the nodes.
                type: object
              authentication:
                properties:
                  oidc:
                    properties:
                      issuerUrl:
                        maxLength: 2048
                        type: string
                        description: Required. It must equal the tokens' `iss`, even in a final slash.
                      audiences:
                        description: Required. A token must name one of these in `aud`. `{id}` stands for the tenant's
                          id.
                        items:
                          maxLength: 255
                          pattern: ^([^\x00-\x1f\x7f]+)?$
                          type: string
                        maxItems: 16
                        type: array
                      usernameClaim:
                        description: The claim that names the user, who is `oidc:<value>` in the tenant.
                        maxLength: 255
                        pattern: ^([^\x00-\x1f\x7f]+)?$
                        type: string
                      groupsClaim:
                        description: The claim that lists the groups, each of which is `oidc:<value>` in the tenant.
                        maxLength: 255
                        pattern: ^([^\x00-\x1f\x7f]+)?$
                        type: string
                      caBundle:
                        maxLength: 65536
                        type: string
                        description: The CAs of the issuer's certificate, in PEM. Unless given, the public ones.
                      adminGroups:
                        description: Groups as the issuer names them, which get `cluster-admin`. `{id}` stands for
                          the tenant's id.
                        items:
                          maxLength: 255
                          pattern: ^([^\x00-\x1f\x7f]+)?$
                          type: string
                        maxItems: 64
                        type: array
                    type: object
                    description: An OpenID Connect issuer whose tokens the API server accepts. A change restarts
                      no pod.
                type: object
                description: How the tenant's users sign on, beside their kubeconfigs.
              audit:
                properties:
                  level:
                    description: How much of a request is logged. For Secrets and tokens it is never more than `Metadata`.
                    enum:
                    - None
                    - Metadata
                    - Request
                    - RequestResponse
                    - ''
                    type: string
                  webhook:
                    properties:
                      url:
                        maxLength: 2048
                        type: string
                        description: Required. Batches of events are posted to it. Viewers can read it.
                      caBundle:
                        maxLength: 65536
                        type: string
                        description: The CAs of its certificate, in PEM. Unless given, the public ones.
                    type: object
                    description: Also sends the events there.
                type: object
                description: The API server's audit log. It is on if this is present, unless its level is `None`.
              removeFromPlan:
                description: Flags, sidecars, volumes, mounts and ports of the plan to do without, as `extraArgs.apiServer:audit-log-path`.
                items:
                  maxLength: 200
                  pattern: ^((extraArgs\.apiServer|extraArgs\.controllerManager|extraArgs\.scheduler|extraArgs\.kine|additionalVolumeMounts\.apiServer|additionalVolumeMounts\.controllerManager|additionalVolumeMounts\.scheduler|additionalContainers|additionalInitContainers|additionalVolumes|konnectivity\.server\.extraArgs|konnectivity\.agent\.extraArgs|additionalPorts):[-_.A-Za-z0-9]+)?$
                  type: string
                maxItems: 1024
                type: array
            type: object
          status:
            properties:
              tenant:
                description: What Planeyard's database had on the tenant. With it, a database from a backup can
                  be mended.
                properties:
                  id:
                    format: uuid
                    type: string
                  generation:
                    type: integer
                  operationId:
                    description: The operation that began that generation.
                    format: uuid
                    type: string
                  revision:
                    description: It also counts the edits that start no operation.
                    type: integer
                  name:
                    type: string
                  project:
                    type: string
                  projectId:
                    format: uuid
                    type: string
                  projectExternalId:
                    type: string
                  plan:
                    type: string
                  externalId:
                    type: string
                  storageQuota:
                    type: string
                  deletionProtection:
                    type: boolean
                required:
                - id
                - generation
                - operationId
                - revision
                - name
                - project
                - projectId
                - plan
                - deletionProtection
                type: object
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
              kubeadmconfig:
                properties:
                  configmapName:
                    type: string
                  checksum:
                    type: string
                  lastUpdate:
                    format: date-time
                    type: string
                required:
                - configmapName
                - checksum
                - lastUpdate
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
                      checksum:
                        type: string
                      lastUpdate:
                        format: date-time
                        type: string
                    required:
                    - schema
                    - user
                    - checksum
                    - lastUpdate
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
                        - Migrating
                        - WriteLimited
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
                      conditions:
                        items:
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        type: array
                      lastUpdate:
                        format: date-time
                        type: string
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
                      loadBalancer:
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      conditions:
                        items:
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        type: array
                    required:
                    - name
                    - namespace
                    - port
                    type: object
                  ingress:
                    properties:
                      name:
                        type: string
                      namespace:
                        type: string
                      loadBalancer:
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                    required:
                    - name
                    - namespace
                    type: object
                  gateway:
                    properties:
                      routeRef:
                        properties:
                          name:
                            type: string
                        required:
                        - name
                        type: object
                      parents:
                        items:
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        type: array
                      accessPoints:
                        items:
                          properties:
                            type:
                              type: string
                            value:
                              type: string
                            port:
                              type: integer
                          required:
                          - type
                          - value
                          - port
                          type: object
                        type: array
                    required:
                    - routeRef
                    - parents
                    - accessPoints
                    type: object
                required:
                - version
                type: object
              kubeadmPhase:
                properties:
                  bootstrapToken:
                    properties:
                      checksum:
                        type: string
                      lastUpdate:
                        format: date-time
                        type: string
                    required:
                    - checksum
                    - lastUpdate
                    type: object
                required:
                - bootstrapToken
                type: object
              addons:
                properties:
                  coreDNS:
                    properties:
                      enabled:
                        type: boolean
                      lastUpdate:
                        format: date-time
                        type: string
                    required:
                    - enabled
                    type: object
                  kubeProxy:
                    properties:
                      enabled:
                        type: boolean
                      lastUpdate:
                        format: date-time
                        type: string
                    required:
                    - enabled
                    type: object
                  konnectivity:
                    properties:
                      enabled:
                        type: boolean
                      configMap:
                        properties:
                          name:
                            type: string
                          checksum:
                            type: string
                        required:
                        - name
                        - checksum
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
                      kubeconfig:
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
                      service:
                        properties:
                          name:
                            type: string
                          namespace:
                            type: string
                          port:
                            type: integer
                          loadBalancer:
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          conditions:
                            items:
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                            type: array
                        required:
                        - name
                        - namespace
                        - port
                        type: object
                      gateway:
                        properties:
                          routeRef:
                            properties:
                              name:
                                type: string
                            required:
                            - name
                            type: object
                          parents:
                            items:
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                            type: array
                          accessPoints:
                            items:
                              properties:
                                type:
                                  type: string
                                value:
                                  type: string
                                port:
                                  type: integer
                              required:
                              - type
                              - value
                              - port
                              type: object
                            type: array
                        required:
                        - routeRef
                        - parents
                        - accessPoints
                        type: object
                      sa:
                        properties:
                          name:
                            type: string
                          namespace:
                            type: string
                          lastUpdate:
                            format: date-time
                            type: string
                        required:
                        - name
                        - lastUpdate
                        type: object
                      clusterrolebinding:
                        properties:
                          name:
                            type: string
                          namespace:
                            type: string
                          lastUpdate:
                            format: date-time
                            type: string
                        required:
                        - name
                        - lastUpdate
                        type: object
                      agent:
                        properties:
                          name:
                            type: string
                          namespace:
                            type: string
                          lastUpdate:
                            format: date-time
                            type: string
                          mode:
                            type: string
                        required:
                        - name
                        - lastUpdate
                        - mode
                        type: object
                    required:
                    - enabled
                    type: object
                required:
                - coreDNS
                - kubeProxy
                - konnectivity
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
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: datastores.kamaji.clastix.io
  labels:
    app.kubernetes.io/managed-by: planeyard
spec:
  group: kamaji.clastix.io
  scope: Cluster
  names:
    kind: DataStore
    listKind: DataStoreList
    plural: datastores
    singular: datastore
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources:
      status: {}
    additionalPrinterColumns:
    - name: Driver
      type: string
      jsonPath: .spec.driver
    - name: Ready
      type: boolean
      jsonPath: .status.ready
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    schema:
      openAPIV3Schema:
        type: object
        description: Served by Planeyard.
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
              driver:
                enum:
                - etcd
                - MySQL
                - PostgreSQL
                - NATS
                - SQLite
                type: string
                description: MySQL also stands for MariaDB. Cannot be changed.
              endpoints:
                description: '`host:port`. Every driver but etcd uses only the first, and SQLite has none.'
                items:
                  maxLength: 261
                  pattern: ^(([a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?(\.[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?)*\.?|\[[0-9a-fA-F:]+\]):[0-9]{1,5})?$
                  type: string
                maxItems: 16
                type: array
              basicAuth:
                properties:
                  username:
                    properties:
                      content:
                        maxLength: 131072
                        type: string
                        description: In base64. It wins over a reference, and is never returned.
                      secretReference:
                        properties:
                          name:
                            description: Of a Secret on the management cluster.
                            maxLength: 253
                            pattern: ^([a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?(\.[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?)*)?$
                            type: string
                          namespace:
                            description: Of that Secret.
                            maxLength: 63
                            pattern: ^([a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?)?$
                            type: string
                          keyPath:
                            description: Its key.
                            maxLength: 255
                            pattern: ^([^\x00-\x1f\x7f]+)?$
                            type: string
                        required:
                        - name
                        - namespace
                        - keyPath
                        type: object
                        description: Read again at each check of the store.
                    type: object
                    description: Of an account that can make databases and logins.
                  password:
                    properties:
                      content:
                        maxLength: 131072
                        type: string
                        description: In base64. It wins over a reference, and is never returned.
                      secretReference:
                        properties:
                          name:
                            description: Of a Secret on the management cluster.
                            maxLength: 253
                            pattern: ^([a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?(\.[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?)*)?$
                            type: string
                          namespace:
                            description: Of that Secret.
                            maxLength: 63
                            pattern: ^([a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?)?$
                            type: string
                          keyPath:
                            description: Its key.
                            maxLength: 255
                            pattern: ^([^\x00-\x1f\x7f]+)?$
                            type: string
                        required:
                        - name
                        - namespace
                        - keyPath
                        type: object
                        description: Read again at each check of the store.
                    type: object
                    description: Of that account.
                required:
                - username
                - password
                type: object
                description: Planeyard's login. On NATS it is the tenant's too.
              tlsConfig:
                properties:
                  certificateAuthority:
                    properties:
                      certificate:
                        properties:
                          content:
                            maxLength: 131072
                            type: string
                            description: In base64. It wins over a reference, and is never returned.
                          secretReference:
                            properties:
                              name:
                                description: Of a Secret on the management cluster.
                                maxLength: 253
                                pattern: ^([a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?(\.[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?)*)?$
                                type: string
                              namespace:
                                description: Of that Secret.
                                maxLength: 63
                                pattern: ^([a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?)?$
                                type: string
                              keyPath:
                                description: Its key.
                                maxLength: 255
                                pattern: ^([^\x00-\x1f\x7f]+)?$
                                type: string
                            required:
                            - name
                            - namespace
                            - keyPath
                            type: object
                            description: Read again at each check of the store.
                        type: object
                        description: PEM; several may follow each other.
                      privateKey:
                        properties:
                          content:
                            maxLength: 131072
                            type: string
                            description: In base64. It wins over a reference, and is never returned.
                          secretReference:
                            properties:
                              name:
                                description: Of a Secret on the management cluster.
                                maxLength: 253
                                pattern: ^([a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?(\.[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?)*)?$
                                type: string
                              namespace:
                                description: Of that Secret.
                                maxLength: 63
                                pattern: ^([a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?)?$
                                type: string
                              keyPath:
                                description: Its key.
                                maxLength: 255
                                pattern: ^([^\x00-\x1f\x7f]+)?$
                                type: string
                            required:
                            - name
                            - namespace
                            - keyPath
                            type: object
                            description: Read again at each check of the store.
                        type: object
                        description: With it each tenant gets a client certificate of its own. etcd needs it.
                    required:
                    - certificate
                    type: object
                    description: What the server's certificate is checked against.
                  clientCertificate:
                    properties:
                      certificate:
                        properties:
                          content:
                            maxLength: 131072
                            type: string
                            description: In base64. It wins over a reference, and is never returned.
                          secretReference:
                            properties:
                              name:
                                description: Of a Secret on the management cluster.
                                maxLength: 253
                                pattern: ^([a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?(\.[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?)*)?$
                                type: string
                              namespace:
                                description: Of that Secret.
                                maxLength: 63
                                pattern: ^([a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?)?$
                                type: string
                              keyPath:
                                description: Its key.
                                maxLength: 255
                                pattern: ^([^\x00-\x1f\x7f]+)?$
                                type: string
                            required:
                            - name
                            - namespace
                            - keyPath
                            type: object
                            description: Read again at each check of the store.
                        type: object
                        description: PEM.
                      privateKey:
                        properties:
                          content:
                            maxLength: 131072
                            type: string
                            description: In base64. It wins over a reference, and is never returned.
                          secretReference:
                            properties:
                              name:
                                description: Of a Secret on the management cluster.
                                maxLength: 253
                                pattern: ^([a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?(\.[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?)*)?$
                                type: string
                              namespace:
                                description: Of that Secret.
                                maxLength: 63
                                pattern: ^([a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?)?$
                                type: string
                              keyPath:
                                description: Its key.
                                maxLength: 255
                                pattern: ^([^\x00-\x1f\x7f]+)?$
                                type: string
                            required:
                            - name
                            - namespace
                            - keyPath
                            type: object
                            description: Read again at each check of the store.
                        type: object
                        description: 'PEM, not encrypted: PKCS#1, EC or PKCS#8.'
                    required:
                    - certificate
                    - privateKey
                    type: object
                    description: Planeyard's own. No tenant gets it.
                  tenantCertificate:
                    properties:
                      certificate:
                        properties:
                          content:
                            maxLength: 131072
                            type: string
                            description: In base64. It wins over a reference, and is never returned.
                          secretReference:
                            properties:
                              name:
                                description: Of a Secret on the management cluster.
                                maxLength: 253
                                pattern: ^([a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?(\.[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?)*)?$
                                type: string
                              namespace:
                                description: Of that Secret.
                                maxLength: 63
                                pattern: ^([a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?)?$
                                type: string
                              keyPath:
                                description: Its key.
                                maxLength: 255
                                pattern: ^([^\x00-\x1f\x7f]+)?$
                                type: string
                            required:
                            - name
                            - namespace
                            - keyPath
                            type: object
                            description: Read again at each check of the store.
                        type: object
                        description: PEM.
                      privateKey:
                        properties:
                          content:
                            maxLength: 131072
                            type: string
                            description: In base64. It wins over a reference, and is never returned.
                          secretReference:
                            properties:
                              name:
                                description: Of a Secret on the management cluster.
                                maxLength: 253
                                pattern: ^([a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?(\.[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?)*)?$
                                type: string
                              namespace:
                                description: Of that Secret.
                                maxLength: 63
                                pattern: ^([a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?)?$
                                type: string
                              keyPath:
                                description: Its key.
                                maxLength: 255
                                pattern: ^([^\x00-\x1f\x7f]+)?$
                                type: string
                            required:
                            - name
                            - namespace
                            - keyPath
                            type: object
                            description: Read again at each check of the store.
                        type: object
                        description: 'PEM, not encrypted: PKCS#1, EC or PKCS#8.'
                    required:
                    - certificate
                    - privateKey
                    type: object
                    description: One with no admin rights, for all tenants of a server that asks for client certificates.
                  verifyHostname:
                    type: boolean
                    description: On PostgreSQL, false takes a certificate of that CA whatever it names. Use it only
                      with a CA of one server.
                required:
                - certificateAuthority
                type: object
                description: With it, TLS is required and the server's name is checked.
              sqlite:
                description: Where SQLite's files are.
                properties:
                  ephemeral:
                    description: Keep the data on the pod's own disk, so that it is lost with the pod.
                    type: boolean
                  existingClaim:
                    maxLength: 120
                    pattern: ^(([a-z0-9]|\{name\})(([-.a-z0-9]|\{name\})*([a-z0-9]|\{name\}))?)?$
                    type: string
                    description: A claim in each tenant's namespace. `{name}` stands for the tenant's name.
                  storageClassName:
                    maxLength: 253
                    pattern: ^([a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?(\.[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?)*)?$
                    type: string
                    description: Of new claims. Unless given, the cluster's default.
                  size:
                    description: Of new claims, or the limit of the ephemeral volume.
                    type: string
                type: object
              adminDatabase:
                maxLength: 63
                pattern: ^([-_A-Za-z0-9]+)?$
                type: string
                description: On PostgreSQL, the database that Planeyard's login connects to. Unless given, `postgres`.
              capacity:
                maximum: 1000000
                minimum: 0
                type: integer
                description: The most tenants that it takes. Unless given there is no limit, but NATS takes one.
              sizeLimit:
                type: string
                description: What its data may take on the server, old versions included. Unless given, etcd's quota;
                  SQL then has none.
              cordoned:
                description: Take no new tenants.
                type: boolean
              compactionIntervalSeconds:
                description: Old versions of objects are gone within two of these. A change restarts the tenants
                  that run kine.
                maximum: 86400
                minimum: 1
                type: integer
              failoverCidrs:
                description: Where its name may lead after a failover. Unless given, the private /16 that its address
                  is in now.
                items:
                  maxLength: 49
                  type: string
                maxItems: 32
                type: array
            required:
            - driver
            type: object
          status:
            properties:
              ready:
                type: boolean
              observedGeneration:
                type: integer
              usedBy:
                items:
                  type: string
                type: array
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
            required:
            - ready
            type: object
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: kubeconfiggenerators.kamaji.clastix.io
  labels:
    app.kubernetes.io/managed-by: planeyard
spec:
  group: kamaji.clastix.io
  scope: Cluster
  names:
    kind: KubeconfigGenerator
    listKind: KubeconfigGeneratorList
    plural: kubeconfiggenerators
    singular: kubeconfiggenerator
    shortNames:
    - kc
    categories:
    - kamaji
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources:
      status: {}
    additionalPrinterColumns:
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    schema:
      openAPIV3Schema:
        type: object
        description: Served by Planeyard.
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
              namespaceSelector:
                properties:
                  matchLabels:
                    description: As in a label selector.
                    maxProperties: 64
                    type: object
                    additionalProperties:
                      maxLength: 63
                      pattern: ^(([A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?)?$
                      type: string
                  matchExpressions:
                    description: As in a label selector.
                    items:
                      properties:
                        key:
                          description: The label.
                          maxLength: 317
                          pattern: ^(([a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?(\.[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                          type: string
                        operator:
                          description: As in a label selector.
                          enum:
                          - In
                          - NotIn
                          - Exists
                          - DoesNotExist
                          type: string
                        values:
                          description: For `In` and `NotIn`.
                          items:
                            maxLength: 63
                            pattern: ^(([A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?)?$
                            type: string
                          maxItems: 256
                          type: array
                      required:
                      - key
                      - operator
                      type: object
                    maxItems: 64
                    type: array
                type: object
                description: Unless given, every namespace.
              tenantControlPlaneSelector:
                properties:
                  matchLabels:
                    description: As in a label selector.
                    maxProperties: 64
                    type: object
                    additionalProperties:
                      maxLength: 63
                      pattern: ^(([A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?)?$
                      type: string
                  matchExpressions:
                    description: As in a label selector.
                    items:
                      properties:
                        key:
                          description: The label.
                          maxLength: 317
                          pattern: ^(([a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?(\.[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                          type: string
                        operator:
                          description: As in a label selector.
                          enum:
                          - In
                          - NotIn
                          - Exists
                          - DoesNotExist
                          type: string
                        values:
                          description: For `In` and `NotIn`.
                          items:
                            maxLength: 63
                            pattern: ^(([A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?)?$
                            type: string
                          maxItems: 256
                          type: array
                      required:
                      - key
                      - operator
                      type: object
                    maxItems: 64
                    type: array
                type: object
                description: Unless given, every tenant.
              user:
                properties:
                  stringValue:
                    maxLength: 255
                    pattern: ^([^\x00-\x1f\x7f]+)?$
                    type: string
                    description: The name itself.
                  fromDefinition:
                    maxLength: 255
                    pattern: ^([^\x00-\x1f\x7f]+)?$
                    type: string
                    description: The dotted path to a text in the TenantControlPlane, such as `metadata.name`.
                type: object
                description: The user that the certificate names.
              groups:
                description: That user's groups.
                items:
                  properties:
                    stringValue:
                      maxLength: 255
                      pattern: ^([^\x00-\x1f\x7f]+)?$
                      type: string
                      description: The name itself.
                    fromDefinition:
                      maxLength: 255
                      pattern: ^([^\x00-\x1f\x7f]+)?$
                      type: string
                      description: The dotted path to a text in the TenantControlPlane, such as `metadata.name`.
                  type: object
                maxItems: 64
                type: array
              controlPlaneEndpointFrom:
                description: The key of the admin kubeconfig's Secret whose server it names.
                enum:
                - admin.conf
                - admin.svc
                - super-admin.conf
                - super-admin.svc
                - ''
                type: string
            required:
            - user
            type: object
          status:
            properties:
              resources:
                type: integer
              availableResources:
                type: integer
              errors:
                items:
                  properties:
                    resource:
                      type: string
                    message:
                      type: string
                  required:
                  - resource
                  - message
                  type: object
                type: array
              observedGeneration:
                type: integer
            required:
            - resources
            - availableResources
            - observedGeneration
            type: object
