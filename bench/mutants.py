"""Mutation testing of the rules: `make mutants`, or `python bench/mutants.py [MODULE...] [--survivors]`.

It works on a copy of the checkout. The fast tests are collected once and traced once; then each mutant
gets a fork, in which one function's code is swapped and the tests that reach it run until one fails.
A survivor has to be listed in bench/survivors.toml, with the reason why it accepts nothing more.
"""

import argparse
import ast
import gc
import importlib
import json
import os
import pickle
import resource
import shutil
import signal
import sys
import tempfile
import time
import tomllib
import traceback
from collections import Counter, defaultdict
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from types import FunctionType

import pytest
from mutations import Mutant, mutants_of
from timing import print_table

TOP = Path(__file__).resolve().parents[1]
PACKAGES = ("trust", "standing", "gates")
# The comparisons with scipy take seconds, and each survivor would pay for them.
TESTS = ("tests/trust", "tests/standing", "tests/gates", "--ignore=tests/gates/test_stats.py")
VERDICTS = ("equivalent", "wording", "stricter")
LAST_RUN = TOP / ".pytest_cache" / "mutants.json"
MEMORY_BYTES = 4 << 30
ENDLESS = "it never ends"

# These are filled before the first fork, so that no worker has to be sent them.
_tests: dict[str, partial] = {}
_seconds: dict[str, float] = {}
_reached: dict[tuple[str, int], set[str]] = defaultdict(set)
_functions: dict[tuple[str, str], FunctionType] = {}
_caches: list = []
_mutants: dict[str, list[Mutant]] = defaultdict(list)


class _Collector:
    """Takes each test with its fixtures built, to be called later with no pytest around it."""

    def pytest_pyfunc_call(self, pyfuncitem):
        arguments = {name: pyfuncitem.funcargs[name] for name in pyfuncitem._fixtureinfo.argnames}
        _tests[pyfuncitem.nodeid] = partial(pyfuncitem.obj, **arguments)
        return True


def _forked(work):
    """What `work` returns in a child process, or ENDLESS if the child's timer ends it."""
    reading, writing = os.pipe()
    if (child := os.fork()) == 0:
        try:
            with open(writing, "wb") as pipe:
                pickle.dump(work(), pipe)
        except BaseException:
            traceback.print_exc()
        finally:
            os._exit(0)
    os.close(writing)
    with open(reading, "rb") as pipe:
        data = pipe.read()
    timed_out = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == -signal.SIGPROF
    return ENDLESS if timed_out else pickle.loads(data)


def _passes(test):
    for cache in _caches:
        cache.cache_clear()
    try:
        _tests[test]()
    except BaseException:
        return False
    return True


def _trace(modules):
    """For each test: whether it passes, its time, and the lines of the rules that it runs."""

    def on_line(frame, event, _):
        lines.add((modules[frame.f_code.co_filename], frame.f_lineno))
        return on_line

    found = {}
    for test in _tests:
        lines, start = set(), time.process_time()
        sys.settrace(lambda frame, *_: on_line if frame.f_code.co_filename in modules else None)
        passed = _passes(test)
        sys.settrace(None)
        found[test] = passed, time.process_time() - start, lines
    return found


def _prepare(copy):
    """Import and trace. Returns each module's file, and the tests that fail with no mutation."""
    for name in ("coregov", "tests"):
        shutil.copytree(TOP / name, copy / name, ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copy(TOP / "pyproject.toml", copy)
    os.chdir(copy)
    sys.path.insert(0, str(copy))
    os.environ["PYTHONPATH"] = str(copy)
    files = {
        ".".join(file.relative_to(copy / "coregov").with_suffix("").parts): file
        for package in PACKAGES
        for file in sorted((copy / "coregov" / package).rglob("[!_]*.py"))
    }
    modules = {importlib.import_module(f"coregov.{name}").__file__: name for name in files}
    options = ["-p", "no:terminal", "--assert=plain", "-p", "no:cacheprovider"]
    if pytest.main([*options, *TESTS], plugins=[_Collector()]) != 0:
        sys.exit("The tests can't be collected. Run `make test` to see why.")
    for each in gc.get_objects():
        if type(each) is FunctionType and each.__code__.co_filename in modules:
            _functions[modules[each.__code__.co_filename], each.__code__.co_qualname] = each
    for name in files:
        _caches.extend(each for each in vars(_module(name)).values() if hasattr(each, "cache_clear"))
    gc.freeze()
    failing = []
    for test, (passed, seconds, lines) in _forked(partial(_trace, modules)).items():
        _seconds[test] = seconds
        failing += [] if passed else [test]
        for line in lines if passed else ():
            _reached[line].add(test)
    return files, failing


def _module(name):
    return sys.modules[f"coregov.{name}"]


def _covering(mutant):
    if isinstance(mutant.definition, ast.FunctionDef):
        for lines in mutant.lines:
            if found := {test for line in lines for test in _reached.get((mutant.module, line), ())}:
                return found
        return set()
    value = getattr(_module(mutant.module), mutant.function)
    users = {name for name, _ in _functions if vars(_module(name)).get(mutant.function) is value}
    return {test for (name, _), tests in _reached.items() if name in users for test in tests}


def _apply(mutant):
    module = _module(mutant.module)
    space = dict(vars(module))
    exec(compile(ast.Module([mutant.mutated()], []), module.__file__, "exec"), space)
    if isinstance(mutant.definition, ast.FunctionDef):
        live, made = _functions[mutant.module, mutant.function], space[mutant.definition.name]
        for part in ("__code__", "__defaults__", "__kwdefaults__"):
            setattr(live, part, getattr(made, part))
        return
    old = getattr(module, mutant.function)
    for each in list(sys.modules.values()):
        if getattr(each, "__dict__", {}).get(mutant.function) is old:
            setattr(each, mutant.function, space[mutant.function])


def _killer(mutant, tests):
    """The first test that fails, or "" if none does. A mutant that loops or eats memory dies here."""
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY_BYTES, MEMORY_BYTES))
    _apply(mutant)
    for test in tests:
        signal.setitimer(signal.ITIMER_PROF, 1 + 3 * _seconds[test])
        if not _passes(test):
            return test
    return ""


def _run_module(module, earlier):
    """Each mutant's killer. A test goes first if it killed this mutant before, or others near it."""
    kills, found, topic = Counter(), {}, f"test_{module.split('.')[1]}"
    for mutant in _mutants[module]:

        def promise(test, mutant=mutant):
            near = kills[mutant.function, test] > 0
            return test != earlier.get(mutant.key), not near, topic not in test, _seconds[test], test

        killer = _forked(partial(_killer, mutant, sorted(_covering(mutant), key=promise)))
        found[mutant.key] = killer
        kills[mutant.function, killer] += 1
    # A kill means something only if that test passes when the function is swapped for a copy of itself.
    for function, mutant in {each.function: each for each in _mutants[module]}.items():
        killers = [test for name, test in kills if name == function and test in _tests]
        if failed := _forked(partial(_killer, replace(mutant, new=mutant.old), killers)):
            raise RuntimeError(f"{failed} fails on an unchanged copy of {module}:{function}")
    return found


def _listed():
    """The verdict on each survivor that has been judged."""
    listed = {}
    for place, groups in tomllib.loads((TOP / "bench" / "survivors.toml").read_text("utf-8")).items():
        for group in groups:
            (verdict,) = (each for each in VERDICTS if group.get(each))
            listed |= {f"{place}: {mutation}": verdict for mutation in group["mutations"]}
    return listed


def _report(killers, listed):
    rows = {name: Counter() for name in (*PACKAGES, "all")}
    for key, killer in killers.items():
        for name in (key.partition(".")[0], "all"):
            rows[name].update(["mutants", "killed" if killer else listed.get(key, "not listed")])
    columns = ("mutants", "killed", *VERDICTS, "not listed")
    print_table(
        ["Package", *map(str.capitalize, columns)],
        [[name, *(f"{counts[column]:,}" for column in columns)] for name, counts in rows.items()],
    )


def main():
    parser = argparse.ArgumentParser(description="Mutation testing of the rules.")
    parser.add_argument("modules", nargs="*", help="such as trust or standing.quorum; all unless given")
    parser.add_argument("--survivors", action="store_true", help="skip what the last run killed")
    asked = parser.parse_args()
    earlier = json.loads(LAST_RUN.read_text()) if LAST_RUN.exists() else {}
    listed, killers = _listed(), {}
    with tempfile.TemporaryDirectory() as folder:
        files, failing = _prepare(Path(folder).resolve())
        chosen = [name for name in files if name.startswith(tuple(asked.modules) or "")]
        if not chosen:
            parser.error(f"no module starts with {' or '.join(asked.modules)}")
        for name in chosen:
            for mutant in mutants_of(name, files[name].read_text("utf-8")):
                if asked.survivors and earlier.get(mutant.key):
                    killers[mutant.key] = earlier[mutant.key]
                else:
                    _mutants[name].append(mutant)
        with ProcessPoolExecutor(mp_context=get_context("fork")) as pool:
            for name, found in zip(
                chosen, pool.map(partial(_run_module, earlier=earlier), chosen), strict=True
            ):
                killers |= found
                print(f"{name}: {len(found)} run, {[*found.values()].count('')} survive", file=sys.stderr)
        os.chdir(TOP)
    LAST_RUN.parent.mkdir(exist_ok=True)
    LAST_RUN.write_text(json.dumps(earlier | killers))
    faults = [f"Fails with no mutation: {test}" for test in failing]
    faults += [f"Not listed: {key}" for key, killer in killers.items() if not killer and key not in listed]
    faults += [
        f"Listed, and no survivor: {key}"
        for key in listed
        if key.partition(":")[0] in chosen and killers.get(key) != ""
    ]
    _report(killers, listed)
    print(*faults, sep="\n")
    return bool(faults)


if __name__ == "__main__":
    sys.exit(main())
