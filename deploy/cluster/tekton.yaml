# The account of run pods: what the Tekton suite calls, and no more. Pipelines get a namespace of their own,
# because a PipelineRun can mount any secret or volume of the namespace that it runs in.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: perf-assets-run
  namespace: perf-assets
---
apiVersion: v1
kind: Namespace
metadata:
  name: perf-assets-pipelines
  labels:
    pod-security.kubernetes.io/enforce: baseline
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: perf-assets-tekton
  namespace: perf-assets-pipelines
rules:
  - {apiGroups: [tekton.dev], resources: [pipelineruns], verbs: [create, list, watch, patch, delete]}
  - {apiGroups: [tekton.dev], resources: [taskruns], verbs: [list, watch]}
  # To tell a pod's start from the controller's delay.
  - {apiGroups: [""], resources: [pods], verbs: [list, watch]}
  # Custom tasks. Before Tekton 0.47 they were Runs.
  - {apiGroups: [tekton.dev], resources: [customruns, runs], verbs: [list]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: perf-assets-tekton
  namespace: perf-assets-pipelines
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: perf-assets-tekton}
subjects:
  - {kind: ServiceAccount, name: perf-assets-run, namespace: perf-assets}
