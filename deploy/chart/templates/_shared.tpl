{{/* Most of these take a list: the root context, and the name of a component. */}}

{{- define "planeyard.name" -}}
{{ printf "%s-%s" ((first .).Release.Name | trunc 45 | trimSuffix "-") (last .) }}
{{- end }}

{{/* For what is not in a namespace. */}}
{{- define "planeyard.clusterName" -}}
{{ (first .).Release.Namespace }}:{{ include "planeyard.name" . }}
{{- end }}

{{- define "planeyard.selector" -}}
app.kubernetes.io/name: planeyard
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
app.kubernetes.io/component: {{ last . }}
{{- end }}

{{- define "planeyard.metadata" -}}
name: {{ include "planeyard.name" . }}
namespace: {{ (first .).Release.Namespace | quote }}
labels:
  {{- include "planeyard.selector" . | nindent 2 }}
  app.kubernetes.io/version: {{ (first .).Chart.AppVersion | quote }}
{{- end }}

{{- /* Another cluster cannot reach a Service of this one by its name. */}}
{{- define "planeyard.admissionUrl" -}}
{{- $own := printf "%s.%s.svc" (include "planeyard.name" (list . "admission")) .Release.Namespace }}
{{- $host := .Values.admission.host | default (ternary "" $own (not (empty .Values.kubeconfigSecretName))) }}
{{- if and .Values.admission.enabled $host }}https://{{ $host }}:{{ .Values.admission.port }}{{ end }}
{{- end }}

{{- define "planeyard.pod" -}}
enableServiceLinks: false
securityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532
  seccompProfile: {type: RuntimeDefault}
imagePullSecrets: {{ toJson .Values.image.pullSecrets }}
nodeSelector: {{ toJson .Values.nodeSelector }}
tolerations: {{ toJson .Values.tolerations }}
priorityClassName: {{ quote .Values.priorityClassName }}
{{- end }}

{{- define "planeyard.container" -}}
image: {{ printf "%s:%s" (required "image.repository is required" .Values.image.repository) (.Values.image.tag | default .Chart.AppVersion) | quote }}
imagePullPolicy: {{ .Values.image.pullPolicy }}
terminationMessagePolicy: FallbackToLogsOnError
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
{{- end }}

{{/* The root context, then the keys of the Secret that a container may have. */}}
{{- define "planeyard.secrets" -}}
{{- $secret := required "secretName is required: there are no default credentials" (first .).Values.secretName }}
{{- range rest . }}
- name: PLANEYARD_{{ . | upper | replace "-" "_" }}
  valueFrom: {secretKeyRef: {name: {{ quote $secret }}, key: {{ . }}}}
{{- end }}
{{- end }}

{{/* Between the root context and the component comes a dict of annotations. */}}
{{- define "planeyard.bareAccount" -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "planeyard.metadata" . | nindent 2 }}
  annotations: {{ merge (dict) (index . 1) (dig (last .) "serviceAccountAnnotations" dict (first .).Values.AsMap) | toJson }}
{{- end }}

{{/* The same, with a ClusterRole. */}}
{{- define "planeyard.account" -}}
{{- $root := first . }}
{{- $annotations := index . 1 | toJson }}
{{ include "planeyard.bareAccount" . }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ include "planeyard.clusterName" . }}
  annotations: {{ $annotations }}
rules: {{ toJson (get ($root.Files.Get "files/rules.yaml" | fromYaml) (last .)) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ include "planeyard.clusterName" . }}
  annotations: {{ $annotations }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ include "planeyard.clusterName" . | quote }}}
subjects:
  - {kind: ServiceAccount, name: {{ include "planeyard.name" . }}, namespace: {{ quote $root.Release.Namespace }}}
{{- end }}
