"""Parameters of which a few run every time, and the rest with the slow tests."""

import pytest


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.slow)


def slow_but(values, *quick):
    """Each of `values`, which are names or tuples of arguments. All but the `quick` ones are slow."""
    values = list(values)
    assert set(quick) <= set(values)
    return [
        value if value in quick else slow(*value) if isinstance(value, tuple) else slow(value)
        for value in values
    ]
