"""`problems(seed)` yields word problems, as rows for a file of cases. docs/own-solver.md uses it."""

from coregov.expert.arithmetic.problems import problems

__all__ = ["problems"]
