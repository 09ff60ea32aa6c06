"""Pure gates: values in, a verdict with all of its reasons out."""
