"""`ledger` and `verdict` on up to a million rows, beside a Python that only calls `json.loads` on each."""

import json
import random
import sys
import tempfile
from pathlib import Path

from timing import COREGOV, measure, print_table

FLOOR = """
import json, sys
for name in sys.argv[1:]:
    with open(name, encoding="utf-8") as lines:
        for line in lines:
            json.loads(line)
"""
OUTCOMES = ("correct", "wrong", "refused", "error")


def write_rows(path: Path, numbers: range, *, inputs: bool, repeats: int = 1, right: int = 80) -> Path:
    chance = random.Random(path.name)
    with path.open("w", encoding="utf-8") as file:
        for number, outcome in zip(
            numbers, chance.choices(OUTCOMES, (right, 10, 8, 2), k=len(numbers)), strict=True
        ):
            case = number // repeats
            row = {"id": f"case-{case}", "outcome": outcome, "class": f"class-{case % 20}"}
            if inputs:
                row["input"] = f"Ana has {case} apples and buys {case % 97} more. How many has she now?"
            file.write(json.dumps(row) + "\n")
    return path


def write_inspect_log(path: Path, samples: int) -> Path:
    header = {"version": 2, "status": "success", "eval": {"task": "sums"}}
    events = [{"event": "model", "output": "Let me work that out. " * 40}] * 20
    with path.open("w", encoding="utf-8") as file:
        file.write(json.dumps(header)[:-1] + ', "samples": [')
        for number in range(samples):
            sample = {"id": number, "input": f"{number} + 1?", "scores": {"match": {"value": "C"}}}
            file.write("," * bool(number) + json.dumps({**sample, "events": events}))
        file.write("]}")
    return path


def compared(label: str, rows: int, arguments: list[str | Path]) -> tuple[str, ...]:
    files = [argument for argument in arguments if isinstance(argument, Path)]
    floor = measure([sys.executable, "-c", FLOOR, *files], runs=3)
    own = measure([COREGOV, *arguments], runs=3)
    times = (f"{own.cpu:.2f} s", f"{floor.cpu:.2f} s", f"{own.cpu / floor.cpu:.1f}")
    return (label, f"{rows:,}", *times, f"{own.memory:.0f} MB")


def cases(folder: Path):
    for label, rows, inputs, repeats in (
        ("ids", 100_000, False, 1),
        ("ids", 1_000_000, False, 1),
        ("ids and inputs", 1_000_000, True, 1),
        ("ids, each case 10 times", 1_000_000, False, 10),
    ):
        file = write_rows(folder / "practice.jsonl", range(rows), inputs=inputs, repeats=repeats)
        yield compared(f"`ledger`, {label}", rows, ["ledger", "--file", file])
    for label, rows, inputs in (
        ("ids", 100_000, False),
        ("ids", 1_000_000, False),
        ("ids and inputs", 1_000_000, True),
    ):
        arguments: list[str | Path] = ["verdict"]
        for run in range(2):
            numbers = range(run * rows // 4, (run + 1) * rows // 4)
            arguments += [
                "--run",
                write_rows(folder / f"base{run}.jsonl", numbers, inputs=inputs),
                write_rows(folder / f"candidate{run}.jsonl", numbers, inputs=inputs, right=160),
            ]
        yield compared(f"`verdict`, four files, {label}", rows, arguments)
    log = write_inspect_log(folder / "log.json", 20_000)
    yield compared(
        f"`ledger`, an Inspect log of {log.stat().st_size / 1e6:.0f} MB", 20_000, ["ledger", "--file", log]
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        print_table(("Command", "Rows", "CPU", "`json.loads`", "Ratio", "Memory"), cases(Path(scratch)))
