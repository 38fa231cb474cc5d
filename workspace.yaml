load_from:
  - python_module:
      module_name: perf_assets.definitions
