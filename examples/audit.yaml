# An audit policy, and a sidecar that prints the log: kubectl logs deployment/audit --container audit-log
apiVersion: kamaji.clastix.io/v1alpha1
kind: TenantControlPlane
metadata:
  name: audit
spec:
  controlPlane:
    deployment:
      replicas: 1
      extraArgs:
        apiServer:
          - --audit-policy-file=/etc/kubernetes/audit/policy.yaml
          - --audit-log-path=/var/log/audit/audit.log
          - --audit-log-maxsize=20
          - --audit-log-maxbackup=1
      additionalVolumes:
        - name: audit-policy
          configMap: {name: audit-policy}
        - name: audit-log
          emptyDir: {}
      additionalVolumeMounts:
        apiServer:
          - name: audit-policy
            mountPath: /etc/kubernetes/audit
          - name: audit-log
            mountPath: /var/log/audit
      additionalContainers:
        - name: audit-log
          image: docker.io/library/busybox:1.35
          command: [sh, -c, "trap exit TERM; tail -n +1 -F /logs/audit.log & wait"]
          volumeMounts:
            - name: audit-log
              mountPath: /logs
              readOnly: true
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: audit-policy
data:
  policy.yaml: |
    apiVersion: audit.k8s.io/v1
    kind: Policy
    omitStages: [RequestReceived]
    rules:
      - level: Metadata
        verbs: [create, update, patch, delete]
        resources:
          - resources: [configmaps, secrets]
