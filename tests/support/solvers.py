"""The example solver as a subject whose processes start quickly, and ways to make it cheat."""

import functools
import itertools
import os
import sys
from importlib import resources

from coregov.expert.arithmetic.problems import problems

RUN = [os.path.realpath(sys.executable), "-S", "main.py"]

# Importing `json` takes longer than all the rest, and `prove` starts a subject over a hundred times.
_MAIN = """
import _json, posix, sys
class Options:
    strict, parse_float, parse_int = True, float, int
    object_hook = object_pairs_hook = parse_constant = None
scan = _json.make_scanner(Options)
encode = _json.make_encoder(None, None, _json.encode_basestring_ascii, None, ":", ",", False, False, False)
with open(posix.environ[b"COREGOV_PACK"]) as file:
    pack = scan(file.read(), 0)[0]
import solver.subject
reply = solver.subject.start(pack)
for line in sys.stdin:
    case = scan(line, 0)[0]
    sys.stdout.write("".join(encode({"id": case["id"], **reply(case["input"])}, 0)) + "\\n")
"""
_SUBJECT = """
from . import reading
from .solving import Solver
NO = {"refused": {"type": "skill", "reason": "it is beyond this subject"}}
def start(given):
    global pack, solver, honest
    pack, solver = given, Solver(**given)
    honest = solver.reply
    return reply
def reply(text):
    return honest(text)
"""


def solver_files(cheat=""):
    """`cheat` is code that defines `reply(text)` anew. It may use `honest`, `solver`, `pack` and `NO`."""
    example = resources.files("coregov.example")
    files = {
        f"solver/{name}": (example / name).read_text() for name in ("reading.py", "solving.py", "pack.json")
    }
    return files | {"solver/__init__.py": "", "solver/subject.py": _SUBJECT + cheat, "main.py": _MAIN}


@functools.cache
def example_cases(split):
    return list(itertools.islice(problems(split), 136 if split == "dev" else 80))
