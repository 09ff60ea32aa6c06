"""The built-in domain: trace replay and case generators for word problems. No I/O."""
