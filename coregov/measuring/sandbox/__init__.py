"""Confining a program to its own files. docs/sandbox.md says what it can and can't do.

`choice` picks a back end and has the `canary` try it. `reach` works out what may be read. The back ends are
`landlock`, through sandlock, and `bubblewrap`, which reaches allowed hosts through the `relay`.
"""
