{{- /* The API never calls the cluster, so it has no account. */}}
{{- if not .Values.kubeconfigSecretName }}
{{- range list "dispatcher" "worker" }}
---
{{ include "planeyard.account" (list $ dict .) }}
{{- end }}
{{- end }}
