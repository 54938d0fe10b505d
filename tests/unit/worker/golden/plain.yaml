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
  replicas: 1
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
        storage.kamaji.clastix.io/certificate: CHECKSUM
        storage.kamaji.clastix.io/config: CHECKSUM
      labels:
        component.kamaji.clastix.io/api-server-certificate: CHECKSUM
        component.kamaji.clastix.io/api-server-kubelet-client-certificate: CHECKSUM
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
        - --advertise-address=10.0.0.10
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
        - --service-account-key-file=/etc/kubernetes/pki/sa.pub
        - --service-account-signing-key-file=/etc/kubernetes/pki/sa.key
        - --service-cluster-ip-range=10.96.0.0/16
        - --shutdown-delay-duration=2s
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
        - --cluster-cidr=10.244.0.0/16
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
        - --service-cluster-ip-range=10.96.0.0/16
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
      enableServiceLinks: false
      securityContext:
        fsGroup: 65534
        runAsGroup: 65534
        runAsNonRoot: true
        runAsUser: 65534
        seccompProfile:
          type: RuntimeDefault
      serviceAccountName: default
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
---
apiVersion: v1
data:
  ClusterConfiguration: '{"apiVersion": "kubeadm.k8s.io/v1beta4", "kind": "ClusterConfiguration",
    "clusterName": "acme", "kubernetesVersion": "v1.34.3", "controlPlaneEndpoint":
    "10.0.0.10:6443", "networking": {"dnsDomain": "cluster.local", "serviceSubnet":
    "10.96.0.0/16", "podSubnet": "10.244.0.0/16"}, "apiServer": {"certSANs": []}}'
  InitConfiguration: '{"apiVersion": "kubeadm.k8s.io/v1beta4", "kind": "InitConfiguration",
    "localAPIEndpoint": {"advertiseAddress": "10.0.0.10", "bindPort": 6443}}'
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
apiVersion: v1
data:
  ca.crt: '...'
  ca.key: '...'
  tls.crt: '...'
  tls.key: '...'
kind: Secret
metadata:
  annotations:
    kamaji.clastix.io/checksum: CHECKSUM
  labels:
    kamaji.clastix.io/component: ca
    kamaji.clastix.io/name: acme
    kamaji.clastix.io/project: kamaji
    planeyard.io/tenant-id: 00000000-0000-0000-0000-000000000001
  name: acme-ca
  namespace: tenant-acme
  ownerReferences:
  - apiVersion: kamaji.clastix.io/v1alpha1
    kind: TenantControlPlane
    name: acme
    uid: u
---
apiVersion: v1
data:
  front-proxy-ca.crt: '...'
  front-proxy-ca.key: '...'
kind: Secret
metadata:
  annotations:
    kamaji.clastix.io/checksum: CHECKSUM
  labels:
    kamaji.clastix.io/component: front-proxy-ca-certificate
    kamaji.clastix.io/name: acme
    kamaji.clastix.io/project: kamaji
    planeyard.io/tenant-id: 00000000-0000-0000-0000-000000000001
  name: acme-front-proxy-ca-certificate
  namespace: tenant-acme
  ownerReferences:
  - apiVersion: kamaji.clastix.io/v1alpha1
    kind: TenantControlPlane
    name: acme
    uid: u
---
apiVersion: v1
data:
  sa.key: '...'
  sa.pub: '...'
kind: Secret
metadata:
  annotations:
    kamaji.clastix.io/checksum: CHECKSUM
  labels:
    kamaji.clastix.io/component: sa-certificate
    kamaji.clastix.io/name: acme
    kamaji.clastix.io/project: kamaji
    planeyard.io/tenant-id: 00000000-0000-0000-0000-000000000001
  name: acme-sa-certificate
  namespace: tenant-acme
  ownerReferences:
  - apiVersion: kamaji.clastix.io/v1alpha1
    kind: TenantControlPlane
    name: acme
    uid: u
---
apiVersion: v1
data:
  DB_CONNECTION_STRING: '...'
  DB_PASSWORD: '...'
  DB_SCHEMA: '...'
  DB_USER: '...'
kind: Secret
metadata:
  annotations:
    kamaji.clastix.io/checksum: CHECKSUM
  labels:
    kamaji.clastix.io/component: datastore-config
    kamaji.clastix.io/name: acme
    kamaji.clastix.io/project: kamaji
    planeyard.io/tenant-id: 00000000-0000-0000-0000-000000000001
  name: acme-datastore-config
  namespace: tenant-acme
  ownerReferences:
  - apiVersion: kamaji.clastix.io/v1alpha1
    kind: TenantControlPlane
    name: acme
    uid: u
---
apiVersion: v1
data:
  encryption.yaml: '...'
kind: Secret
metadata:
  annotations:
    kamaji.clastix.io/checksum: CHECKSUM
  labels:
    kamaji.clastix.io/component: encryption-config
    kamaji.clastix.io/name: acme
    kamaji.clastix.io/project: kamaji
    planeyard.io/tenant-id: 00000000-0000-0000-0000-000000000001
  name: acme-encryption-config
  namespace: tenant-acme
  ownerReferences:
  - apiVersion: kamaji.clastix.io/v1alpha1
    kind: TenantControlPlane
    name: acme
    uid: u
---
apiVersion: v1
data:
  audit-policy.json: '...'
  audit-webhook.json: '...'
  authentication.json: '...'
kind: Secret
metadata:
  annotations:
    kamaji.clastix.io/checksum: CHECKSUM
  labels:
    kamaji.clastix.io/component: planeyard-config
    kamaji.clastix.io/name: acme
    kamaji.clastix.io/project: kamaji
    planeyard.io/tenant-id: 00000000-0000-0000-0000-000000000001
  name: acme-planeyard-config
  namespace: tenant-acme
  ownerReferences:
  - apiVersion: kamaji.clastix.io/v1alpha1
    kind: TenantControlPlane
    name: acme
    uid: u
---
apiVersion: v1
data:
  apiserver.crt: '...'
  apiserver.key: '...'
kind: Secret
metadata:
  annotations:
    kamaji.clastix.io/checksum: CHECKSUM
  labels:
    kamaji.clastix.io/certificate_lifecycle_controller: x509
    kamaji.clastix.io/component: api-server-certificate
    kamaji.clastix.io/name: acme
    kamaji.clastix.io/project: kamaji
    planeyard.io/tenant-id: 00000000-0000-0000-0000-000000000001
  name: acme-api-server-certificate
  namespace: tenant-acme
  ownerReferences:
  - apiVersion: kamaji.clastix.io/v1alpha1
    kind: TenantControlPlane
    name: acme
    uid: u
---
apiVersion: v1
data:
  apiserver-kubelet-client.crt: '...'
  apiserver-kubelet-client.key: '...'
kind: Secret
metadata:
  annotations:
    kamaji.clastix.io/checksum: CHECKSUM
  labels:
    kamaji.clastix.io/certificate_lifecycle_controller: x509
    kamaji.clastix.io/component: api-server-kubelet-client-certificate
    kamaji.clastix.io/name: acme
    kamaji.clastix.io/project: kamaji
    planeyard.io/tenant-id: 00000000-0000-0000-0000-000000000001
  name: acme-api-server-kubelet-client-certificate
  namespace: tenant-acme
  ownerReferences:
  - apiVersion: kamaji.clastix.io/v1alpha1
    kind: TenantControlPlane
    name: acme
    uid: u
---
apiVersion: v1
data:
  front-proxy-client.crt: '...'
  front-proxy-client.key: '...'
kind: Secret
metadata:
  annotations:
    kamaji.clastix.io/checksum: CHECKSUM
  labels:
    kamaji.clastix.io/certificate_lifecycle_controller: x509
    kamaji.clastix.io/component: front-proxy-client-certificate
    kamaji.clastix.io/name: acme
    kamaji.clastix.io/project: kamaji
    planeyard.io/tenant-id: 00000000-0000-0000-0000-000000000001
  name: acme-front-proxy-client-certificate
  namespace: tenant-acme
  ownerReferences:
  - apiVersion: kamaji.clastix.io/v1alpha1
    kind: TenantControlPlane
    name: acme
    uid: u
---
apiVersion: v1
data:
  ca.crt: '...'
  server.crt: '...'
  server.key: '...'
kind: Secret
metadata:
  annotations:
    kamaji.clastix.io/checksum: CHECKSUM
  labels:
    kamaji.clastix.io/certificate_lifecycle_controller: x509
    kamaji.clastix.io/component: datastore-certificate
    kamaji.clastix.io/name: acme
    kamaji.clastix.io/project: kamaji
    planeyard.io/tenant-id: 00000000-0000-0000-0000-000000000001
  name: acme-datastore-certificate
  namespace: tenant-acme
  ownerReferences:
  - apiVersion: kamaji.clastix.io/v1alpha1
    kind: TenantControlPlane
    name: acme
    uid: u
---
apiVersion: v1
data:
  admin.conf: '...'
  admin.svc: '...'
  super-admin.conf: '...'
  super-admin.svc: '...'
kind: Secret
metadata:
  annotations:
    kamaji.clastix.io/checksum: CHECKSUM
  labels:
    kamaji.clastix.io/certificate_lifecycle_controller: kubeconfig
    kamaji.clastix.io/component: admin-kubeconfig
    kamaji.clastix.io/name: acme
    kamaji.clastix.io/project: kamaji
    planeyard.io/tenant-id: 00000000-0000-0000-0000-000000000001
  name: acme-admin-kubeconfig
  namespace: tenant-acme
  ownerReferences:
  - apiVersion: kamaji.clastix.io/v1alpha1
    kind: TenantControlPlane
    name: acme
    uid: u
---
apiVersion: v1
data:
  controller-manager.conf: '...'
kind: Secret
metadata:
  annotations:
    kamaji.clastix.io/checksum: CHECKSUM
  labels:
    kamaji.clastix.io/certificate_lifecycle_controller: kubeconfig
    kamaji.clastix.io/component: controller-manager-kubeconfig
    kamaji.clastix.io/name: acme
    kamaji.clastix.io/project: kamaji
    planeyard.io/tenant-id: 00000000-0000-0000-0000-000000000001
  name: acme-controller-manager-kubeconfig
  namespace: tenant-acme
  ownerReferences:
  - apiVersion: kamaji.clastix.io/v1alpha1
    kind: TenantControlPlane
    name: acme
    uid: u
---
apiVersion: v1
data:
  scheduler.conf: '...'
kind: Secret
metadata:
  annotations:
    kamaji.clastix.io/checksum: CHECKSUM
  labels:
    kamaji.clastix.io/certificate_lifecycle_controller: kubeconfig
    kamaji.clastix.io/component: scheduler-kubeconfig
    kamaji.clastix.io/name: acme
    kamaji.clastix.io/project: kamaji
    planeyard.io/tenant-id: 00000000-0000-0000-0000-000000000001
  name: acme-scheduler-kubeconfig
  namespace: tenant-acme
  ownerReferences:
  - apiVersion: kamaji.clastix.io/v1alpha1
    kind: TenantControlPlane
    name: acme
    uid: u
