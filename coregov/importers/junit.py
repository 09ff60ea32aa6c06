"""JUnit XML, as pytest, Surefire, Jest and GoogleTest write it.

Items differ by `classname`, `name`, `file` and suite. Tests with one name in one suite are distinct if the
suite's own count says so, and are otherwise tries of one test. A test that passed only after a failed try
is wrong. `error`, `skipped` and an expected failure are errors. `seconds` is offered as a metric.

The tests run pytest and Node themselves. Their files for Surefire and Jest are made up after public
reports.
"""

from collections import Counter
from dataclasses import dataclass, field
from typing import IO

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import DefusedXMLParser, ParseError
from msgspec.structs import replace

from coregov import limits
from coregov.findings import BadInput, bad_input, warning
from coregov.importers.contract import Options, Reading, Stated
from coregov.importers.fields import is_number
from coregov.importers.text import too_long
from coregov.importers.values import values_in
from coregov.verifier.records.items import Item, ItemOutcome
from coregov.words import counted

# Surefire writes the attempts that failed before a pass as `flaky…`. They are repeats, so they count.
_CHILDREN: dict[str, ItemOutcome] = {
    **dict.fromkeys(("failure", "flakyFailure", "rerunFailure"), "wrong"),
    **dict.fromkeys(("error", "flakyError", "rerunError", "skipped"), "error"),
}
_PASSING = ("", "run", "completed", "passed", "pass", "success", "ok")
_CHUNK = 8 * limits.MIB
_HINT = "Give the report as the test runner wrote it, such as with `pytest --junitxml FILE`."


@dataclass
class _Suite:
    """`declared` is its own count of tests, and `rows` are the places of those that stand directly in it."""

    path: str
    declared: int | None
    rows: list[int] = field(default_factory=list)
    has_suites: bool = False
    by_pytest: bool = False


class _Report:
    """The parser's target. It keeps an outcome for each test, and no tree."""

    def __init__(self, options: Options) -> None:
        self._options = options
        self._cells: dict[str, object] = {}
        self.rows: list[Item] = []
        self.marks: list[str] = []
        self.declared: int | None = 0
        self._suites: list[_Suite] = []
        self._file, self._paths = "", Counter[str]()
        self.flaky: set[str] = set()
        self.declares_faults = False
        self.events = 0
        self._open: list[tuple[str, str]] = []
        self._outcomes: set[ItemOutcome] = set()

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        self.events += 1
        tag, name = tag.rpartition("}")[2], attributes.get("name", "")
        parent, parent_name = self._open[-1] if self._open else ("", "")
        if not parent and tag not in ("testsuites", "testsuite"):
            raise bad_input("the file is XML, but not a JUnit report", _HINT)
        if len(self._open) >= limits.ROW_NESTING:
            raise bad_input(f"the file is nested more than {limits.ROW_NESTING} deep", _HINT)
        if tag in ("testsuites", "testsuite"):
            self.declares_faults |= any(
                attributes.get(count, "").strip("0") for count in ("failures", "errors")
            )
            self._open_suite(attributes)
        elif tag == "testcase":
            # Surefire gives no name to a class whose set-up failed.
            name = name or "(the class itself)" * bool(attributes.get("classname"))
            self._file = attributes.get("file", "")
            if parent == "testcase" or not name:
                raise bad_input(f"test {len(self.rows)} has no name, or is inside another test", _HINT)
            name = f"{attributes.get('classname') or parent_name}::{name}"
            ran = all(attributes.get(word, "").lower() in _PASSING for word in ("status", "result"))
            self._outcomes = set() if ran else {"error"}
            self._cells = self._options.cells({"seconds": attributes.get("time")}, attributes)
        elif tag in _CHILDREN and parent == "testcase":
            self._outcomes.add(_CHILDREN[tag])
            self.flaky |= {parent_name} if tag.startswith("flaky") else set()
        elif tag in _CHILDREN and parent.startswith("testsuite"):
            self.rows.append(Item(f"{parent_name}::(the suite itself)", "error"))
            self.marks.append(self._suites[-1].path)
        self._open.append((tag, name))

    def _open_suite(self, attributes: dict[str, str]) -> None:
        outer, count = self._suites[-1] if self._suites else _Suite("", None), attributes.get("tests", "")
        # The root's name is the run's, and no part of a test's.
        own = [attributes.get(each, "") for each in ("name", "file") if self._suites]
        outer.has_suites = True
        self._suites.append(
            _Suite(" ".join((outer.path, *own)).strip(), int(count) if is_number(count) else None)
        )

        # pytest never gives two tests one name, and counts a test twice if its teardown fails.
        self._suites[-1].by_pytest = outer.by_pytest or attributes.get("name") in ("pytest", "pytest tests")
        # Two suites with one name have different tests, unless they are two runs of pytest.
        suite = self._suites[-1]
        if suite.declared is not None and not suite.by_pytest:
            self._paths[suite.path] += 1
            suite.path += f" #{self._paths[suite.path]}" * (self._paths[suite.path] > 1)

    def _close_suite(self) -> None:
        """Tests with one name are as many as the suite's own count says: distinct, or else tries of one."""
        suite, seen = self._suites.pop(), Counter[tuple[str, str]]()
        if suite.rows and self.declared is not None:
            self.declared = (
                None if suite.declared is None or suite.has_suites else self.declared + suite.declared
            )
        if suite.declared is None or suite.has_suites:
            return
        tests = [(row, (self.rows[row].key, self.marks[row])) for row in suite.rows]
        tries = Counter(test for _, test in tests)
        for row, test in (each for each in tests if tries[each[1]] > 1):
            seen[test] += 1
            if suite.declared >= len(tests) and not suite.by_pytest:
                self.marks[row] += f" {seen[test]}"
            elif self.rows[row].outcome == "correct":
                # pytest writes a try that failed, and was run again, as if it had passed. So the test is
                # flaky.
                self.rows[row] = replace(self.rows[row], outcome="wrong")
                self.flaky |= {self.rows[row].key} if seen[test] == tries[test] else set()

    def end(self, _tag: str) -> None:
        self.events += 1
        tag, name = self._open.pop()
        if tag == "testcase":
            outcome: ItemOutcome = (
                "wrong" if "wrong" in self._outcomes else next(iter(self._outcomes), "correct")
            )
            values = values_in(self._cells, self._options.metrics, f"test {len(self.rows)}")
            self._suites[-1].rows.append(len(self.rows))
            self.rows.append(Item(name, outcome, values=values))
            self.marks.append(f"{self._suites[-1].path} {self._file}".strip())
        elif tag in ("testsuites", "testsuite"):
            self._close_suite()

    def data(self, _text: str) -> None:
        self.events += 1

    def close(self) -> None:
        pass


def read(stream: IO[bytes], options: Options) -> Reading:
    report = _Report(options)
    parser = DefusedXMLParser(target=report, forbid_dtd=True)
    stream.seek(0)
    pending = 0
    try:
        while chunk := stream.read(_CHUNK):
            before = report.events
            parser.feed(chunk)
            pending = pending + len(chunk) if report.events == before else 0
            if pending >= limits.XML_TAG_BYTES:
                raise too_long("a tag", limits.XML_TAG_BYTES)
        parser.close()
    except ParseError as error:
        raise bad_input(f"line {error.position[0]} is not well-formed XML", _HINT) from None
    except DefusedXmlException:
        raise bad_input("the XML has a document type, which JUnit reports don't", _HINT) from None
    except BadInput:
        raise
    except (LookupError, ValueError):
        raise bad_input("the XML names an encoding that can't be read", "Save it as UTF-8.") from None
    if report.declares_faults and all(item.outcome == "correct" for item in report.rows):
        raise bad_input("the report counts failures or errors, and no test shows one", _HINT)
    message = f"{counted(len(report.flaky), 'test')} failed and then passed, which the tool counts as a pass"
    notes = (warning("differs", message, "Make each test pass every try."),) if report.flaky else ()
    stated = Stated(report.declared)
    return Reading(
        "junit", report.rows, warnings=notes, offered=("seconds",), marks=report.marks, stated=stated
    )
