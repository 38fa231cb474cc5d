"""Fetches the public Borg traces from Google Cloud Storage."""
