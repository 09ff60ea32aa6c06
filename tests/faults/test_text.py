"""Users' text stays text: no escape code or direction mark in it reaches a terminal."""

import json
import os
import pty
import re
import sys
import threading
import tty

import pytest
from support.children import in_child
from support.shell import Result
from support.team import HOLDOUT, cases, results

import coregov
from coregov.cli import main

pytestmark = pytest.mark.flow

# Clear the screen, set the title, conceal, a C1 code, return, backspace, two direction marks and line breaks.
NASTY = "A\x1b[2J\x1b]0;t\x07\x1b[8m\x9b2J\r\x08\u202e\u2066\u2028[conceal]\nforged line"
ACTS = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\u2028]|^forged line", re.MULTILINE)
OWN_COLORS = re.compile(r"\x1b\[(?:0|1|2|3[1-3])m")


class OnTerminal:
    """Runs commands with a real pty for their output. It takes over the process, so it is for a child."""

    def __init__(self, team):
        self.team = team

    def run(self, lines):
        os.chdir(self.team.path)
        os.environ |= {"TERM": "xterm", "COLUMNS": "400"}
        os.environ.pop("NO_COLOR", None)
        reader, writer = pty.openpty()
        tty.setraw(writer)
        shown = bytearray()

        def drain():
            while not shown.endswith(b"THE END"):
                shown.extend(os.read(reader, 65536))

        draining = threading.Thread(target=drain, daemon=True)
        draining.start()
        with open(writer, "w", encoding="utf-8", buffering=1) as sys.stdout:
            sys.stderr = sys.stdout
            for words in lines:
                main.run([str(word) for word in words])
            print("THE END", end="", flush=True)
            draining.join()
        return Result(0, shown.decode(), "")


def session(team):
    """Command lines that put NASTY in each place where a user's text goes, and then show it."""
    alice, bob, ci = (["--key", team.key(name), "--yes"] for name in ("alice", "bob", "ci"))
    quoted = json.dumps(NASTY)
    team.write(f"solver/{NASTY}", "code")
    team.write(f"notes/{NASTY}", HOLDOUT[0]["input"])
    team.commit()
    practice = team.beside(
        [{"id": f"{NASTY}{n}", "class": NASTY, "outcome": "correct"} for n in range(40)]
        + [{"id": "r", "class": NASTY, "outcome": "refused", "refusal": NASTY}]
    )
    metrics = team.beside(json.dumps({"accuracy": 0.9, NASTY: 0.5, "note": NASTY}), ".json")
    named = team.home / f"{NASTY}.jsonl"
    named.write_text("{")
    registry = f"[shapes.odd]\nrules = [{json.dumps(f'`{NASTY}` > 0')}]\n"
    registry += f"[lanes.odd]\nshape = 'odd'\nsubject = [{quoted}]\n"
    yield from (
        ["holdout", "audit"],
        ["verify"],
        ["holdout", "drop", "sums", "--why", NASTY, *alice],
        ["evidence", "inspect", metrics],
        ["evidence", "inspect", named],
        ["ledger", "--file", practice],
        ["evidence", "add", "sums", practice, "--split", "practice", *ci],
        ["evidence", "add", "sums", metrics, "--split", "public", *ci],
        [
            "evidence",
            "add",
            "sums",
            team.beside(results(HOLDOUT, 9)),
            "--split",
            "holdout",
            "--system",
            NASTY,
            *ci,
        ],
        ["ledger", "sums"],
        ["propose", "license", "sums", *ci],
        ["propose", "promotion", "math", "--tier", "benchmarked", "--revision", NASTY, *ci],
        ["propose", "change", "sums", "--baseline", NASTY, *ci],
        ["propose", "amendment", team.registry_file(registry), "--why", NASTY, *alice],
        ["propose", "amendment", team.beside(f"{quoted} = 1", ".toml"), "--why", "x", *alice],
        ["ratify", *bob],
        ["registry"],
        ["require", "--license", f"sums/{NASTY}"],
        ["retract", team.claim, "--why", NASTY, *bob],
        ["ratify", team.claim, *alice],
        ["holdout", "open", "sums", "--why", NASTY, *alice],
        [
            "holdout",
            "seal",
            "sums",
            team.beside([{"input": each["input"] + NASTY} for each in cases(3, "x")]),
            *alice,
        ],
        ["holdout", "open", "sums", "--why", NASTY, *alice],
        ["holdout", "audit"],
        ["evidence", "digest", "math", "--revision", NASTY],
        ["status"],
        ["show", "math"],
        ["show", NASTY],
        [NASTY],
    )
    for record in team_records(team):
        yield ["show", record]
    team.write(f"proposals/{NASTY}.json", "{}")
    yield ["verify"]


def team_records(team):
    """One of each kind that holds the text."""
    records = coregov.verify(directory=team.path).facts.records
    return {
        (each.kind, getattr(each.body, "split", "")): each.id for each in records if b"202e" in each.payload
    }.values()


class Piped:
    def __init__(self, team):
        self.team = team

    def run(self, lines):
        done = [self.team.run(*words) for words in lines]
        return Result(0, "".join(each.out + each.err for each in done), "")


@pytest.mark.parametrize("medium", [OnTerminal, Piped])
def test_no_command_lets_a_users_text_act(accepted, medium):
    result = in_child(medium(accepted), session(accepted))
    assert result.status == 0, result.err
    assert bool(OWN_COLORS.search(result.out)) == (medium is OnTerminal)
    text = OWN_COLORS.sub("", result.out)
    assert [line for line in text.split("\n") if ACTS.search(line)] == []
    assert text.count("\\u202e") > 30 and "Ratify these 3 proposals" in text


def test_the_registry_that_is_printed_reads_back_the_same(started):
    started.amend(
        f'[lanes.odd]\nshape = "half"\nsubject = [{json.dumps(NASTY + chr(0xE0001), ensure_ascii=False)}]\n'
    )
    printed = started.beside(started.run("registry").out, ".toml")
    assert "no-change" in started.by("alice", "propose", "amendment", printed, "--why", "x").codes("warning")


def test_bytes_that_are_no_utf8_in_a_name_or_a_reason_are_shown(accepted):
    accepted.installed = True
    retraction = accepted.by("bob", "retract", accepted.claim, "--why", "caf\udce9")["id"]
    accepted.write("proposals/caf\udce9.json", "{}")
    assert "caf\\udce9" in accepted.run("verify").err
    assert "caf\\udce9" in accepted.run("show", retraction).out
