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
          listen unwrap\n  bind :8135 ssl crt /etc/apiserver-proxy/tls.pem\n  server\
          \ api 127.0.0.1:6443\n"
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
