# A control plane behind an Ingress. Kubeconfigs say https://api.example.com:443, and the Service stays on 6443.
apiVersion: kamaji.clastix.io/v1alpha1
kind: TenantControlPlane
metadata:
  name: ingress
spec:
  controlPlane:
    deployment:
      replicas: 1
    service:
      serviceType: ClusterIP
    ingress:
      hostname: api.example.com:443
      ingressClassName: haproxy
      additionalMetadata:
        annotations:
          # Clients log in with certificates, so the controller must not end TLS.
          haproxy.org/ssl-passthrough: "true"
