"""What the logs of two sides say about comparing them."""

import pytest
from support.rated import FREE, SECONDS

from coregov.findings import Refused
from coregov.verifier.gates.criteria import Criteria
from coregov.verifier.gates.logs import by_the_logs, must_share_graders, remarks_on
from coregov.verifier.records.items import Source


def log(**fields):
    return Source("inspect", "0" * 64, **fields)


def test_one_log_is_enough_to_make_a_suite_and_it_takes_all_to_turn_a_metric_round():
    plain = Criteria(metrics={"s": FREE})
    assert by_the_logs(plain, [log()]) == plain
    assert by_the_logs(plain, [log(lower=("s",)), log(tasks=2, lower=("s",))]) == Criteria(
        metrics={"s": SECONDS}, by_class=True
    )
    assert by_the_logs(Criteria(by_class=True), [log()]).by_class
    with pytest.raises(Refused, match="another's doesn't"):
        by_the_logs(plain, [log(), log(lower=("accuracy",))])


@pytest.mark.parametrize(
    ("other", "words"), [(("both", "kind"), "by stern, and by kind"), (("both",), "by stern, and by both")]
)
def test_runs_with_different_graders_are_not_compared(other, words):
    same = [log(graders=("both", "stern")), log(), log(graders=("both", "stern"))]
    must_share_graders("public", same)
    for more in ([], [log(graders=("third",))]):
        with pytest.raises(Refused, match=words):
            must_share_graders("public", [*same, log(graders=other), *more])


def test_a_reader_is_told_if_the_two_sides_were_served_by_different_models():
    old, new = [log(served=("old",))], [log(served=("new",))]
    (remark,) = remarks_on("public", old, new)
    assert "baseline was served by old, and the candidate by new" in remark
    for sides in ((old, old), (old, [log()]), ([], new)):
        assert not list(remarks_on("public", *sides))


def test_a_reader_is_told_if_only_one_side_names_its_grader():
    named = [log(graders=("judge",)), log()]
    assert not list(remarks_on("public", named, named[:1]))
    for sides in ((named, [log()]), ([], named)):
        (remark,) = remarks_on("public", *sides)
        assert "only one side" in remark
