image:
  # Required. Build it from deploy/Dockerfile, and push it where the cluster can pull it.
  repository: ""
  # Unless given, the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

# Required. A Secret of yours with the keys database-url, redis-url, master-keys and admin-key.
secretName: ""

tls:
  # Turn it off only behind a proxy that ends TLS for both REST and gRPC.
  enabled: true
  # Required with TLS. A Secret of the type kubernetes.io/tls. A renewal needs no restart.
  secretName: ""

# Empty for the cluster that the chart is installed in. Otherwise a Secret with the key kubeconfig.
kubeconfigSecretName: ""

crds:
  # False if they are applied apart, from deploy/crds.yaml, or are still Kamaji's. Uninstalling never removes them.
  install: true

# The workers serve the webhook with which `kubectl apply` refuses what cannot work.
admission:
  enabled: true
  port: 9443
  # With kubeconfigSecretName, the name or the address at which that cluster reaches the Service. Without one it is off.
  host: ""
  serviceType: ClusterIP

# True to install with no catalog.backupUrl. A tenant whose datastore is lost then cannot be brought back.
withoutBackups: false

# Seeded at every install and upgrade, in the format of `planeyard admin seed`. Give datastores' credentials as
# secretReference, since this becomes a ConfigMap.
catalog:
  cluster: local
  serviceType: LoadBalancer
  # With a gateway, all new tenants share one address, and need no load balancer of their own.
  # gateway: {domain: k8s.example.com, parentRefs: [{namespace: gateways, name: tenants}]}
  versions: [v1.35.12, v1.36.8, v1.37.3]
  # Required. With it, the default plan is backed up daily.
  # backupUrl: s3://bucket/prefix
  dataStores: []
  # A new installation's default plan keeps this many control planes warm. To change that later, give the plan a warmPool.
  initialWarmPool: 1
  plans:
    - name: standard
      default: true
      memberFields: [spec.kubernetes.version, spec.controlPlane.deployment.replicas, spec.authentication.oidc, spec.audit]
      maxReplicas: 5
      spec:
        kubernetes: {version: v1.37.3}
        controlPlane:
          deployment:
            replicas: 2
            resources:
              apiServer: {requests: {cpu: 100m, memory: 384Mi}, limits: {memory: 4Gi}}
              controllerManager: {requests: {cpu: 25m, memory: 96Mi}, limits: {memory: 1Gi}}
              scheduler: {requests: {cpu: 10m, memory: 48Mi}, limits: {memory: 512Mi}}
              apiServerProxy: {requests: {cpu: 10m, memory: 24Mi}, limits: {memory: 512Mi}}
        addons: {coreDNS: {}, kubeProxy: {}, konnectivity: {}}

# More variables for every process, as in a container, such as {name: PLANEYARD_LOG_LEVEL, value: DEBUG}.
env: []
# More volumes for every process, such as PostgreSQL's CA or a folder for backups.
volumes: []
volumeMounts: []
nodeSelector: {}
tolerations: []
priorityClassName: ""

# On a cluster with IPv6 pods, "::".
listenAddress: 0.0.0.0

service:
  type: ClusterIP
  annotations: {}
  httpPort: 8080
  grpcPort: 9090

api:
  replicas: 2
  resources: {requests: {cpu: 100m, memory: 192Mi}, limits: {memory: 1Gi}}
  env: []
  terminationGracePeriodSeconds: 30

dispatcher:
  replicas: 2
  resources: {requests: {cpu: 50m, memory: 160Mi}, limits: {memory: 1Gi}}
  env: []
  terminationGracePeriodSeconds: 10

worker:
  replicas: 2
  threads: 16
  resources: {requests: {cpu: 250m, memory: 256Mi}, limits: {memory: 1Gi}}
  # Such as the AWS_* variables for backups.
  env: []
  # A cloud's role is given this way, such as {eks.amazonaws.com/role-arn: ...} for the bucket of the backups.
  serviceAccountAnnotations: {}
  # A copy that is cut off after this is made again by another worker.
  terminationGracePeriodSeconds: 120

monitoring:
  # A PodMonitor and a PrometheusRule, for the Prometheus Operator.
  enabled: false
  labels: {}
