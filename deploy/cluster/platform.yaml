apiVersion: v1
kind: Namespace
metadata:
  name: perf-assets
---
# The data folder, shared by the code server and run pods. It needs symbolic links and atomic renames, and no locks.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: perf-assets-data
  namespace: perf-assets
spec:
  accessModes: [ReadWriteMany]
  resources:
    requests:
      storage: 100Gi
---
# The environment of the code server and run pods. Tokens go in the secret perf-assets-secrets.
apiVersion: v1
kind: ConfigMap
metadata:
  name: perf-assets-settings
  namespace: perf-assets
data:
  PERF_ASSETS_DATA: /data
  TEKTON_NAMESPACE: perf-assets-pipelines
---
# Dagster has no login, and whoever reaches it can start pods. Only this namespace and kubectl port-forward may.
# Run pods stay open, because Spark's executors connect to their driver.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: perf-assets-servers
  namespace: perf-assets
spec:
  podSelector:
    matchExpressions:
      - {key: app.kubernetes.io/component, operator: NotIn, values: [run_worker]}
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector: {}
