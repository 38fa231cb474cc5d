"""Kubeflow Pipelines: its compilers, its REST API in three dialects, and its local runner."""
