apiVersion: v1
kind: Service
metadata:
  labels:
    kamaji.clastix.io/component: service
    kamaji.clastix.io/name: acme
    kamaji.clastix.io/project: kamaji
    planeyard.io/tenant-id: 00000000-0000-0000-0000-000000000001
  name: acme
  namespace: tenant-acme
  ownerReferences:
  - apiVersion: kamaji.clastix.io/v1alpha1
    kind: TenantControlPlane
    name: acme
    uid: u
spec:
  clusterIP: 10.0.0.10
  ipFamilyPolicy: PreferDualStack
  ports:
  - name: kube-apiserver
    port: 6443
    protocol: TCP
    targetPort: 6443
  - name: konnectivity-server
    port: 8132
    protocol: TCP
    targetPort: 8132
  selector:
    kamaji.clastix.io/name: acme
  type: ClusterIP
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  labels:
    kamaji.clastix.io/component: network-policy
    kamaji.clastix.io/name: acme
    kamaji.clastix.io/project: kamaji
    planeyard.io/tenant-id: 00000000-0000-0000-0000-000000000001
  name: acme
  namespace: tenant-acme
  ownerReferences:
  - apiVersion: kamaji.clastix.io/v1alpha1
    kind: TenantControlPlane
    name: acme
    uid: u
spec:
  egress:
  - ports:
    - port: 53
      protocol: TCP
    to:
    - ipBlock:
        cidr: 10.0.0.53/32
  - ports:
    - port: 2379
      protocol: TCP
    to:
    - ipBlock:
        cidr: 10.0.0.2/32
  - to:
    - ipBlock:
        cidr: 0.0.0.0/0
        except:
        - 0.0.0.0/8
        - 10.0.0.0/8
        - 100.64.0.0/10
        - 127.0.0.0/8
        - 168.63.129.16/32
        - 169.254.0.0/16
        - 172.16.0.0/12
        - 192.0.0.0/24
        - 192.168.0.0/16
        - 198.18.0.0/15
        - 203.0.113.0/24
        - 224.0.0.0/3
    - ipBlock:
        cidr: 2000::/3
        except:
        - 2001::/32
        - 2002::/16
  - to:
    - ipBlock:
        cidr: 10.9.0.0/16
  ingress:
  - ports:
    - port: 6443
      protocol: TCP
    - port: 8132
      protocol: TCP
    - port: 8135
      protocol: TCP
  podSelector:
    matchLabels:
      kamaji.clastix.io/name: acme
  policyTypes:
  - Ingress
  - Egress
---
apiVersion: apps/v1
kind: Deployment
metadata:
  labels:
    kamaji.clastix.io/component: deployment
    kamaji.clastix.io/name: acme
    kamaji.clastix.io/project: kamaji
    planeyard.io/tenant-id: 00000000-0000-0000-0000-000000000001
  name: acme
  namespace: tenant-acme
  ownerReferences:
  - apiVersion: kamaji.clastix.io/v1alpha1
    kind: TenantControlPlane
    name: acme
    uid: u
spec:
  replicas: 2
  revisionHistoryLimit: 2
  selector:
    matchLabels:
      kamaji.clastix.io/name: acme
  strategy:
    rollingUpdate:
      maxSurge: 100%
      maxUnavailable: 0
    type: RollingUpdate
  template:
    metadata:
      annotations:
        kubectl.kubernetes.io/default-container: kube-apiserver
        planeyard.io/apiserver-proxy: "defaults\n  mode tcp\n  option tcpka\n  timeout\
          \ connect 3s\n  timeout client 30s\n  timeout server 30s\n  timeout tunnel\
          \ 24h\n  timeout client-fin 30s\nglobal\n  nbthread 1\n  fd-hard-limit 50000\n\
          \  set-var proc.started date()\nlisten tunnel\n  bind unix@/run/konnectivity/konnectivity-server.socket\
          \ mode 600\n  tcp-request content reject if { date(),sub(proc.started) lt\
          \ 60 } { nbsrv(agents) eq 0 }\n  server konnectivity unix@/run/konnectivity/behind-proxy.socket\n\
          backend agents\n  option httpchk GET /readyz\n  server konnectivity 127.0.0.1:8134\
          \ check inter 2s downinter 500ms rise 1 fall 2\nlisten unwrap\n  bind :8135\
          \ ssl crt /etc/apiserver-proxy/tls.pem\n  server api 127.0.0.1:6443\n"
        storage.kamaji.clastix.io/certificate: CHECKSUM
        storage.kamaji.clastix.io/config: CHECKSUM
      labels:
        component.kamaji.clastix.io/api-server-certificate: CHECKSUM
        component.kamaji.clastix.io/api-server-kubelet-client-certificate: CHECKSUM
        component.kamaji.clastix.io/apiserver-proxy-certificate: CHECKSUM
        component.kamaji.clastix.io/ca: CHECKSUM
        component.kamaji.clastix.io/controller-manager-kubeconfig: CHECKSUM
        component.kamaji.clastix.io/datastore: etcd
        component.kamaji.clastix.io/encryption-config: CHECKSUM
        component.kamaji.clastix.io/front-proxy-ca-certificate: CHECKSUM
        component.kamaji.clastix.io/front-proxy-client-certificate: CHECKSUM
        component.kamaji.clastix.io/konnectivity-kubeconfig: CHECKSUM
        component.kamaji.clastix.io/scheduler-kubeconfig: CHECKSUM
        component.kamaji.clastix.io/service-account: CHECKSUM
        kamaji.clastix.io/component: deployment
        kamaji.clastix.io/name: acme
        kamaji.clastix.io/project: kamaji
        planeyard.io/tenant-id: 00000000-0000-0000-0000-000000000001
    spec:
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
          - podAffinityTerm:
              labelSelector:
                matchLabels:
                  kamaji.clastix.io/name: acme
              matchLabelKeys:
              - pod-template-hash
              topologyKey: kubernetes.io/hostname
            weight: 100
          - podAffinityTerm:
              labelSelector:
                matchLabels:
                  kamaji.clastix.io/name: acme
              matchLabelKeys:
              - pod-template-hash
              topologyKey: topology.kubernetes.io/zone
            weight: 100
      automountServiceAccountToken: false
      containers:
      - args:
        - --advertise-address=fd00::10
        - --allow-privileged=true
        - --authentication-config=/etc/kubernetes/pki/planeyard/authentication.json
        - --authorization-mode=Node,RBAC
        - --client-ca-file=/etc/kubernetes/pki/ca.crt
        - --egress-selector-config-file=/etc/kubernetes/konnectivity/configurations/egress-selector-configuration.yaml
        - --enable-admission-plugins=CertificateApproval,CertificateSigning,CertificateSubjectRestriction,DefaultIngressClass,DefaultStorageClass,DefaultTolerationSeconds,LimitRanger,MutatingAdmissionWebhook,NamespaceLifecycle,PersistentVolumeClaimResize,Priority,ResourceQuota,RuntimeClass,ServiceAccount,StorageObjectInUseProtection,TaintNodesByCondition,ValidatingAdmissionWebhook,NodeRestriction
        - --enable-bootstrap-token-auth=true
        - --encryption-provider-config=/etc/kubernetes/pki/encryption.yaml
        - --endpoint-reconciler-type=none
        - --etcd-cafile=/etc/kubernetes/pki/etcd/ca.crt
        - --etcd-certfile=/etc/kubernetes/pki/etcd/server.crt
        - --etcd-compaction-interval=876000h
        - --etcd-keyfile=/etc/kubernetes/pki/etcd/server.key
        - --etcd-prefix=/t1
        - --etcd-servers=https://10.0.0.2:2379,https://[fd00::3]:2379
        - --kubelet-client-certificate=/etc/kubernetes/pki/apiserver-kubelet-client.crt
        - --kubelet-client-key=/etc/kubernetes/pki/apiserver-kubelet-client.key
        - --kubelet-preferred-address-types=InternalIP,ExternalIP,Hostname
        - --proxy-client-cert-file=/etc/kubernetes/pki/front-proxy-client.crt
        - --proxy-client-key-file=/etc/kubernetes/pki/front-proxy-client.key
        - --requestheader-allowed-names=front-proxy-client
        - --requestheader-client-ca-file=/etc/kubernetes/pki/front-proxy-ca.crt
        - --requestheader-extra-headers-prefix=X-Remote-Extra-
        - --requestheader-group-headers=X-Remote-Group
        - --requestheader-username-headers=X-Remote-User
        - --secure-port=6443
        - --service-account-issuer=https://kubernetes.default.svc.cluster.local
        - --service-account-jwks-uri=https://kubernetes.default.svc.cluster.local/openid/v1/jwks
        - --service-account-key-file=/etc/kubernetes/pki/sa.pub
        - --service-account-signing-key-file=/etc/kubernetes/pki/sa.key
        - --service-cluster-ip-range=fd00:96::/108,10.96.0.0/16
        - --shutdown-delay-duration=10s
        - --shutdown-send-retry-after=true
        - --shutdown-watch-termination-grace-period=1s
        - --tls-cert-file=/etc/kubernetes/pki/apiserver.crt
        - --tls-private-key-file=/etc/kubernetes/pki/apiserver.key
        command:
        - kube-apiserver
        image: registry.k8s.io/kube-apiserver:v1.34.3
        livenessProbe:
          failureThreshold: 6
          httpGet:
            path: /livez?exclude=etcd
            port: 6443
            scheme: HTTPS
          initialDelaySeconds: 240
          periodSeconds: 10
          timeoutSeconds: 5
        name: kube-apiserver
        readinessProbe:
          failureThreshold: 5
          httpGet:
            path: /readyz
            port: 6443
            scheme: HTTPS
          periodSeconds: 1
          timeoutSeconds: 5
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            add:
            - NET_BIND_SERVICE
            drop:
            - ALL
          readOnlyRootFilesystem: true
          runAsGroup: 65534
          runAsNonRoot: true
          runAsUser: 65534
          seccompProfile:
            type: RuntimeDefault
        terminationMessagePolicy: FallbackToLogsOnError
        volumeMounts:
        - mountPath: /etc/kubernetes/pki
          name: etc-kubernetes-pki
          readOnly: true
        - mountPath: /etc/ca-certificates
          name: etc-ca-certificates
          readOnly: true
        - mountPath: /usr/share/ca-certificates
          name: etc-ca-certificates
          readOnly: true
        - mountPath: /usr/local/share/ca-certificates
          name: etc-ca-certificates
          readOnly: true
        - mountPath: /etc/kubernetes/konnectivity/configurations
          name: egress-selector-configuration
          readOnly: true
        - mountPath: /run/konnectivity
          name: konnectivity-uds
      - args:
        - --authentication-kubeconfig=/etc/kubernetes/scheduler.conf
        - --authentication-skip-lookup=true
        - --authorization-kubeconfig=/etc/kubernetes/scheduler.conf
        - --bind-address=0.0.0.0
        - --client-ca-file=/etc/kubernetes/planeyard/ca.crt
        - --kubeconfig=/etc/kubernetes/scheduler.conf
        - --leader-elect=true
        - --leader-elect-lease-duration=90s
        - --leader-elect-renew-deadline=80s
        command:
        - kube-scheduler
        image: registry.k8s.io/kube-scheduler:v1.34.3
        livenessProbe:
          failureThreshold: 6
          httpGet:
            path: /healthz
            port: 10259
            scheme: HTTPS
          periodSeconds: 10
          timeoutSeconds: 5
        name: kube-scheduler
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
          readOnlyRootFilesystem: true
          runAsGroup: 65534
          runAsNonRoot: true
          runAsUser: 65534
          seccompProfile:
            type: RuntimeDefault
        startupProbe:
          failureThreshold: 300
          httpGet:
            path: /healthz
            port: 10259
            scheme: HTTPS
          periodSeconds: 1
          timeoutSeconds: 5
        terminationMessagePolicy: FallbackToLogsOnError
        volumeMounts:
        - mountPath: /etc/kubernetes
          name: scheduler-kubeconfig
          readOnly: true
      - args:
        - --allocate-node-cidrs=true
        - --authentication-kubeconfig=/etc/kubernetes/controller-manager.conf
        - --authorization-kubeconfig=/etc/kubernetes/controller-manager.conf
        - --bind-address=0.0.0.0
        - --client-ca-file=/etc/kubernetes/pki/ca.crt
        - --cluster-cidr=fd00:244::/56,10.244.0.0/16
        - --cluster-name=acme
        - --cluster-signing-cert-file=/etc/kubernetes/pki/planeyard/tls.crt
        - --cluster-signing-key-file=/etc/kubernetes/pki/ca.key
        - --controllers=*,bootstrapsigner,tokencleaner
        - --kubeconfig=/etc/kubernetes/controller-manager.conf
        - --leader-elect=true
        - --leader-elect-lease-duration=90s
        - --leader-elect-renew-deadline=80s
        - --requestheader-allowed-names=front-proxy-client
        - --requestheader-client-ca-file=/etc/kubernetes/pki/front-proxy-ca.crt
        - --requestheader-extra-headers-prefix=X-Remote-Extra-
        - --requestheader-group-headers=X-Remote-Group
        - --requestheader-username-headers=X-Remote-User
        - --root-ca-file=/etc/kubernetes/pki/ca.crt
        - --service-account-private-key-file=/etc/kubernetes/pki/sa.key
        - --service-cluster-ip-range=fd00:96::/108,10.96.0.0/16
        - --use-service-account-credentials=true
        command:
        - kube-controller-manager
        image: registry.k8s.io/kube-controller-manager:v1.34.3
        livenessProbe:
          failureThreshold: 6
          httpGet:
            path: /healthz
            port: 10257
            scheme: HTTPS
          periodSeconds: 10
          timeoutSeconds: 5
        name: kube-controller-manager
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
          readOnlyRootFilesystem: true
          runAsGroup: 65534
          runAsNonRoot: true
          runAsUser: 65534
          seccompProfile:
            type: RuntimeDefault
        startupProbe:
          failureThreshold: 300
          httpGet:
            path: /healthz
            port: 10257
            scheme: HTTPS
          periodSeconds: 1
          timeoutSeconds: 5
        terminationMessagePolicy: FallbackToLogsOnError
        volumeMounts:
        - mountPath: /etc/kubernetes
          name: controller-manager-kubeconfig
          readOnly: true
        - mountPath: /etc/kubernetes/pki
          name: controller-manager-pki
          readOnly: true
        - mountPath: /etc/ca-certificates
          name: etc-ca-certificates
          readOnly: true
        - mountPath: /usr/share/ca-certificates
          name: etc-ca-certificates
          readOnly: true
        - mountPath: /usr/local/share/ca-certificates
          name: etc-ca-certificates
          readOnly: true
      - args:
        - --admin-port=8133
        - --agent-namespace=kube-system
        - --agent-port=8132
        - --agent-service-account=konnectivity-agent
        - --authentication-audience=system:konnectivity-server
        - --cluster-cert=/etc/kubernetes/tls.crt
        - --cluster-key=/etc/kubernetes/tls.key
        - --delete-existing-uds-file=true
        - --enable-lease-controller=true
        - --health-port=8134
        - --keepalive-time=30s
        - --kubeconfig=/etc/kubernetes/konnectivity-server.conf
        - --mode=grpc
        - --server-port=0
        - --uds-name=/run/konnectivity/behind-proxy.socket
        command:
        - /proxy-server
        image: registry.k8s.io/kas-network-proxy/proxy-server:v0.34.0
        lifecycle:
          preStop:
            sleep:
              seconds: 11
        livenessProbe:
          failureThreshold: 6
          httpGet:
            path: /healthz
            port: 8134
          initialDelaySeconds: 30
          timeoutSeconds: 5
        name: konnectivity-server
        ports:
        - containerPort: 8132
          name: agentport
          protocol: TCP
        - containerPort: 8133
          name: adminport
          protocol: TCP
        - containerPort: 8134
          name: healthport
          protocol: TCP
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
          readOnlyRootFilesystem: true
          runAsGroup: 65534
          runAsNonRoot: true
          runAsUser: 65534
          seccompProfile:
            type: RuntimeDefault
        terminationMessagePolicy: FallbackToLogsOnError
        volumeMounts:
        - mountPath: /etc/kubernetes
          name: konnectivity-server-kubeconfig
          readOnly: true
        - mountPath: /run/konnectivity
          name: konnectivity-uds
      - command:
        - haproxy
        - -db
        - -f
        - /etc/apiserver-proxy/haproxy.cfg
        image: docker.io/library/haproxy:3.2-alpine
        lifecycle:
          preStop:
            sleep:
              seconds: 11
        name: apiserver-proxy
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
          readOnlyRootFilesystem: true
          runAsGroup: 65534
          runAsNonRoot: true
          runAsUser: 65534
          seccompProfile:
            type: RuntimeDefault
        terminationMessagePolicy: FallbackToLogsOnError
        volumeMounts:
        - mountPath: /etc/apiserver-proxy
          name: apiserver-proxy
          readOnly: true
        - mountPath: /run/konnectivity
          name: konnectivity-uds
      enableServiceLinks: false
      securityContext:
        fsGroup: 65534
        runAsGroup: 65534
        runAsNonRoot: true
        runAsUser: 65534
        seccompProfile:
          type: RuntimeDefault
      serviceAccountName: default
      terminationGracePeriodSeconds: 40
      volumes:
      - emptyDir:
          medium: Memory
        name: konnectivity-uds
      - configMap:
          name: acme-konnectivity-egress-selector-configuration
        name: egress-selector-configuration
      - name: konnectivity-server-kubeconfig
        projected:
          defaultMode: 288
          sources:
          - secret:
              items:
              - key: tls.crt
                path: tls.crt
              - key: tls.key
                path: tls.key
              name: acme-konnectivity-certificate
          - secret:
              items:
              - key: konnectivity-server.conf
                path: konnectivity-server.conf
              name: acme-konnectivity-kubeconfig
      - name: etc-kubernetes-pki
        projected:
          defaultMode: 288
          sources:
          - secret:
              items:
              - key: ca.crt
                path: ca.crt
              name: acme-ca
          - secret:
              items:
              - key: front-proxy-ca.crt
                path: front-proxy-ca.crt
              name: acme-front-proxy-ca-certificate
          - secret:
              items:
              - key: sa.pub
                path: sa.pub
              - key: sa.key
                path: sa.key
              name: acme-sa-certificate
          - secret:
              items:
              - key: apiserver.crt
                path: apiserver.crt
              - key: apiserver.key
                path: apiserver.key
              name: acme-api-server-certificate
          - secret:
              items:
              - key: apiserver-kubelet-client.crt
                path: apiserver-kubelet-client.crt
              - key: apiserver-kubelet-client.key
                path: apiserver-kubelet-client.key
              name: acme-api-server-kubelet-client-certificate
          - secret:
              items:
              - key: front-proxy-client.crt
                path: front-proxy-client.crt
              - key: front-proxy-client.key
                path: front-proxy-client.key
              name: acme-front-proxy-client-certificate
          - secret:
              items:
              - key: encryption.yaml
                path: encryption.yaml
              name: acme-encryption-config
          - secret:
              items:
              - key: authentication.json
                path: planeyard/authentication.json
              - key: audit-policy.json
                path: planeyard/audit-policy.json
              - key: audit-webhook.json
                path: planeyard/audit-webhook.json
              name: acme-planeyard-config
          - secret:
              items:
              - key: ca.crt
                path: etcd/ca.crt
              - key: server.crt
                path: etcd/server.crt
              - key: server.key
                path: etcd/server.key
              name: acme-datastore-certificate
      - name: etc-ca-certificates
        projected:
          defaultMode: 288
          sources:
          - secret:
              items:
              - key: ca.crt
                path: ca.crt
              name: acme-ca
      - name: controller-manager-pki
        projected:
          defaultMode: 288
          sources:
          - secret:
              items:
              - key: ca.crt
                path: ca.crt
              - key: ca.key
                path: ca.key
              name: acme-ca
          - secret:
              items:
              - key: tls.crt
                path: planeyard/tls.crt
              name: acme-ca
          - secret:
              items:
              - key: front-proxy-ca.crt
                path: front-proxy-ca.crt
              name: acme-front-proxy-ca-certificate
          - secret:
              items:
              - key: sa.key
                path: sa.key
              name: acme-sa-certificate
      - name: scheduler-kubeconfig
        projected:
          defaultMode: 288
          sources:
          - secret:
              items:
              - key: scheduler.conf
                path: scheduler.conf
              name: acme-scheduler-kubeconfig
          - secret:
              items:
              - key: ca.crt
                path: planeyard/ca.crt
              name: acme-ca
      - name: controller-manager-kubeconfig
        projected:
          defaultMode: 288
          sources:
          - secret:
              items:
              - key: controller-manager.conf
                path: controller-manager.conf
              name: acme-controller-manager-kubeconfig
      - name: apiserver-proxy
        projected:
          defaultMode: 288
          sources:
          - downwardAPI:
              items:
              - fieldRef:
                  fieldPath: metadata.annotations['planeyard.io/apiserver-proxy']
                path: haproxy.cfg
          - secret:
              items:
              - key: tls.pem
                path: tls.pem
              name: acme-apiserver-proxy-certificate
---
apiVersion: v1
data:
  ClusterConfiguration: '{"apiVersion": "kubeadm.k8s.io/v1beta4", "kind": "ClusterConfiguration",
    "clusterName": "acme", "kubernetesVersion": "v1.34.3", "controlPlaneEndpoint":
    "00000000-0000-0000-0000-000000000001.example.test:6443", "networking": {"dnsDomain":
    "cluster.local", "serviceSubnet": "fd00:96::/108,10.96.0.0/16", "podSubnet": "fd00:244::/56,10.244.0.0/16"},
    "apiServer": {"certSANs": []}}'
  InitConfiguration: '{"apiVersion": "kubeadm.k8s.io/v1beta4", "kind": "InitConfiguration",
    "localAPIEndpoint": {"advertiseAddress": "fd00::10", "bindPort": 6443}}'
kind: ConfigMap
metadata:
  annotations:
    kamaji.clastix.io/checksum: CHECKSUM
  labels:
    kamaji.clastix.io/component: kubeadmconfig
    kamaji.clastix.io/name: acme
    kamaji.clastix.io/project: kamaji
    planeyard.io/tenant-id: 00000000-0000-0000-0000-000000000001
  name: acme-kubeadmconfig
  namespace: tenant-acme
  ownerReferences:
  - apiVersion: kamaji.clastix.io/v1alpha1
    kind: TenantControlPlane
    name: acme
    uid: u
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  labels:
    kamaji.clastix.io/component: disruption-budget
    kamaji.clastix.io/name: acme
    kamaji.clastix.io/project: kamaji
    planeyard.io/tenant-id: 00000000-0000-0000-0000-000000000001
  name: acme
  namespace: tenant-acme
  ownerReferences:
  - apiVersion: kamaji.clastix.io/v1alpha1
    kind: TenantControlPlane
    name: acme
    uid: u
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      kamaji.clastix.io/name: acme
  unhealthyPodEvictionPolicy: AlwaysAllow
---
apiVersion: gateway.networking.k8s.io/v1
kind: TLSRoute
metadata:
  annotations:
    example.com/note: for the route
  labels:
    kamaji.clastix.io/component: gateway_routes
    kamaji.clastix.io/name: acme
    kamaji.clastix.io/project: kamaji
    place: route
    planeyard.io/tenant-id: 00000000-0000-0000-0000-000000000001
  name: acme
  namespace: tenant-acme
  ownerReferences:
  - apiVersion: kamaji.clastix.io/v1alpha1
    kind: TenantControlPlane
    name: acme
    uid: u
spec:
  hostnames:
  - 00000000-0000-0000-0000-000000000001.example.test
  parentRefs:
  - name: edge
    namespace: gateways
    sectionName: tls
  rules:
  - backendRefs:
    - name: acme
      port: 6443
---
apiVersion: gateway.networking.k8s.io/v1
kind: TLSRoute
metadata:
  annotations:
    example.com/note: for the route
  labels:
    kamaji.clastix.io/component: konnectivity_gateway_routes
    kamaji.clastix.io/name: acme
    kamaji.clastix.io/project: kamaji
    place: route
    planeyard.io/tenant-id: 00000000-0000-0000-0000-000000000001
  name: acme-konnectivity
  namespace: tenant-acme
  ownerReferences:
  - apiVersion: kamaji.clastix.io/v1alpha1
    kind: TenantControlPlane
    name: acme
    uid: u
spec:
  hostnames:
  - 00000000-0000-0000-0000-000000000001.example.test
  parentRefs:
  - name: edge
    namespace: gateways
    port: 8132
    sectionName: konnectivity-server
  rules:
  - backendRefs:
    - name: acme
      port: 8132
---
apiVersion: gateway.networking.k8s.io/v1
kind: TLSRoute
metadata:
  annotations:
    example.com/note: for the route
  labels:
    kamaji.clastix.io/component: apiserver-proxy
    kamaji.clastix.io/name: acme
    kamaji.clastix.io/project: kamaji
    place: route
    planeyard.io/tenant-id: 00000000-0000-0000-0000-000000000001
  name: acme-apiserver-proxy
  namespace: tenant-acme
  ownerReferences:
  - apiVersion: kamaji.clastix.io/v1alpha1
    kind: TenantControlPlane
    name: acme
    uid: u
spec:
  hostnames:
  - apiserver-proxy.00000000-0000-0000-0000-000000000001.example.test
  parentRefs:
  - name: edge
    namespace: gateways
    sectionName: tls
  rules:
  - backendRefs:
    - name: apiserver-proxy-000000000000
      port: 8135
---
apiVersion: v1
kind: Service
metadata:
  labels:
    kamaji.clastix.io/component: apiserver-proxy
    kamaji.clastix.io/name: acme
    kamaji.clastix.io/project: kamaji
    planeyard.io/tenant-id: 00000000-0000-0000-0000-000000000001
  name: apiserver-proxy-000000000000
  namespace: tenant-acme
  ownerReferences:
  - apiVersion: kamaji.clastix.io/v1alpha1
    kind: TenantControlPlane
    name: acme
    uid: u
spec:
  ports:
  - name: apiserver-proxy
    port: 8135
    protocol: TCP
    targetPort: 8135
  selector:
    kamaji.clastix.io/name: acme
---
apiVersion: v1
data:
  egress-selector-configuration.yaml: '{"apiVersion": "apiserver.k8s.io/v1beta1",
    "kind": "EgressSelectorConfiguration", "egressSelections": [{"name": "cluster",
    "connection": {"proxyProtocol": "GRPC", "transport": {"uds": {"udsName": "/run/konnectivity/konnectivity-server.socket"}}}}]}'
kind: ConfigMap
metadata:
  annotations:
    kamaji.clastix.io/checksum: CHECKSUM
  labels:
    kamaji.clastix.io/component: konnectivity-egress-selector-configuration
    kamaji.clastix.io/name: acme
    kamaji.clastix.io/project: kamaji
    planeyard.io/tenant-id: 00000000-0000-0000-0000-000000000001
  name: acme-konnectivity-egress-selector-configuration
  namespace: tenant-acme
  ownerReferences:
  - apiVersion: kamaji.clastix.io/v1alpha1
    kind: TenantControlPlane
    name: acme
    uid: u
---
apiVersion: v1
kind: Endpoints
metadata:
  labels:
    endpointslice.kubernetes.io/skip-mirror: 'true'
    kamaji.clastix.io/project: kamaji
  name: kubernetes
  namespace: default
subsets:
- addresses:
  - ip: fd70:6c61:6e65::8
  ports:
  - name: https
    port: 6443
    protocol: TCP
---
addressType: IPv6
apiVersion: discovery.k8s.io/v1
endpoints:
- addresses:
  - fd70:6c61:6e65::8
  conditions:
    ready: true
kind: EndpointSlice
metadata:
  labels:
    kamaji.clastix.io/project: kamaji
    kubernetes.io/service-name: kubernetes
  name: kubernetes
  namespace: default
ports:
- name: https
  port: 6443
  protocol: TCP
---
apiVersion: v1
data:
  kubeconfig: "apiVersion: v1\nclusters:\n- cluster:\n    certificate-authority-data:\
    \ LS0tLS1CRUdJTiBDRVJUSUZJQ0FURS0tLS0tCk1JSUJYVENDQVFLZ0F3SUJBZ0lVYi83NTZvRjgyMGJyNlpTeHUrYmd3VDZaNlcwd0NnWUlLb1pJemowRUF3SXcKRERFS01BZ0dBMVVFQXd3QmF6QWVGdzB5T1RFeU16RXlNelUxTURCYUZ3MHpPVEV5TXpBd01EQXdNREJhTUF3eApDakFJQmdOVkJBTU1BV3N3V1RBVEJnY3Foa2pPUFFJQkJnZ3Foa2pPUFFNQkJ3TkNBQVJsREt0NnduS3FQSytoCnV3MVJ0UVNMNkcrRWNua0FDMDdTTWUxUGJWTTcrd2xobWxwM1d1c0dTQmZpd1g1NHpRdGpZbTNxK3g5eEExcjkKYjJUa2RjOVBvMEl3UURBUEJnTlZIUk1CQWY4RUJUQURBUUgvTUE0R0ExVWREd0VCL3dRRUF3SUJoakFkQmdOVgpIUTRFRmdRVVdJa29PbUZPblREUlNvZENXVXYySVU0LzRIb3dDZ1lJS29aSXpqMEVBd0lEU1FBd1JnSWhBTUc1CmRDc0pucDFOc1JzcUdSS0UwYUdiSEx2VWdXcURMK1FGWk5lNVp5cTdBaUVBNFAzM3NJRWpKdmpIUjBlOTE5dnMKNmRyU1hCam1NV1BpVFlLSGZwbVhNamM9Ci0tLS0tRU5EIENFUlRJRklDQVRFLS0tLS0K\n\
    \    server: https://00000000-0000-0000-0000-000000000001.example.test:6443\n\
    \  name: ''\nkind: Config\n"
kind: ConfigMap
metadata:
  labels:
    kamaji.clastix.io/project: kamaji
  name: cluster-info
  namespace: kube-public
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  labels:
    kamaji.clastix.io/project: kamaji
  name: kubeadm:bootstrap-signer-clusterinfo
  namespace: kube-public
rules:
- apiGroups:
  - ''
  resourceNames:
  - cluster-info
  resources:
  - configmaps
  verbs:
  - get
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  labels:
    kamaji.clastix.io/project: kamaji
  name: kubeadm:bootstrap-signer-clusterinfo
  namespace: kube-public
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: kubeadm:bootstrap-signer-clusterinfo
subjects:
- apiGroup: rbac.authorization.k8s.io
  kind: User
  name: system:anonymous
---
apiVersion: v1
data:
  ClusterConfiguration: "apiServer:\n  certSANs: []\napiVersion: kubeadm.k8s.io/v1beta4\n\
    clusterName: acme\ncontrolPlaneEndpoint: 00000000-0000-0000-0000-000000000001.example.test:6443\n\
    kind: ClusterConfiguration\nkubernetesVersion: v1.34.3\nnetworking:\n  dnsDomain:\
    \ cluster.local\n  podSubnet: fd00:244::/56,10.244.0.0/16\n  serviceSubnet: fd00:96::/108,10.96.0.0/16\n"
kind: ConfigMap
metadata:
  labels:
    kamaji.clastix.io/project: kamaji
  name: kubeadm-config
  namespace: kube-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  labels:
    kamaji.clastix.io/project: kamaji
  name: kubeadm:nodes-kubeadm-config
  namespace: kube-system
rules:
- apiGroups:
  - ''
  resourceNames:
  - kubeadm-config
  resources:
  - configmaps
  verbs:
  - get
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  labels:
    kamaji.clastix.io/project: kamaji
  name: kubeadm:nodes-kubeadm-config
  namespace: kube-system
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: kubeadm:nodes-kubeadm-config
subjects:
- apiGroup: rbac.authorization.k8s.io
  kind: Group
  name: system:bootstrappers:kubeadm:default-node-token
- apiGroup: rbac.authorization.k8s.io
  kind: Group
  name: system:nodes
---
apiVersion: v1
data:
  kubelet: "apiVersion: kubelet.config.k8s.io/v1beta1\nauthentication:\n  anonymous:\n\
    \    enabled: false\n  webhook:\n    enabled: true\n  x509:\n    clientCAFile:\
    \ /etc/kubernetes/pki/ca.crt\nauthorization:\n  mode: Webhook\ncgroupDriver: systemd\n\
    clusterDNS:\n- fd00:96::10\n- \"10.96.0.10\"\nclusterDomain: cluster.local\nhealthzBindAddress:\
    \ \"127.0.0.1\"\nhealthzPort: 10248\nkind: KubeletConfiguration\nrotateCertificates:\
    \ true\nstaticPodPath: /etc/kubernetes/manifests\n"
kind: ConfigMap
metadata:
  labels:
    kamaji.clastix.io/project: kamaji
  name: kubelet-config
  namespace: kube-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  labels:
    kamaji.clastix.io/project: kamaji
  name: kubeadm:kubelet-config
  namespace: kube-system
rules:
- apiGroups:
  - ''
  resourceNames:
  - kubelet-config
  resources:
  - configmaps
  verbs:
  - get
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  labels:
    kamaji.clastix.io/project: kamaji
  name: kubeadm:kubelet-config
  namespace: kube-system
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: kubeadm:kubelet-config
subjects:
- apiGroup: rbac.authorization.k8s.io
  kind: Group
  name: system:bootstrappers:kubeadm:default-node-token
- apiGroup: rbac.authorization.k8s.io
  kind: Group
  name: system:nodes
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    kamaji.clastix.io/project: kamaji
  name: kubeadm:get-nodes
rules:
- apiGroups:
  - ''
  resources:
  - nodes
  verbs:
  - get
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  labels:
    kamaji.clastix.io/project: kamaji
  name: kubeadm:get-nodes
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: kubeadm:get-nodes
subjects:
- apiGroup: rbac.authorization.k8s.io
  kind: Group
  name: system:bootstrappers:kubeadm:default-node-token
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  labels:
    kamaji.clastix.io/project: kamaji
  name: kubeadm:kubelet-bootstrap
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: system:node-bootstrapper
subjects:
- apiGroup: rbac.authorization.k8s.io
  kind: Group
  name: system:bootstrappers:kubeadm:default-node-token
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  labels:
    kamaji.clastix.io/project: kamaji
  name: kubeadm:node-autoapprove-bootstrap
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: system:certificates.k8s.io:certificatesigningrequests:nodeclient
subjects:
- apiGroup: rbac.authorization.k8s.io
  kind: Group
  name: system:bootstrappers:kubeadm:default-node-token
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  labels:
    kamaji.clastix.io/project: kamaji
  name: kubeadm:node-autoapprove-certificate-rotation
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: system:certificates.k8s.io:certificatesigningrequests:selfnodeclient
subjects:
- apiGroup: rbac.authorization.k8s.io
  kind: Group
  name: system:nodes
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  labels:
    kamaji.clastix.io/project: kamaji
  name: kubeadm:apiserver-kubelet-client
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: system:kubelet-api-admin
subjects:
- apiGroup: rbac.authorization.k8s.io
  kind: User
  name: kube-apiserver-kubelet-client
---
apiVersion: v1
data:
  Corefile: ".:53 {\n    errors\n    health {\n        lameduck 5s\n    }\n    ready\n\
    \    prometheus :9153\n    kubernetes cluster.local in-addr.arpa ip6.arpa {\n\
    \        pods insecure\n        ttl 30\n        fallthrough in-addr.arpa ip6.arpa\n\
    \    }\n    import /etc/coredns-custom/*.override\n    forward . /etc/resolv.conf\
    \ {\n        max_concurrent 1000\n    }\n    cache 30 {\n        disable denial\
    \ cluster.local\n    }\n    loadbalance\n    loop\n    reload\n}\nimport /etc/coredns-custom/*.server\n"
kind: ConfigMap
metadata:
  labels:
    kamaji.clastix.io/project: kamaji
    planeyard.io/addon: coreDNS
  name: coredns
  namespace: kube-system
---
apiVersion: v1
kind: ServiceAccount
metadata:
  labels:
    kamaji.clastix.io/project: kamaji
    planeyard.io/addon: coreDNS
  name: coredns
  namespace: kube-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    kamaji.clastix.io/project: kamaji
    planeyard.io/addon: coreDNS
  name: system:coredns
rules:
- apiGroups:
  - ''
  resources:
  - endpoints
  - namespaces
  - pods
  - services
  verbs:
  - list
  - watch
- apiGroups:
  - discovery.k8s.io
  resources:
  - endpointslices
  verbs:
  - list
  - watch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  labels:
    kamaji.clastix.io/project: kamaji
    planeyard.io/addon: coreDNS
  name: system:coredns
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: system:coredns
subjects:
- kind: ServiceAccount
  name: coredns
  namespace: kube-system
---
apiVersion: v1
kind: Service
metadata:
  labels:
    k8s-app: kube-dns
    kamaji.clastix.io/project: kamaji
    kubernetes.io/cluster-service: 'true'
    kubernetes.io/name: CoreDNS
    planeyard.io/addon: coreDNS
  name: kube-dns
  namespace: kube-system
spec:
  clusterIP: fd00:96::10
  clusterIPs:
  - fd00:96::10
  - 10.96.0.10
  ipFamilies:
  - IPv6
  - IPv4
  ipFamilyPolicy: PreferDualStack
  ports:
  - name: dns
    port: 53
    protocol: UDP
    targetPort: 53
  - name: dns-tcp
    port: 53
    protocol: TCP
    targetPort: 53
  - name: metrics
    port: 9153
    protocol: TCP
    targetPort: 9153
  selector:
    k8s-app: kube-dns
  type: ClusterIP
---
apiVersion: apps/v1
kind: Deployment
metadata:
  labels:
    k8s-app: kube-dns
    kamaji.clastix.io/project: kamaji
    planeyard.io/addon: coreDNS
  name: coredns
  namespace: kube-system
spec:
  replicas: 2
  selector:
    matchLabels:
      k8s-app: kube-dns
  strategy:
    rollingUpdate:
      maxSurge: 1
      maxUnavailable: 0
    type: RollingUpdate
  template:
    metadata:
      annotations:
        planeyard.io/config: CHECKSUM
      labels:
        k8s-app: kube-dns
    spec:
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
          - podAffinityTerm:
              labelSelector:
                matchLabels:
                  k8s-app: kube-dns
              topologyKey: kubernetes.io/hostname
            weight: 100
      containers:
      - args:
        - -conf
        - /etc/coredns/Corefile
        image: registry.k8s.io/coredns/coredns:v1.12.1
        livenessProbe:
          failureThreshold: 5
          httpGet:
            path: /health
            port: 8080
          initialDelaySeconds: 60
          timeoutSeconds: 5
        name: coredns
        ports:
        - containerPort: 53
          name: dns
          protocol: UDP
        - containerPort: 53
          name: dns-tcp
          protocol: TCP
        - containerPort: 9153
          name: metrics
          protocol: TCP
        readinessProbe:
          httpGet:
            path: /ready
            port: 8181
          periodSeconds: 2
        resources:
          limits:
            memory: 256Mi
          requests:
            cpu: 100m
            memory: 70Mi
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            add:
            - NET_BIND_SERVICE
            drop:
            - ALL
          readOnlyRootFilesystem: true
          runAsNonRoot: true
          runAsUser: 65532
          seccompProfile:
            type: RuntimeDefault
        volumeMounts:
        - mountPath: /etc/coredns
          name: config-volume
          readOnly: true
        - mountPath: /etc/coredns-custom
          name: custom
          readOnly: true
      dnsPolicy: Default
      nodeSelector:
        kubernetes.io/os: linux
      priorityClassName: system-cluster-critical
      serviceAccountName: coredns
      tolerations:
      - key: CriticalAddonsOnly
        operator: Exists
      volumes:
      - configMap:
          name: coredns
        name: config-volume
      - configMap:
          name: coredns-custom
          optional: true
        name: custom
---
apiVersion: v1
data:
  config.conf: "apiVersion: kubeproxy.config.k8s.io/v1alpha1\nclientConnection:\n\
    \  kubeconfig: /var/lib/kube-proxy/kubeconfig.conf\nclusterCIDR: fd00:244::/56,10.244.0.0/16\n\
    kind: KubeProxyConfiguration\n"
  kubeconfig.conf: "apiVersion: v1\nclusters:\n- cluster:\n    certificate-authority:\
    \ /var/run/secrets/kubernetes.io/serviceaccount/ca.crt\n    server: https://00000000-0000-0000-0000-000000000001.example.test:6443\n\
    \  name: default\ncontexts:\n- context:\n    cluster: default\n    user: default\n\
    \  name: default\ncurrent-context: default\nkind: Config\nusers:\n- name: default\n\
    \  user:\n    tokenFile: /var/run/secrets/kubernetes.io/serviceaccount/token\n"
kind: ConfigMap
metadata:
  labels:
    kamaji.clastix.io/project: kamaji
    planeyard.io/addon: kubeProxy
  name: kube-proxy
  namespace: kube-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  labels:
    kamaji.clastix.io/project: kamaji
    planeyard.io/addon: kubeProxy
  name: kube-proxy
  namespace: kube-system
rules:
- apiGroups:
  - ''
  resourceNames:
  - kube-proxy
  resources:
  - configmaps
  verbs:
  - get
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  labels:
    kamaji.clastix.io/project: kamaji
    planeyard.io/addon: kubeProxy
  name: kube-proxy
  namespace: kube-system
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: kube-proxy
subjects:
- apiGroup: rbac.authorization.k8s.io
  kind: Group
  name: system:bootstrappers:kubeadm:default-node-token
---
apiVersion: v1
kind: ServiceAccount
metadata:
  labels:
    kamaji.clastix.io/project: kamaji
    planeyard.io/addon: kubeProxy
  name: kube-proxy
  namespace: kube-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  labels:
    kamaji.clastix.io/project: kamaji
    planeyard.io/addon: kubeProxy
  name: kubeadm:node-proxier
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: system:node-proxier
subjects:
- kind: ServiceAccount
  name: kube-proxy
  namespace: kube-system
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  labels:
    k8s-app: kube-proxy
    kamaji.clastix.io/project: kamaji
    planeyard.io/addon: kubeProxy
  name: kube-proxy
  namespace: kube-system
spec:
  selector:
    matchLabels:
      k8s-app: kube-proxy
  template:
    metadata:
      annotations:
        planeyard.io/config: CHECKSUM
      labels:
        k8s-app: kube-proxy
    spec:
      containers:
      - command:
        - /usr/local/bin/kube-proxy
        - --config=/var/lib/kube-proxy/config.conf
        - --hostname-override=$(NODE_NAME)
        env:
        - name: NODE_NAME
          valueFrom:
            fieldRef:
              fieldPath: spec.nodeName
        image: registry.k8s.io/kube-proxy:v1.34.3
        name: kube-proxy
        securityContext:
          privileged: true
        volumeMounts:
        - mountPath: /var/lib/kube-proxy
          name: kube-proxy
        - mountPath: /run/xtables.lock
          name: xtables-lock
        - mountPath: /lib/modules
          name: lib-modules
          readOnly: true
      hostNetwork: true
      nodeSelector:
        kubernetes.io/os: linux
      priorityClassName: system-node-critical
      serviceAccountName: kube-proxy
      tolerations:
      - operator: Exists
      volumes:
      - configMap:
          name: kube-proxy
        name: kube-proxy
      - hostPath:
          path: /run/xtables.lock
          type: FileOrCreate
        name: xtables-lock
      - hostPath:
          path: /lib/modules
        name: lib-modules
---
apiVersion: v1
kind: ServiceAccount
metadata:
  labels:
    kamaji.clastix.io/project: kamaji
    planeyard.io/addon: konnectivity
  name: konnectivity-agent
  namespace: kube-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  labels:
    kamaji.clastix.io/project: kamaji
    planeyard.io/addon: konnectivity
  name: system:konnectivity-server
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: system:auth-delegator
subjects:
- apiGroup: rbac.authorization.k8s.io
  kind: User
  name: system:konnectivity-server
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  labels:
    kamaji.clastix.io/project: kamaji
    planeyard.io/addon: konnectivity
  name: system:konnectivity-server
  namespace: kube-system
rules:
- apiGroups:
  - coordination.k8s.io
  resources:
  - leases
  verbs:
  - get
  - list
  - watch
  - create
  - update
  - delete
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  labels:
    kamaji.clastix.io/project: kamaji
    planeyard.io/addon: konnectivity
  name: system:konnectivity-server
  namespace: kube-system
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: system:konnectivity-server
subjects:
- apiGroup: rbac.authorization.k8s.io
  kind: User
  name: system:konnectivity-server
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  labels:
    kamaji.clastix.io/project: kamaji
    planeyard.io/addon: konnectivity
  name: konnectivity-agent
  namespace: kube-system
rules:
- apiGroups:
  - coordination.k8s.io
  resources:
  - leases
  verbs:
  - get
  - list
  - watch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  labels:
    kamaji.clastix.io/project: kamaji
    planeyard.io/addon: konnectivity
  name: konnectivity-agent
  namespace: kube-system
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: konnectivity-agent
subjects:
- kind: ServiceAccount
  name: konnectivity-agent
  namespace: kube-system
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  labels:
    k8s-app: konnectivity-agent
    kamaji.clastix.io/project: kamaji
    planeyard.io/addon: konnectivity
  name: konnectivity-agent
  namespace: kube-system
spec:
  selector:
    matchLabels:
      k8s-app: konnectivity-agent
  template:
    metadata:
      labels:
        k8s-app: konnectivity-agent
    spec:
      containers:
      - args:
        - --admin-server-port=8133
        - --ca-cert=/var/run/secrets/kubernetes.io/serviceaccount/ca.crt
        - --count-server-leases=true
        - --health-server-port=8134
        - --keepalive-time=30s
        - --proxy-server-host=00000000-0000-0000-0000-000000000001.example.test
        - --proxy-server-port=8132
        - --service-account-token-path=/var/run/secrets/tokens/konnectivity-agent-token
        command:
        - /proxy-agent
        env:
        - name: KUBERNETES_SERVICE_HOST
          value: 00000000-0000-0000-0000-000000000001.example.test
        - name: KUBERNETES_SERVICE_PORT
          value: '6443'
        image: registry.k8s.io/kas-network-proxy/proxy-agent:v0.34.0
        livenessProbe:
          failureThreshold: 6
          httpGet:
            path: /healthz
            port: 8134
          initialDelaySeconds: 30
          timeoutSeconds: 5
        name: konnectivity-agent
        ports:
        - containerPort: 8133
          protocol: TCP
        - containerPort: 8134
          protocol: TCP
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
          readOnlyRootFilesystem: true
          runAsNonRoot: true
          runAsUser: 65532
          seccompProfile:
            type: RuntimeDefault
        volumeMounts:
        - mountPath: /var/run/secrets/tokens
          name: konnectivity-agent-token
          readOnly: true
      dnsPolicy: Default
      nodeSelector:
        kubernetes.io/os: linux
      priorityClassName: system-cluster-critical
      serviceAccountName: konnectivity-agent
      tolerations:
      - key: CriticalAddonsOnly
        operator: Exists
      volumes:
      - name: konnectivity-agent-token
        projected:
          sources:
          - serviceAccountToken:
              audience: system:konnectivity-server
              expirationSeconds: 3600
              path: konnectivity-agent-token
  updateStrategy:
    rollingUpdate:
      maxSurge: 1
      maxUnavailable: 0
    type: RollingUpdate
---
apiVersion: v1
data:
  ca.crt: '-----BEGIN CERTIFICATE-----

    MIIBXTCCAQKgAwIBAgIUb/756oF820br6ZSxu+bgwT6Z6W0wCgYIKoZIzj0EAwIw

    DDEKMAgGA1UEAwwBazAeFw0yOTEyMzEyMzU1MDBaFw0zOTEyMzAwMDAwMDBaMAwx

    CjAIBgNVBAMMAWswWTATBgcqhkjOPQIBBggqhkjOPQMBBwNCAARlDKt6wnKqPK+h

    uw1RtQSL6G+EcnkAC07SMe1PbVM7+wlhmlp3WusGSBfiwX54zQtjYm3q+x9xA1r9

    b2Tkdc9Po0IwQDAPBgNVHRMBAf8EBTADAQH/MA4GA1UdDwEB/wQEAwIBhjAdBgNV

    HQ4EFgQUWIkoOmFOnTDRSodCWUv2IU4/4HowCgYIKoZIzj0EAwIDSQAwRgIhAMG5

    dCsJnp1NsRsqGRKE0aGbHLvUgWqDL+QFZNe5Zyq7AiEA4P33sIEjJvjHR0e919vs

    6drSXBjmMWPiTYKHfpmXMjc=

    -----END CERTIFICATE-----

    '
  haproxy.cfg: "defaults\n  mode tcp\n  option tcpka\n  timeout connect 3s\n  timeout\
    \ client 30s\n  timeout server 30s\n  timeout tunnel 24h\n  timeout client-fin\
    \ 30s\nglobal\n  nbthread 1\n  fd-hard-limit 50000\nresolvers node\n  parse-resolv-conf\n\
    \  accepted_payload_size 4096\n  timeout resolve 5s\n  hold nx 20d\n  hold other\
    \ 20d\n  hold refused 20d\n  hold timeout 20d\nlisten api\n  bind [fd70:6c61:6e65::8]:6443\n\
    \  retries 4\n  option redispatch 1\n  server-template api 4 00000000-0000-0000-0000-000000000001.example.test:6443\
    \ resolvers node resolve-prefer ipv6 init-addr libc,none ssl verify required ca-file\
    \ /etc/apiserver-proxy/ca.crt sni str(apiserver-proxy.00000000-0000-0000-0000-000000000001.example.test)\n"
kind: ConfigMap
metadata:
  labels:
    kamaji.clastix.io/project: kamaji
    planeyard.io/addon: apiserver-proxy
  name: apiserver-proxy
  namespace: kube-system
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  labels:
    k8s-app: apiserver-proxy
    kamaji.clastix.io/project: kamaji
    planeyard.io/addon: apiserver-proxy
  name: apiserver-proxy
  namespace: kube-system
spec:
  selector:
    matchLabels:
      k8s-app: apiserver-proxy
  template:
    metadata:
      annotations:
        planeyard.io/config: CHECKSUM
      labels:
        k8s-app: apiserver-proxy
    spec:
      automountServiceAccountToken: false
      containers:
      - command:
        - haproxy
        - -db
        - -f
        - /etc/apiserver-proxy/haproxy.cfg
        image: docker.io/library/haproxy:3.2-alpine
        name: apiserver-proxy
        readinessProbe:
          httpGet:
            host: fd70:6c61:6e65::8
            path: /livez?exclude=etcd
            port: 6443
            scheme: HTTPS
          periodSeconds: 10
          timeoutSeconds: 5
        resources:
          requests:
            cpu: 10m
            memory: 24Mi
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
          readOnlyRootFilesystem: true
          runAsNonRoot: true
          runAsUser: 65532
          seccompProfile:
            type: RuntimeDefault
        volumeMounts:
        - mountPath: /etc/apiserver-proxy
          name: apiserver-proxy
          readOnly: true
      hostNetwork: true
      initContainers:
      - command:
        - ip
        - address
        - replace
        - fd70:6c61:6e65::8/128
        - scope
        - host
        - dev
        - lo
        image: docker.io/library/haproxy:3.2-alpine
        name: add-address
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            add:
            - NET_ADMIN
            drop:
            - ALL
          readOnlyRootFilesystem: true
          runAsNonRoot: false
          runAsUser: 0
          seccompProfile:
            type: RuntimeDefault
      nodeSelector:
        kubernetes.io/os: linux
      priorityClassName: system-node-critical
      terminationGracePeriodSeconds: 1
      tolerations:
      - operator: Exists
      volumes:
      - configMap:
          name: apiserver-proxy
        name: apiserver-proxy
