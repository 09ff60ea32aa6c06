"""A small solver of arithmetic word problems: the subject of `coregov demo`.

It uses the standard library alone and no part of coregov, so that it runs wherever it is copied.
"""
