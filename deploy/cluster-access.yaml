# Generated from the chart's rules by `make generate`.
apiVersion: v1
kind: ServiceAccount
metadata: {name: planeyard, namespace: kube-system}
---
apiVersion: v1
kind: Secret
metadata:
  name: planeyard
  namespace: kube-system
  annotations: {kubernetes.io/service-account.name: planeyard}
type: kubernetes.io/service-account-token
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: planeyard}
rules:
- apiGroups: ['']
  resources: [namespaces, pods, services, secrets, configmaps, persistentvolumeclaims]
  verbs: [list, watch]
- apiGroups: ['']
  resources: [namespaces]
  resourceNames: [kube-system]
  verbs: [get]
- apiGroups: ['']
  resources: [nodes]
  verbs: [list]
- apiGroups: ['']
  resources: [events]
  verbs: [create]
- apiGroups: [apps]
  resources: [deployments]
  verbs: [list, watch]
- apiGroups: [policy]
  resources: [poddisruptionbudgets]
  verbs: [list, watch]
- apiGroups: [networking.k8s.io]
  resources: [networkpolicies, ingresses]
  verbs: [list, watch]
- apiGroups: [gateway.networking.k8s.io]
  resources: [tlsroutes]
  verbs: [list, watch]
- apiGroups: [kamaji.clastix.io]
  resources: [tenantcontrolplanes, datastores]
  verbs: [list, watch]
- apiGroups: [apiextensions.k8s.io]
  resources: [customresourcedefinitions]
  resourceNames: [tenantcontrolplanes.kamaji.clastix.io, datastores.kamaji.clastix.io]
  verbs: [get]
- apiGroups: ['']
  resources: [namespaces]
  verbs: [get, list, create, patch, delete]
- apiGroups: ['']
  resources: [services, secrets, configmaps]
  verbs: [get, list, create, patch, delete]
- apiGroups: ['']
  resources: [events]
  verbs: [create, list]
- apiGroups: [apps]
  resources: [deployments]
  verbs: [get, list, create, patch, delete]
- apiGroups: [policy]
  resources: [poddisruptionbudgets]
  verbs: [get, list, create, patch, delete]
- apiGroups: [networking.k8s.io]
  resources: [networkpolicies, ingresses]
  verbs: [get, list, create, patch, delete]
- apiGroups: [gateway.networking.k8s.io]
  resources: [tlsroutes]
  verbs: [get, list, create, patch, delete]
- apiGroups: [gateway.networking.k8s.io]
  resources: [gateways]
  verbs: [get]
- apiGroups: [kamaji.clastix.io]
  resources: [tenantcontrolplanes]
  verbs: [get, create, patch, update, delete]
- apiGroups: [kamaji.clastix.io]
  resources: [datastores]
  verbs: [get, update]
- apiGroups: [kamaji.clastix.io]
  resources: [tenantcontrolplanes/status, tenantcontrolplanes/finalizers, datastores/status]
  verbs: [update]
- apiGroups: [apiextensions.k8s.io]
  resources: [customresourcedefinitions]
  resourceNames: [tenantcontrolplanes.kamaji.clastix.io, datastores.kamaji.clastix.io]
  verbs: [get]
- apiGroups: ['']
  resources: [nodes]
  verbs: [list]
- apiGroups: [networking.k8s.io]
  resources: [servicecidrs]
  verbs: [list]
- apiGroups: [discovery.k8s.io]
  resources: [endpointslices]
  verbs: [list]
- apiGroups: ['']
  resources: [pods, persistentvolumeclaims]
  verbs: [get, list, create, patch, delete]
- apiGroups: ['']
  resources: [pods/log]
  verbs: [get]
- apiGroups: ['']
  resources: [persistentvolumes]
  verbs: [get, list, patch]
- apiGroups: [storage.k8s.io]
  resources: [storageclasses]
  verbs: [list]
- apiGroups: [apiextensions.k8s.io]
  resources: [customresourcedefinitions]
  resourceNames: [tenantcontrolplanes.kamaji.clastix.io, datastores.kamaji.clastix.io]
  verbs: [get, create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: planeyard}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: planeyard}
subjects:
- {kind: ServiceAccount, name: planeyard, namespace: kube-system}
