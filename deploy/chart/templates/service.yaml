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
