"""`require` on gigabytes of weights, beside `openssl dgst -sha256`: `python bench/weights.py`."""

import json
import os
import statistics
import subprocess
import tempfile
from pathlib import Path

from timing import COREGOV, measure, print_table

REGISTRY = """
[shapes.half]
rules = ["accuracy >= 0.5"]
[lanes.model]
shape = "half"
subject = ["prompt.txt"]
artifacts = ["weights"]
[domains.model]
lanes = ["model"]
"""
REQUIRE = (COREGOV, "require", "model", "--tier", "benchmarked")
RUNS = 7


def accepted(home: Path, megabytes: int) -> Path:
    """A repository with a claim on four files of random bytes."""
    top = home / "repo"
    (top / "weights").mkdir(parents=True)
    for number in range(4):
        with (top / "weights" / f"part-{number}.safetensors").open("wb") as file:
            file.writelines(os.urandom(1_000_000) for _ in range(megabytes // 4))
    (top / ".gitignore").write_text("/weights\n")
    (top / "prompt.txt").write_text("Answer.\n")
    (home / "registry.toml").write_text(REGISTRY)
    (home / "results.json").write_text(json.dumps({"accuracy": 0.9}))
    for command in (
        "git init",
        "git config user.name bench",
        "git config user.email bench@example.invalid",
        "git add .",
        "git commit --message Start",
        "coregov keygen ../key.pem",
        "coregov init --key ../key.pem --from ../registry.toml --commit",
        "coregov checksum model --commit",
        "coregov evidence add model ../results.json --split public --commit",
        "coregov propose --commit",
        "coregov ratify --yes --commit",
    ):
        words = [COREGOV if word == "coregov" else word for word in command.split()]
        subprocess.run(words, cwd=top, check=True, capture_output=True)
    os.sync()
    return top


def main() -> None:
    rows = []
    for megabytes in (400, 4_000):
        with tempfile.TemporaryDirectory() as folder:
            top = accepted(Path(folder), megabytes)
            openssl = ("openssl", "dgst", "-sha256", *sorted((top / "weights").iterdir()))
            turns = [
                [measure(each, cwd=top, runs=1, memory=False).wall for each in (REQUIRE, openssl)]
                for _ in range(RUNS)
            ]
            ours, theirs = map(statistics.median, zip(*turns, strict=True))
            memory = measure(REQUIRE, cwd=top, runs=1).memory
        rows.append(
            (
                f"{megabytes:,} MB",
                f"{ours:.2f} s",
                f"{memory:.0f} MB",
                f"{theirs:.2f} s",
                f"{ours / theirs:.2f}",
            )
        )
    print_table(("Weights", "`require`", "Its memory", "openssl", "Ratio"), rows)


if __name__ == "__main__":
    main()
