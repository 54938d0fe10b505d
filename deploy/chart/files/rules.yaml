# What each process may do on the management cluster. Server-side apply needs create and patch.
dispatcher:
  - {apiGroups: [""], resources: [namespaces, pods, services, secrets, configmaps, persistentvolumeclaims], verbs: [list, watch]}
  - {apiGroups: [""], resources: [namespaces], resourceNames: [kube-system], verbs: [get]}
  - {apiGroups: [""], resources: [nodes], verbs: [list]}
  - {apiGroups: [""], resources: [events], verbs: [create]}
  - {apiGroups: [apps], resources: [deployments], verbs: [list, watch]}
  - {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [list, watch]}
  - {apiGroups: [networking.k8s.io], resources: [networkpolicies, ingresses], verbs: [list, watch]}
  - {apiGroups: [gateway.networking.k8s.io], resources: [tlsroutes], verbs: [list, watch]}
  - {apiGroups: [kamaji.clastix.io], resources: [tenantcontrolplanes, datastores, kubeconfiggenerators], verbs: [list, watch]}
  - &read-crds
    apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    resourceNames: [tenantcontrolplanes.kamaji.clastix.io, datastores.kamaji.clastix.io, kubeconfiggenerators.kamaji.clastix.io]
    verbs: [get]

worker:
  - {apiGroups: [""], resources: [namespaces], verbs: [get, list, create, patch, delete]}
  - {apiGroups: [""], resources: [services, secrets, configmaps], verbs: &manage [get, list, create, patch, delete]}
  - {apiGroups: [""], resources: [events], verbs: [create, list]}
  - {apiGroups: [apps], resources: [deployments], verbs: *manage}
  - {apiGroups: [apps], resources: [replicasets], verbs: [list]}
  - {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: *manage}
  - {apiGroups: [networking.k8s.io], resources: [networkpolicies, ingresses], verbs: *manage}
  - {apiGroups: [gateway.networking.k8s.io], resources: [tlsroutes], verbs: *manage}
  - {apiGroups: [gateway.networking.k8s.io], resources: [gateways], verbs: [get]}
  - {apiGroups: [kamaji.clastix.io], resources: [tenantcontrolplanes], verbs: [get, create, patch, update, delete]}
  - {apiGroups: [kamaji.clastix.io], resources: [datastores], verbs: [get, update]}
  - {apiGroups: [kamaji.clastix.io], resources: [tenantcontrolplanes/status, tenantcontrolplanes/finalizers, datastores/status, kubeconfiggenerators/status], verbs: [update]}
  - {apiGroups: [kamaji.clastix.io], resources: [kubeconfiggenerators], verbs: [list]}
  - {apiGroups: [admissionregistration.k8s.io], resources: [validatingwebhookconfigurations], resourceNames: [planeyard], verbs: [get, create, patch]}
  - *read-crds
  # These give the cluster's own ranges, and where a datastore's Service leads.
  - {apiGroups: [""], resources: [nodes], verbs: [list]}
  - {apiGroups: [networking.k8s.io], resources: [servicecidrs], verbs: [list]}
  - {apiGroups: [discovery.k8s.io], resources: [endpointslices], verbs: [list]}
  # Pods check the isolation and the datastores, and callers read their logs. The rest is for SQLite: its volumes, and the pod that erases one.
  - {apiGroups: [""], resources: [pods, persistentvolumeclaims], verbs: *manage}
  - {apiGroups: [""], resources: [pods/log], verbs: [get]}
  - {apiGroups: [""], resources: [persistentvolumes], verbs: [get, list, patch]}
  - {apiGroups: [storage.k8s.io], resources: [storageclasses], verbs: [list]}

setup:
  - <<: *read-crds
    verbs: [get, create, patch]
