# A sidecar that serves a page, and two more ports on the tenant's Service that lead to it.
apiVersion: kamaji.clastix.io/v1alpha1
kind: TenantControlPlane
metadata:
  name: ports
spec:
  controlPlane:
    service:
      serviceType: ClusterIP
      additionalPorts:
        - name: by-number
          port: 80
          targetPort: 8080
        - name: by-name
          port: 81
          targetPort: page
          appProtocol: http
    deployment:
      replicas: 1
      additionalContainers:
        - name: page
          image: docker.io/library/busybox:1.35
          # Through a shell, because httpd as the first process would ignore the signal to stop.
          command: [sh, -c, "trap exit TERM; httpd -f -p 8080 -h /www & wait"]
          ports:
            - name: page
              containerPort: 8080
          readinessProbe:
            httpGet: {port: page}
            periodSeconds: 1
          volumeMounts:
            - name: page
              mountPath: /www
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
      additionalVolumes:
        - name: page
          configMap: {name: page}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: page
data:
  index.html: |
    Served from beside the API server.
