"""How much code `require` trusts: the modules that it loads, and their lines. `python bench/size.py`."""

import ast
import io
import subprocess
import sys
import tempfile
import tokenize
from pathlib import Path

from timing import print_table
from years import aged

_REQUIRE = """
import sys
from coregov.cli.main import run
assert run(["require", "math"]) == 0
print(*(module.__file__ for name, module in sys.modules.items() if name.startswith("coregov")), sep="\\n")
"""
_LAYOUT = (tokenize.NL, tokenize.NEWLINE, tokenize.INDENT, tokenize.DEDENT, tokenize.ENDMARKER)


def lines_of(file: Path) -> tuple[int, int, int]:
    """Lines of code, lines of explanation (comments and docstrings), and all lines."""
    text = file.read_text("utf-8")
    strings = (
        node
        for node in ast.walk(ast.parse(text))
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
    )
    explained = {line for node in strings for line in range(node.lineno, node.end_lineno + 1)}
    code = set()
    for token in tokenize.generate_tokens(io.StringIO(text).readline):
        if token.type == tokenize.COMMENT:
            explained.add(token.start[0])
        elif token.type not in _LAYOUT:
            code.update(range(token.start[0], token.end[0] + 1))
    filled = {number for number, line in enumerate(text.splitlines(), 1) if line.strip()}
    return len(code - explained), len(explained & filled), len(text.splitlines())


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        repo = aged(Path(folder), 1, 100).repo
        loaded = subprocess.check_output([sys.executable, "-c", _REQUIRE], cwd=repo, text=True).splitlines()[
            1:
        ]
    parts: dict[str, list[Path]] = {"`verifier`": [], "the command line and helpers": [], "`leaks`": []}
    for file in map(Path, loaded):
        part = next((f"`{name}`" for name in ("verifier", "leaks") if name in file.parts[-3:]), None)
        parts[part or "the command line and helpers"].append(file)
    print_table(
        ("Part", "Modules", "Code", "Explanation", "All lines"),
        [
            (name, len(files), *(f"{sum(column):,}" for column in zip(*map(lines_of, files), strict=True)))
            for name, files in parts.items()
        ],
    )


if __name__ == "__main__":
    main()
