"""The verbs, which are also the Python API, and all that writes: keys, seals and the journal."""
