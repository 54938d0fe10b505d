{{- /* Raise this with a migration that the processes of earlier releases cannot work with. */}}
{{- $oldestSchema := "0010" }}
{{- range $name := list "api" "dispatcher" "worker" }}
{{- $own := get $.Values $name }}
{{- $it := list $ $name }}
{{- $live := lookup "apps/v1" "Deployment" $.Release.Namespace (include "planeyard.name" $it) }}
{{- if and (dig "status" "replicas" 0 $live) (lt (dig "metadata" "annotations" "planeyard.io/oldest-schema" "" $live) $oldestSchema) }}
{{- fail (printf "The running processes cannot work with this release's database schema. Stop them, and upgrade again; tenants go on serving: kubectl delete deployments --namespace=%s --selector=app.kubernetes.io/name=planeyard,app.kubernetes.io/instance=%s --cascade=foreground" $.Release.Namespace $.Release.Name) }}
{{- end }}
{{- $isApi := eq $name "api" }}
{{- $hasTls := and $isApi $.Values.tls.enabled }}
{{- $hasKubeconfig := and (not $isApi) $.Values.kubeconfigSecretName }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "planeyard.metadata" $it | nindent 2 }}
  annotations:
    planeyard.io/oldest-schema: {{ quote $oldestSchema }}
spec:
  replicas: {{ $own.replicas }}
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels:
      {{- include "planeyard.selector" $it | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "planeyard.selector" $it | nindent 8 }}
    spec:
      {{- include "planeyard.pod" $ | nindent 6 }}
      {{- if or $isApi $hasKubeconfig }}
      automountServiceAccountToken: false
      {{- end }}
      {{- if or (not (or $isApi $hasKubeconfig)) $own.serviceAccountAnnotations }}
      serviceAccountName: {{ include "planeyard.name" $it }}
      {{- end }}
      terminationGracePeriodSeconds: {{ $own.terminationGracePeriodSeconds }}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "planeyard.selector" $it | nindent 14 }}
      containers:
        - name: {{ $name }}
          {{- include "planeyard.container" $ | nindent 10 }}
          args: [serve, {{ $name }}]
          env:
            - {name: PLANEYARD_HOST, value: {{ quote $.Values.listenAddress }}}
            - {name: PLANEYARD_METRICS_PORT, value: "9100"}
            {{- if $isApi }}
            {{- include "planeyard.secrets" (list $ "database-url" "master-keys") | nindent 12 }}
            {{- else if eq $name "dispatcher" }}
            {{- include "planeyard.secrets" (list $ "database-url" "redis-url" "master-keys") | nindent 12 }}
            - {name: PLANEYARD_MAX_PASSES, value: {{ mul (max 1 $.Values.worker.replicas) $.Values.worker.threads | quote }}}
            {{- else }}
            {{- include "planeyard.secrets" (list $ "database-url" "redis-url" "master-keys") | nindent 12 }}
            - {name: PLANEYARD_WORKER_THREADS, value: {{ quote $own.threads }}}
            {{- with include "planeyard.admissionUrl" $ }}
            - {name: PLANEYARD_ADMISSION_URL, value: {{ quote . }}}
            {{- end }}
            {{- end }}
            {{- if $hasTls }}
            - {name: PLANEYARD_TLS_CERT_FILE, value: /tls/tls.crt}
            - {name: PLANEYARD_TLS_KEY_FILE, value: /tls/tls.key}
            {{- end }}
            {{- if $hasKubeconfig }}
            - {name: PLANEYARD_KUBECONFIG, value: /cluster/kubeconfig}
            {{- end }}
            {{- range concat $.Values.env $own.env }}
            - {{ toJson . }}
            {{- end }}
          ports:
            - {name: metrics, containerPort: 9100}
            {{- if $isApi }}
            - {name: http, containerPort: 8080}
            - {name: grpc, containerPort: 9090}
            {{- else if eq $name "worker" }}
            - {name: admission, containerPort: {{ $.Values.admission.port }}}
            {{- end }}
          {{- $health := dict "path" "/healthz" "port" "metrics" }}
          {{- if $isApi }}
          {{- $health = dict "path" "/healthz" "port" "http" "scheme" (ternary "HTTPS" "HTTP" $.Values.tls.enabled) }}
          readinessProbe: {httpGet: {{ toJson (merge (dict "path" "/readyz") $health) }}, periodSeconds: 5, timeoutSeconds: 5}
          # It serves on until the Service has forgotten it.
          lifecycle: {preStop: {sleep: {seconds: 3}}}
          {{- end }}
          startupProbe: {httpGet: {{ toJson $health }}, periodSeconds: 1, timeoutSeconds: 5, failureThreshold: 180}
          livenessProbe: {httpGet: {{ toJson $health }}, periodSeconds: 15, timeoutSeconds: 10, failureThreshold: 4}
          resources: {{ toJson $own.resources }}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
            {{- if $hasTls }}
            - {name: tls, mountPath: /tls, readOnly: true}
            {{- end }}
            {{- if $hasKubeconfig }}
            - {name: cluster, mountPath: /cluster, readOnly: true}
            {{- end }}
            {{- range $.Values.volumeMounts }}
            - {{ toJson . }}
            {{- end }}
      volumes:
        # In memory, since libraries put keys there for a moment.
        - {name: tmp, emptyDir: {medium: Memory}}
        {{- if $hasTls }}
        - {name: tls, secret: {secretName: {{ required "tls.secretName is required, unless tls.enabled is false" $.Values.tls.secretName | quote }}}}
        {{- end }}
        {{- if $hasKubeconfig }}
        - {name: cluster, secret: {secretName: {{ quote $.Values.kubeconfigSecretName }}}}
        {{- end }}
        {{- range $.Values.volumes }}
        - {{ toJson . }}
        {{- end }}
{{- if gt (int $own.replicas) 1 }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "planeyard.metadata" $it | nindent 2 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "planeyard.selector" $it | nindent 6 }}
{{- end }}
{{- end }}
