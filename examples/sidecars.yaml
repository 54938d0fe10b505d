# An init container writes a token file that the API server reads, and a sidecar reports the API server's health.
apiVersion: kamaji.clastix.io/v1alpha1
kind: TenantControlPlane
metadata:
  name: sidecars
spec:
  controlPlane:
    deployment:
      replicas: 1
      additionalInitContainers:
        - name: tokens
          image: docker.io/library/busybox:1.35
          command: [sh, -c, 'echo "$token,monitor,monitor,system:monitoring" > /tokens/tokens.csv']
          envFrom:
            - secretRef: {name: monitor}
          volumeMounts:
            - name: tokens
              mountPath: /tokens
          # The least that the Pod Security level `restricted` asks of a container.
          securityContext: &restricted
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
      additionalContainers:
        - name: watcher
          image: docker.io/library/busybox:1.35
          command:
            - sh
            - -c
            - |
              trap exit TERM
              while true; do
                nc 127.0.0.1 6443 < /dev/null && echo "The API server listens."
                sleep 5 & wait
              done
          resources:
            requests: {cpu: 5m, memory: 8Mi}
          securityContext: *restricted
      additionalVolumes:
        - name: tokens
          emptyDir: {medium: Memory}
      additionalVolumeMounts:
        apiServer:
          - name: tokens
            mountPath: /etc/tokens
            readOnly: true
      extraArgs:
        apiServer:
          - --token-auth-file=/etc/tokens/tokens.csv
---
apiVersion: v1
kind: Secret
metadata:
  name: monitor
stringData:
  token: replace-this-token
