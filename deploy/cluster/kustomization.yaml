# What the Helm chart does not make: kubectl apply --kustomize deploy/cluster
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - platform.yaml
  - launcher.yaml
  - tekton.yaml
