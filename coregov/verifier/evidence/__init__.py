"""The evidence and the holdouts that count for a claim. No I/O."""
