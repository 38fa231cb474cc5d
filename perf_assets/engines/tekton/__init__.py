"""Tekton, straight through the Kubernetes API."""
