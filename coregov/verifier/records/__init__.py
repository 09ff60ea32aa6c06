"""Canonical JSON, signatures, and one typed payload for each kind of record."""
