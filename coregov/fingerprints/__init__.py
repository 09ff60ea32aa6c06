"""Recognizing a case in any text, from hashes alone. No I/O."""
