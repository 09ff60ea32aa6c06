"""Signed, checkable claims about evaluations, kept in git."""
