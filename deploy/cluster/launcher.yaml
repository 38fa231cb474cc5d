# The account of the webserver and the daemon: what the K8sRunLauncher calls, and no more.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: perf-assets-launcher
  namespace: perf-assets
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: perf-assets-launcher
  namespace: perf-assets
rules:
  # Start, watch over and cancel runs.
  - {apiGroups: [batch], resources: [jobs], verbs: [create, list, delete]}
  - {apiGroups: [batch], resources: [jobs/status], verbs: [get]}
  - {apiGroups: [""], resources: [pods], verbs: [list, delete]}
  # Say why a run's pod died.
  - {apiGroups: [""], resources: [pods/log], verbs: [get]}
  - {apiGroups: [""], resources: [events], verbs: [list]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: perf-assets-launcher
  namespace: perf-assets
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: perf-assets-launcher}
subjects:
  - {kind: ServiceAccount, name: perf-assets-launcher, namespace: perf-assets}
