"""Record files and key files."""
