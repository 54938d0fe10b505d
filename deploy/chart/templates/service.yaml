apiVersion: v1
kind: Service
metadata:
  {{- include "planeyard.metadata" (list . "api") | nindent 2 }}
  annotations: {{ toJson .Values.service.annotations }}
spec:
  type: {{ .Values.service.type }}
  selector:
    {{- include "planeyard.selector" (list . "api") | nindent 4 }}
  ports:
    - {name: http, port: {{ .Values.service.httpPort }}, targetPort: http, appProtocol: {{ ternary "https" "http" .Values.tls.enabled }}}
    - {name: grpc, port: {{ .Values.service.grpcPort }}, targetPort: grpc}
{{- if include "planeyard.admissionUrl" . }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "planeyard.metadata" (list . "admission") | nindent 2 }}
spec:
  type: {{ .Values.admission.serviceType }}
  selector:
    {{- include "planeyard.selector" (list . "worker") | nindent 4 }}
  ports:
    - {name: https, port: {{ .Values.admission.port }}, targetPort: admission}
{{- end }}
