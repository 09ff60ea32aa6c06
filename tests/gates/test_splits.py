import pytest

from coregov.findings import Refused
from coregov.verifier.gates.splits import validate_splits


def test_the_first_shared_id_is_named():
    validate_splits({"dev": ["q1", "q1"], "public": iter(["q2"]), "holdout": ["q3"]})
    with pytest.raises(Refused, match="id q2 of holdout is also in dev; they share 2") as caught:
        validate_splits({"dev": ["q1", "q2"], "public": ["q5"], "holdout": iter(["q3", "q2", "q1"])})
    assert caught.value.findings[0].code == "split-leak"


@pytest.mark.parametrize("text", ["Who wrote it?", "12/4", "七加八是多少"])
def test_an_id_that_could_be_a_question_is_not_quoted(text):
    with pytest.raises(Refused, match=r"item 1 \(from 0\) of b") as caught:
        validate_splits({"a": [text], "b": ["x", text]})
    assert text not in str(caught.value)
