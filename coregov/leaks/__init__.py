"""Fingerprints of cases, and the search for them: bytes in, sightings out."""
