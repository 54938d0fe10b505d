{{- /* Runs before any new pod starts, and stops the install or the upgrade if it fails. Each step can be repeated. */}}
{{- if not (or .Values.withoutBackups (.Values.catalog | default dict).backupUrl) }}
{{- fail "catalog.backupUrl is required, such as s3://bucket/prefix. To do without backups, set withoutBackups: true" }}
{{- end }}
{{- $it := list . "setup" }}
{{- $hook := dict "helm.sh/hook" "pre-install,pre-upgrade" "helm.sh/hook-delete-policy" "before-hook-creation,hook-succeeded" }}
{{- $hasAccount := and .Values.crds.install (not .Values.kubeconfigSecretName) }}
{{- $steps := list (dict "args" (list "migrate") "secrets" (list "database-url")) }}
{{- if .Values.crds.install }}
{{- $steps = prepend $steps (dict "args" (list "install-crds") "secrets" list) }}
{{- end }}
{{- $steps = append $steps (dict "args" (list "seed" "/catalog/catalog.yaml") "secrets" (list "database-url" "master-keys")) }}
{{- $steps = append $steps (dict "args" (list "adopt-key" "first") "secrets" (list "database-url" "admin-key")) }}
{{- if $hasAccount }}
{{ include "planeyard.account" (list . $hook "setup") }}
{{- end }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "planeyard.metadata" $it | nindent 2 }}
  annotations: {{ toJson $hook }}
data:
  catalog.yaml: {{ .Values.catalog | default dict | toJson | toJson }}
---
apiVersion: batch/v1
kind: Job
metadata:
  {{- include "planeyard.metadata" $it | nindent 2 }}
  annotations: {{ toJson (merge (dict "helm.sh/hook-weight" "1") $hook) }}
spec:
  backoffLimit: 2
  template:
    metadata:
      labels:
        {{- include "planeyard.selector" $it | nindent 8 }}
    spec:
      {{- include "planeyard.pod" . | nindent 6 }}
      restartPolicy: Never
      {{- if $hasAccount }}
      serviceAccountName: {{ include "planeyard.name" $it }}
      {{- else }}
      automountServiceAccountToken: false
      {{- end }}
      initContainers:
      {{- range $index, $step := $steps }}
      {{- if eq (add1 $index) (len $steps) }}
      containers:
      {{- end }}
        - name: {{ first $step.args }}
          {{- include "planeyard.container" $ | nindent 10 }}
          args: {{ prepend $step.args "admin" | toJson }}
          env:
            {{- include "planeyard.secrets" (prepend $step.secrets $) | nindent 12 }}
            {{- if $.Values.kubeconfigSecretName }}
            - {name: PLANEYARD_KUBECONFIG, value: /cluster/kubeconfig}
            {{- end }}
            {{- range $.Values.env }}
            - {{ toJson . }}
            {{- end }}
          resources: {{ toJson $.Values.api.resources }}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
            - {name: catalog, mountPath: /catalog, readOnly: true}
            {{- if $.Values.kubeconfigSecretName }}
            - {name: cluster, mountPath: /cluster, readOnly: true}
            {{- end }}
            {{- range $.Values.volumeMounts }}
            - {{ toJson . }}
            {{- end }}
      {{- end }}
      volumes:
        - {name: tmp, emptyDir: {medium: Memory}}
        - {name: catalog, configMap: {name: {{ include "planeyard.name" $it }}}}
        {{- if .Values.kubeconfigSecretName }}
        - {name: cluster, secret: {secretName: {{ quote .Values.kubeconfigSecretName }}}}
        {{- end }}
        {{- range .Values.volumes }}
        - {{ toJson . }}
        {{- end }}
