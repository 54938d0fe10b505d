# A whole installation on one Docker host, for trying it. docs/getting-started/compose.md says how to start it.
name: planeyard

x-planeyard: &planeyard
  image: planeyard:local
  pull_policy: never
  restart: unless-stopped
  environment:
    PLANEYARD_DATABASE_URL: postgresql://planeyard:${DATABASE_PASSWORD:?see docs/getting-started/compose.md}@172.30.99.2:5432/planeyard
    PLANEYARD_REDIS_URL: redis://:${REDIS_PASSWORD:?see docs/getting-started/compose.md}@172.30.99.3:6379/0
    PLANEYARD_MASTER_KEYS: ${MASTER_KEYS:?see docs/getting-started/compose.md}
    PLANEYARD_ADMIN_KEY: ${ADMIN_KEY:?see docs/getting-started/compose.md}
    PLANEYARD_KUBECONFIG: /cluster/kubeconfig
  depends_on:
    setup: {condition: service_completed_successfully}

# In k3s's network namespace, its kubeconfig's 127.0.0.1 and its Service addresses can be reached.
x-beside-cluster: &beside-cluster
  <<: *planeyard
  network_mode: service:k3s
  volumes: ["cluster:/cluster:ro", "backups:/backups"]

x-postgres: &postgres
  image: docker.io/library/postgres:18
  restart: unless-stopped
  healthcheck: {test: [CMD, pg_isready, --host=127.0.0.1], interval: 2s, retries: 60}

services:
  postgres:
    <<: *postgres
    environment:
      POSTGRES_USER: planeyard
      POSTGRES_PASSWORD: ${DATABASE_PASSWORD:?see docs/getting-started/compose.md}
    volumes: ["postgres:/var/lib/postgresql"]
    networks: {default: {ipv4_address: 172.30.99.2}}

  redis:
    image: docker.io/library/redis:8
    restart: unless-stopped
    command: [redis-server, /etc/redis.conf]
    configs: [{source: redis, target: /etc/redis.conf}]
    networks: {default: {ipv4_address: 172.30.99.3}}

  datastore:
    <<: *postgres
    environment:
      POSTGRES_PASSWORD: ${DATASTORE_PASSWORD:?see docs/getting-started/compose.md}
    volumes: ["datastore:/var/lib/postgresql"]
    networks: {default: {ipv4_address: 172.30.99.4}}

  k3s:
    image: docker.io/rancher/k3s:v1.34.3-k3s1
    restart: unless-stopped
    hostname: management
    privileged: true
    command: [server, "--disable=traefik,servicelb,metrics-server", --write-kubeconfig=/cluster/kubeconfig, --write-kubeconfig-mode=644]
    tmpfs: [/run, /var/run]
    volumes: ["k3s:/var/lib/rancher/k3s", "k3s-node:/etc/rancher", "cluster:/cluster"]
    configs: [{source: datastore-login, target: /var/lib/rancher/k3s/server/manifests/datastore-login.yaml}]
    healthcheck: {test: [CMD, kubectl, --kubeconfig=/cluster/kubeconfig, get, secret/datastore-login], interval: 3s, retries: 100}
    networks: {default: {ipv4_address: 172.30.99.10}}

  setup:
    <<: *beside-cluster
    build: {context: ., dockerfile: deploy/Dockerfile}
    pull_policy: build
    restart: "no"
    entrypoint: [sh, -ec]
    command:
      - |
        planeyard admin install-crds
        planeyard admin migrate
        planeyard admin seed /catalog.yaml
        planeyard admin adopt-key first
    configs: [{source: catalog, target: /catalog.yaml}]
    depends_on:
      postgres: {condition: service_healthy}
      datastore: {condition: service_healthy}
      k3s: {condition: service_healthy}

  api:
    <<: *planeyard
    command: [serve, api]
    ports: ["127.0.0.1:8080:8080", "127.0.0.1:9090:9090"]

  dispatcher:
    <<: *beside-cluster
    command: [serve, dispatcher]

  worker:
    <<: *beside-cluster
    command: [serve, worker]
    stop_grace_period: 1m

configs:
  redis:
    content: |
      requirepass ${REDIS_PASSWORD:?see docs/getting-started/compose.md}
      save ""
  datastore-login:
    content: |
      apiVersion: v1
      kind: Secret
      metadata: {name: datastore-login, namespace: default}
      stringData: {username: postgres, password: "${DATASTORE_PASSWORD:?see docs/getting-started/compose.md}"}
  catalog:
    content: |
      cluster: k3s
      serviceType: NodePort
      nodePortAddress: 172.30.99.10
      versions: [v1.35.12, v1.36.8, v1.37.3]
      backupUrl: file:///backups
      dataStores:
        - name: postgresql
          spec:
            driver: PostgreSQL
            endpoints: ["172.30.99.4:5432"]
            basicAuth:
              username: {secretReference: {namespace: default, name: datastore-login, keyPath: username}}
              password: {secretReference: {namespace: default, name: datastore-login, keyPath: password}}
      plans:
        - name: standard
          default: true
          memberFields: [spec.kubernetes.version, spec.controlPlane.deployment.replicas, spec.authentication.oidc, spec.audit]
          spec:
            kubernetes: {version: v1.37.3}
            controlPlane: {deployment: {replicas: 1}}
            addons: {coreDNS: {}, kubeProxy: {}, konnectivity: {}}

networks:
  default:
    # Fixed addresses, since k3s's pods cannot resolve Docker's names.
    ipam: {config: [{subnet: 172.30.99.0/24, ip_range: 172.30.99.128/25}]}

volumes: {postgres: {}, datastore: {}, k3s: {}, k3s-node: {}, cluster: {}, backups: {}}
