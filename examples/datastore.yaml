# A PostgreSQL server inside the management cluster. Its password and CA are read from Secrets that are there already.
apiVersion: kamaji.clastix.io/v1alpha1
kind: DataStore
metadata:
  name: shared-sql
spec:
  driver: PostgreSQL
  endpoints:
    - primary.databases.svc:5432
  capacity: 50
  basicAuth:
    username:
      content: cGxhbmV5YXJk  # planeyard
    password:
      secretReference: {namespace: databases, name: planeyard-login, keyPath: password}
  tlsConfig:
    certificateAuthority:
      certificate:
        secretReference: {namespace: databases, name: server-ca, keyPath: ca.crt}
