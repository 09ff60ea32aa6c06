"""Signed records in; the registry in force and the records that count out. No I/O."""
