"""Every command line that the released version takes still means the same, and gets the same JSON."""

import json

import pytest
from support import scenario
from support.comparing import WORDED, differences, transcript
from support.versions import VersionTeam

pytestmark = pytest.mark.flow

# What is drawn at random, or salted with the root's id; and the first by name of several records.
RANDOM = (
    *(".public_key", "*.signatures.#.sig", ".payload.nonce", ".payload.case_set", ".payload.index.*.#"),
    *(".payload.sealed_index", ".payload.items.#.key", ".payload.measurement.cases", "*.uncommitted.path"),
)


def parameter_faults(old, new):
    found = []
    options = {flag: each for each in new for flag in each["flags"]}
    arguments = [each for each in new if not each["flags"]]
    pairs = [(flag, each, options.get(flag)) for each in old for flag in each["flags"]]
    for number, each in enumerate(each for each in old if not each["flags"]):
        pairs.append((f"argument {number}", each, arguments[number] if arguments[number:] else None))
    for name, before, after in pairs:
        if after is None:
            found.append(f"{name} is gone")
            continue
        found += differences(before, after, ("*.flags", "*.choices", "*.required"), name)
        found += [f"{name} lost the choice {each}" for each in set(before["choices"]) - set(after["choices"])]
    needed = [after for _, before, after in pairs if before["required"]]
    added = [each for each in new if each["required"] and not any(each is other for other in needed)]
    return found + [f"{each['flags'] or 'an argument'} is now required" for each in added]


def test_every_command_and_parameter_is_still_there(old, new):
    before, after = (version.call("support.surface:command_tree") for version in (old, new))
    assert len(before) == 39
    assert [name for name in before if name not in after] == []
    assert [name for name in before if before[name]["runs"] and not after[name]["runs"]] == []
    faults = {
        name: parameter_faults(before[name]["parameters"], after[name]["parameters"]) for name in before
    }
    # Each of these takes all that it took, and more: several files or fields, and a margin for each metric.
    fields = "--field.multiple: False became True"
    assert {name: found for name, found in faults.items() if found} == {
        "coregov evidence add": ["argument 1.nargs: 1 became -1"],
        "coregov evidence inspect": [fields, "argument 0.nargs: 1 became -1"],
        "coregov holdout audit": [fields],
        "coregov init": ["--input.multiple: False became True"],
        "coregov ledger": [fields],
        "coregov verdict": [
            "--margin.type.param_type: 'Float' became 'String'",
            "--margin.multiple: False became True",
            fields,
        ],
    }


def in_format_2(before, after):
    """The released version's reply, with the two changes that format 2 makes to a payload."""
    before = json.loads(json.dumps(before))
    for ours, theirs in ((before, after), (before.get("envelope", {}), after.get("envelope", {}))):
        if payload := ours.get("payload"):
            payload["format"] = 2
            spared = theirs.get("payload", {}).get("spares")
            if "spares" in payload and spared is not None and set(spared) <= set(payload["spares"]):
                payload["spares"] = spared
    return before


@pytest.fixture(scope="module")
def read_by_new(new, keys, tmp_path_factory):
    team = scenario.prepare(VersionTeam(tmp_path_factory.mktemp("new"), new), keys)
    return scenario.look(scenario.build(team))


@pytest.fixture
def compare(read_by_old, read_by_new, tmp_path):
    """Has both versions play on, and compares all that each said from the start. Gives the old transcript."""

    def play(team, parts):
        for part in parts:
            part(team)
        return transcript(team)

    def both(*parts):
        before = play(read_by_old.copy(tmp_path / "old"), parts)
        after = play(read_by_new.copy(tmp_path / "new"), parts)
        faults = [
            f"{step}. {words}: {fault}"
            for step, ((words, ours), (_, theirs)) in enumerate(zip(before, after, strict=True))
            for fault in differences(in_format_2(ours, theirs), theirs, WORDED + RANDOM)
        ]
        assert not faults, "\n".join(faults)
        assert "format-upgraded" not in json.dumps(after)
        return before

    return both


def test_a_script_that_uses_every_command_gets_the_same_answers(old, compare):
    played = compare(scenario.use_files, scenario.be_refused, scenario.finish)
    commands = [name for name, each in old.call("support.surface:command_tree").items() if each["runs"]]
    typed = [f"coregov {words} " for words, _ in played]
    assert [name for name in commands if not any(each.startswith(f"{name} ") for each in typed)] == []
    assert len({reply["kind"] for _, reply in played if "kind" in reply}) == 13


@pytest.mark.slow
def test_a_longer_script_gets_the_same_answers(compare):
    played = compare(scenario.look_further, scenario.be_refused_further, scenario.go_wrong)
    assert {reply["exit status"] for _, reply in played} == {0, 1, 2}


def test_the_modules_that_run_as_programs_still_do(old, new, read_by_old):
    required = new.python("-m", "coregov", "require", "words", "--json", cwd=read_by_old.path)
    assert (required.status, required.codes()) == (1, {"not-accepted"})
    before, after = (
        each.python("-m", "coregov.render.annotations", input=required.out) for each in (old, new)
    )
    assert before.out.startswith("::error title=coregov not-accepted")
    assert after == before
