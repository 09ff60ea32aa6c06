"""JUnit XML, as pytest, Surefire, Jest and GoogleTest write it."""

from typing import IO

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import DefusedXMLParser, ParseError

from coregov import limits
from coregov.findings import BadInput, bad_input
from coregov.importers.contract import Options, Reading
from coregov.importers.text import too_long
from coregov.importers.values import values_in
from coregov.verifier.records.items import Item, ItemOutcome

# Surefire writes the attempts that failed before a pass as `flaky…`. They are repeats, so they count.
_CHILDREN: dict[str, ItemOutcome] = {
    **dict.fromkeys(("failure", "flakyFailure", "rerunFailure"), "wrong"),
    **dict.fromkeys(("error", "flakyError", "rerunError", "skipped"), "error"),
}
_PASSING = ("", "run", "completed", "passed", "pass", "success", "ok")
_CHUNK = 8 * limits.MIB
_HINT = "Give the report as the test runner wrote it, such as with `pytest --junitxml FILE`."


class _Report:
    """The parser's target. It keeps an outcome for each test, and no tree."""

    def __init__(self, options: Options) -> None:
        self._options = options
        self._cells: dict[str, object] = {}
        self.rows: list[Item] = []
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
        elif tag == "testcase":
            if parent == "testcase" or not name:
                raise bad_input(f"test {len(self.rows)} has no name, or is inside another test", _HINT)
            name = f"{attributes.get('classname') or parent_name}::{name}"
            ran = all(attributes.get(word, "").lower() in _PASSING for word in ("status", "result"))
            self._outcomes = set() if ran else {"error"}
            self._cells = self._options.cells({"seconds": attributes.get("time")}, attributes)
        elif tag in _CHILDREN and parent == "testcase":
            self._outcomes.add(_CHILDREN[tag])
        elif tag in _CHILDREN and parent.startswith("testsuite"):
            self.rows.append(Item(f"{parent_name}::(the suite itself)", "error"))
        self._open.append((tag, name))

    def end(self, _tag: str) -> None:
        self.events += 1
        tag, name = self._open.pop()
        if tag == "testcase":
            outcome: ItemOutcome = (
                "wrong" if "wrong" in self._outcomes else next(iter(self._outcomes), "correct")
            )
            values = values_in(self._cells, self._options.metrics, f"test {len(self.rows)}")
            self.rows.append(Item(name, outcome, values=values))

    def data(self, _text: str) -> None:
        self.events += 1

    def close(self) -> None:
        pass


def read(stream: IO[bytes], options: Options) -> Reading:
    """pytest writes a test twice if it fails and then errors in teardown. One name makes them one item."""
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
    return Reading("junit", report.rows, offered=("seconds",))
