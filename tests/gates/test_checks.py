import pytest
from support.practice import ALL_CHECKS, convergent_row, convergent_work, step

from coregov.expert.domains import converges
from coregov.verifier.gates.convergence import same_answer

ADD_FIRST, MULTIPLY_FIRST = convergent_row(3)["derivations"]
REORDERED = [MULTIPLY_FIRST[1], MULTIPLY_FIRST[0], MULTIPLY_FIRST[2]]
PADDED = [*ADD_FIRST, step("add", [1], 4, 31), step("subtract", [2], 4, 27)]


def check(**changes):
    return converges(convergent_work(**changes))


def test_two_sound_derivations_with_all_checks_converge():
    assert check()


@pytest.mark.parametrize("name", ALL_CHECKS)
def test_convergence_needs_each_check(name):
    assert not check(checks={**ALL_CHECKS, name: False})


@pytest.mark.parametrize(
    "changes",
    [
        pytest.param({"derivations": [ADD_FIRST]}, id="one derivation"),
        pytest.param({"derivations": [ADD_FIRST, ADD_FIRST]}, id="one derivation twice"),
        pytest.param({"derivations": [MULTIPLY_FIRST, REORDERED]}, id="reordered"),
        pytest.param({"derivations": [ADD_FIRST, PADDED]}, id="padded"),
        pytest.param({"derivations": [ADD_FIRST, [step("add", 20, 7, 27)]]}, id="numbers not in the case"),
        pytest.param({"derivations": [ADD_FIRST, [step("add", 4, 5, 27)]]}, id="a false step"),
        pytest.param({"derivations": [ADD_FIRST, MULTIPLY_FIRST, ADD_FIRST[:1]]}, id="a third disagrees"),
        pytest.param({"derivations": ["27", None]}, id="no traces"),
        pytest.param({"answer": "28"}, id="another answer"),
        pytest.param({"answer": "many", "derivations": []}, id="no number"),
        pytest.param({"answer": None}, id="no answer"),
    ],
)
def test_a_coincidence_does_not_converge(changes):
    assert not check(**changes)


def test_answers_are_compared_as_numbers_where_one_is_a_number():
    assert same_answer("1000.0", "so #### 1,000") and same_answer(" a  b", "a b")
    assert not same_answer("27", "28") and not same_answer("27", "many") and not same_answer("x 1", "y 1")
