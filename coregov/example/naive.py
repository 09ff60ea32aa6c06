"""The demo's baseline: a keyword solver. It is a stand-in, and not a frontier model.

It keeps one running total, whoever a sentence is about, and never refuses. As a harness of its own, it
scores itself: `python -m solver.naive CASES RESULTS`, where RESULTS is a folder.
"""

import json
import re
import sys
from pathlib import Path


def guess(text: str) -> int:
    total = 0
    for sentence in text.split(". "):
        amount = int(found[0]) if (found := re.search(r"\d+", sentence)) else 0
        if "doubles" in sentence:
            total *= 2
        elif "times" in sentence:
            total *= amount
        elif "piles" in sentence:
            total //= amount or 1
        elif re.search("loses|sells|drops|uses|donates", sentence):
            total -= amount
        elif not re.search("gives|hands|passes", sentence):
            total += amount
    return total


def main(cases: str, results: str) -> None:
    with open(cases, encoding="utf-8") as lines, open(Path(results, "naive.jsonl"), "w") as out:
        for case in map(json.loads, lines):
            correct = str(guess(case["input"])) == case["answer"]
            print(json.dumps({"input": case["input"], "class": case["class"], "correct": correct}), file=out)


if __name__ == "__main__":
    main(*sys.argv[1:])
