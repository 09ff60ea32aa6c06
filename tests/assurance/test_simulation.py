"""A short run of bench/attempts.py.

Each attack fails under the product's rules, and works without one of them.
"""

import sys
from pathlib import Path

import numpy as np
import pytest

from coregov.verifier.gates.bounds import level_of

sys.path.append(str(Path(__file__).parents[2] / "bench"))
import attempts


@pytest.fixture
def draw():
    return np.random.default_rng(1)


def test_re_rolling_passes_at_most_alpha_of_the_time(draw):
    assert 0.03 < attempts.re_rolling(draw, 10, 500, 100_000) <= attempts.ALPHA
    assert 0.005 < attempts.re_rolling_a_loss(draw, 10, 500, 2_000) <= attempts.ALPHA


def test_boosting_needs_the_scores_of_failed_attempts(draw):
    assert attempts.boosting(draw, 100, 500, 200, scores_shown=False) <= attempts.ALPHA
    assert attempts.boosting(draw, 100, 500, 200, scores_shown=True) > 0.9


def test_totals_give_a_false_gain_unless_later_bounds_widen(draw):
    assert max(attempts.combining_totals(draw, 30, 500, 200, level_of)) <= attempts.ALPHA
    assert attempts.combining_totals(draw, 30, 500, 200, attempts.never_widened)[0] > 0.3
