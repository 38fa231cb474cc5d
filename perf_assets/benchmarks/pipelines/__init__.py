"""Pipeline runs on any backend, and where their time goes."""
