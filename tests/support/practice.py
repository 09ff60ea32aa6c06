"""Items and practice rows for the tests of the gates and the importers."""

from coregov.verifier.records.items import Checks, Item, Work

ALL_CHECKS = {"round_trip": True, "units": True, "no_contradiction": True}


def items(prefix="", class_=None, **counts):
    """So many items of each outcome, each with a key of its own."""
    return [
        Item(f"{prefix}{outcome}-{number}", outcome, class_=class_)
        for outcome, count in counts.items()
        for number in range(count)
    ]


def step(lemma, left, right, result):
    """A number is a quantity of the case, and a list of one number is an earlier step."""
    operands = [{"step": each[0]} if isinstance(each, list) else {"quantity": each} for each in (left, right)]
    return {"lemma": lemma, "operands": operands, "result": result}


def convergent_row(boxes):
    """A case, its answer, and two ways to it: adding first, and multiplying first."""
    total = boxes * 9
    return {
        "input": f"Each of {boxes} boxes has 4 red pens and 5 blue pens. How many pens are there?",
        "answer": str(total),
        "checks": ALL_CHECKS,
        "derivations": [
            [step("add", 4, 5, 9), step("multiply", [0], boxes, total)],
            [
                step("multiply", boxes, 4, boxes * 4),
                step("multiply", boxes, 5, boxes * 5),
                step("add", [0], [1], total),
            ],
        ],
    }


def convergent_work(boxes=3, **changes):
    row = {**convergent_row(boxes), **changes}
    return Work(**{**row, "checks": Checks(**row["checks"]), "derivations": tuple(row["derivations"])})
