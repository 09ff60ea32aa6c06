"""Real processes that misbehave."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import pytest

from coregov import progress
from coregov.findings import BadInput, Refused
from coregov.measuring import exchange
from coregov.measuring.program import prepared
from coregov.measuring.protocol import Answer

ECHO = "for case in cases: say(case)"
ECHOED = [Answer(str(number)) for number in range(6)]


def on_case_two(action):
    return f"for case in cases:\n  if case['id'] == '2': {action}\n  else: say(case)"


def gone(pid):
    for _ in range(100):
        state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True).stdout
        if state.strip()[:1] in ("", "Z"):
            return True
        time.sleep(0.05)
    return False


@pytest.mark.parametrize("workers", [1, 4])
@pytest.mark.parametrize(
    ("action", "failure"),
    [
        ("1 / 0", exchange.CRASHED),
        ("os.kill(os.getpid(), 9)", exchange.CRASHED),
        ("""sys.stdout.write('{"id": "2", "ans'); os._exit(3)""", exchange.CRASHED),
        ("sys.exit(0)", exchange.NO_REPLY),
        ("pass", exchange.NO_REPLY),
        ("[sys.stdout.write('x' * 65536) for _ in iter(int, 1)]", exchange.FLOODED),
        ("say(case); say(case)", exchange.TWICE),
    ],
)
def test_a_fault_on_one_case_costs_that_case_alone(ask, action, failure, workers):
    assert ask(on_case_two(action), workers=workers).or_raise() == [*ECHOED[:2], failure, *ECHOED[3:]]


@pytest.mark.parametrize(
    "action",
    ["time.sleep(600)", "[print('x' * 9, file=sys.stderr) or time.sleep(0.01) for _ in iter(int, 1)]"],
)
def test_a_hang_times_out(ask, action):
    assert ask(on_case_two(action), timeout=1.5).or_raise() == [*ECHOED[:2], exchange.TIMED_OUT, *ECHOED[3:]]


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("for case in reversed(list(cases)): say(case)", "out of order"),
        ("print('loading')\n" + ECHO, "standard error): loading"),
        ("for case in cases: say({'id': 'other'}, answer=1)", "the `id` of a request"),
        ("import missing_module", "missing_module"),
        ("pass", "in a row (it gave no reply)"),
        ("for case in cases: say(case, refused='no')", "lacks a `type`"),
    ],
)
def test_a_subject_that_breaks_the_protocol_gets_a_message(ask, code, cause):
    with pytest.raises(Refused) as refusal:
        ask(code, count=25).or_raise()
    assert cause in str(refusal.value)


def test_a_subject_that_always_hangs_is_given_up(ask):
    result = ask("time.sleep(600)", count=10_000, timeout=0.05)
    assert "3 cases in a row (it timed out)" in str(result.run_failure)
    assert len(result.replies) == 10_000


@pytest.mark.parametrize("code", ["print(next(cases))", "sys.exit(next(cases)['input'])"])
def test_nothing_that_a_hidden_run_writes_is_shown(ask, code, capfd):
    assert "secret" in str(ask(code, count=2, padding=" secret").run_failure)
    assert "secret" not in repr(ask(code, count=2, padding=" secret", hidden=True).run_failure.findings)
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    "code",
    [
        ECHO,
        "for case in list(cases): say(case)",
        "for c in cases: print(json.dumps({'id': int(c['id']), 'answer': c['input']}), end='\\r\\n\\n')",
        "sys.stdout.write('\\n'.join(json.dumps({'id': c['id'], 'answer': c['input']}) for c in cases))",
    ],
)
def test_more_than_a_pipe_holds_goes_both_ways(ask, code):
    padding = " é\u2028" * 3000
    expected = [Answer(f"{number}{padding}") for number in range(40)]
    assert ask(code, count=40, padding=padding).or_raise() == expected
    assert ask(code, count=40, padding=padding, workers=3).or_raise() == expected


CHILD = """
child = os.fork()
if not child: time.sleep(600)
for case in cases: say(case, answer=f"{os.getpid()} {child} {os.getcwd()}")
"""


@pytest.mark.parametrize("ending", ["", "time.sleep(600)"])
def test_no_process_and_no_file_is_left(ask, ending):
    parent, child, folder = ask(CHILD + ending).or_raise()[0].answer.split(" ", 2)
    assert gone(parent) and gone(child)
    assert not Path(folder).parent.exists()


def test_an_interruption_stops_the_subject(ask, tmp_path):
    class Interrupting:
        def __init__(self, label, total): ...
        def __exit__(self, *error): ...
        def __enter__(self):
            return lambda units: units and os.kill(os.getpid(), 2)

    code = f"open({str(tmp_path / 'pid')!r}, 'w').write(str(os.getpid())); say(next(cases)); time.sleep(600)"
    with progress.shown_by(Interrupting), pytest.raises(KeyboardInterrupt):
        ask(code)
    assert gone((tmp_path / "pid").read_text())


def test_keys_and_the_way_back_to_the_repository_are_withheld(ask, monkeypatch):
    withheld = ["COREGOV_KEY", "COREGOV_PASSPHRASE", "SSH_AUTH_SOCK", "GIT_DIR", "PYTHONPATH", "PWD"]
    for name in [*withheld, "MODEL_TOKEN"]:
        monkeypatch.setenv(name, "set")
    monkeypatch.setenv("CI_IDENTITY", "AGE-SECRET-KEY-" + "1")
    code = "for case in cases: say(case, answer=json.dumps([dict(os.environ), os.listdir(), case]))"
    environment, files, case = json.loads(ask(code, count=1, pack="pack.json").or_raise()[0].answer)
    assert not environment.keys() & {*withheld, "CI_IDENTITY"}
    assert environment["MODEL_TOKEN"] == "set"
    assert environment["COREGOV_PACK"].endswith("/export/pack.json")
    assert (files, case) == (["subject.py"], {"id": "0", "input": "0"})


def test_python_means_python3_where_there_is_no_other(ask, tmp_path, monkeypatch):
    (tmp_path / "python3").symlink_to(os.path.realpath(sys.executable))
    monkeypatch.setenv("PATH", str(tmp_path))
    assert ask(ECHO, run=["python", "-S", "subject.py"]).or_raise() == ECHOED


@pytest.mark.parametrize("run", [["no-such-program"], ["python -m solver"], ["./subject.py"], ["a\0b"]])
def test_a_command_that_cannot_start_is_named(ask, recipe, run):
    with pytest.raises(BadInput, match="can't be started"):
        ask(ECHO, run=run)
    with prepared(recipe(ECHO, run=run)) as program, pytest.raises(BadInput, match="can't be started"):
        program.check_it_starts()


def test_the_build_runs_first_in_the_export(ask):
    code = "for case in cases: say(case, answer=open('built').read())"
    assert ask(code, count=1, build=["sh", "-c", "printf made > built"]).or_raise() == [Answer("made")]
    with pytest.raises(Refused, match="status 4: no compiler"):
        ask(code, build=["sh", "-c", "echo no compiler; exit 4"])
    with pytest.raises(Refused, match=r"more than 0\.1 seconds"):
        ask(code, build=["sleep", "600"], timeout=0.01)


def test_each_hash_seed_gets_a_process_of_its_own(recipe):
    with prepared(recipe("for case in cases: say(case, answer=hash('text'))")) as program:
        runs = program.ask_per_hash_seed([1, 2, 1], [{"id": "0", "input": ""}], "Testing", workers=2)
    assert runs[0] == runs[2] != runs[1]
