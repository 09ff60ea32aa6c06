"""Sealing cases, and searching history for them."""
