# A CNI for a plan's `manifests`: planeyard plans set-manifest standard cni --file examples/cni/kube-router.yaml
# kube-router gives each node's pods a bridge, routes between the nodes, and enforces NetworkPolicy. Services stay with
# kube-proxy. It needs the plugins `bridge` and `host-local` in /opt/cni/bin, which the kubelet's package installs.
apiVersion: v1
kind: ServiceAccount
metadata: {name: kube-router, namespace: kube-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: kube-router}
rules:
  - {apiGroups: [""], resources: [nodes, namespaces, pods, services, endpoints], verbs: &read [get, list, watch]}
  - {apiGroups: [discovery.k8s.io], resources: [endpointslices], verbs: *read}
  - {apiGroups: [networking.k8s.io], resources: [networkpolicies], verbs: *read}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: kube-router}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: kube-router}
subjects:
  - {kind: ServiceAccount, name: kube-router, namespace: kube-system}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: kube-router, namespace: kube-system}
data:
  # kube-router adds the node's own range to this.
  pods.conflist: |
    {
      "cniVersion": "0.4.0",
      "name": "pods",
      "plugins": [
        {"type": "bridge", "bridge": "kube-bridge", "isDefaultGateway": true, "hairpinMode": true, "ipam": {"type": "host-local"}}
      ]
    }
  # With the endpoint it depends on no Service, and so not on kube-proxy.
  kubeconfig: |
    apiVersion: v1
    kind: Config
    current-context: own
    contexts: [{name: own, context: {cluster: own, user: own}}]
    clusters:
      - name: own
        cluster:
          server: ${planeyard.endpoint}
          certificate-authority: /var/run/secrets/kubernetes.io/serviceaccount/ca.crt
    users:
      - name: own
        user: {tokenFile: /var/run/secrets/kubernetes.io/serviceaccount/token}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: kube-router, namespace: kube-system}
spec:
  selector:
    matchLabels: {k8s-app: kube-router}
  template:
    metadata:
      labels: {k8s-app: kube-router}
    spec:
      serviceAccountName: kube-router
      priorityClassName: system-node-critical
      hostNetwork: true
      nodeSelector: {kubernetes.io/os: linux}
      # A node is tainted until it has a CNI.
      tolerations: [{operator: Exists}]
      initContainers:
        - name: install
          image: &image docker.io/cloudnativelabs/kube-router:v2.1.0
          # The container runtime must never read half a file.
          command: [sh, -c, "cp /config/pods.conflist /cni/new && mv /cni/new /cni/10-kube-router.conflist"]
          volumeMounts: &mounts
            - {name: config, mountPath: /config}
            - {name: cni, mountPath: /cni}
            - {name: xtables-lock, mountPath: /run/xtables.lock}
            - {name: modules, mountPath: /lib/modules, readOnly: true}
      containers:
        - name: kube-router
          image: *image
          args:
            - --kubeconfig=/config/kubeconfig
            - --run-service-proxy=false
            - --service-cluster-ip-range=${planeyard.serviceCidr}
            - --bgp-graceful-restart
          env:
            - {name: KUBE_ROUTER_CNI_CONF_FILE, value: /cni/10-kube-router.conflist}
            - {name: NODE_NAME, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}
          securityContext: {privileged: true}
          resources:
            requests: {cpu: 50m, memory: 64Mi}
          volumeMounts: *mounts
      volumes:
        - {name: config, configMap: {name: kube-router}}
        - {name: cni, hostPath: {path: /etc/cni/net.d, type: DirectoryOrCreate}}
        - {name: xtables-lock, hostPath: {path: /run/xtables.lock, type: FileOrCreate}}
        - {name: modules, hostPath: {path: /lib/modules}}
