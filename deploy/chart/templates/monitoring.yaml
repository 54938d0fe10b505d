{{- if .Values.monitoring.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  {{- include "planeyard.metadata" (list . "monitoring") | nindent 2 }}
    {{- range $key, $value := .Values.monitoring.labels }}
    {{ quote $key }}: {{ quote $value }}
    {{- end }}
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: planeyard
      app.kubernetes.io/instance: {{ quote .Release.Name }}
  podMetricsEndpoints:
    - port: metrics
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "planeyard.metadata" (list . "monitoring") | nindent 2 }}
    {{- range $key, $value := .Values.monitoring.labels }}
    {{ quote $key }}: {{ quote $value }}
    {{- end }}
spec:
  {{- .Files.Get "files/alerts.yaml" | nindent 2 }}
{{- end }}
