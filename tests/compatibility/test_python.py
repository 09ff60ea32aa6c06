"""A program that imports the released version finds the same names, signatures and attributes."""

import pytest
from support import scenario
from support.comparing import differences, masked
from support.team import results
from support.versions import VersionTeam

POSITIONAL = ("POSITIONAL_ONLY", "POSITIONAL_OR_KEYWORD", "VAR_POSITIONAL")


def signature_faults(old, new):
    """Why a call that fits the old parameters might not fit the new ones, or might mean something else."""
    found, by_name = [], {each["name"]: each for each in new}
    for place, before in enumerate(old):
        name, kind = before["name"], before["kind"]
        if kind.startswith("VAR_"):
            found += [] if any(each["kind"] == kind for each in new) else [f"*{name} is gone"]
        elif (after := by_name.get(name)) is None:
            found.append(f"{name} is gone")
        elif after["kind"] not in (kind, "POSITIONAL_OR_KEYWORD"):
            found.append(f"{name} is now {after['kind']}")
        elif kind in POSITIONAL and new.index(after) != place:
            found.append(f"{name} has moved")
        else:
            found += differences(before, after, ("*.kind",), name)
    known = {each["name"] for each in old}
    added = (each for each in new if each["name"] not in known and not each["kind"].startswith("VAR_"))
    return found + [f"{each['name']} is new, and required" for each in added if "default" not in each]


def test_every_public_name_takes_the_same_calls(old, new):
    before, after = (version.call("support.surface:names") for version in (old, new))
    assert len(before) == 53
    faults = differences(before, after, ("*.parameters",))
    for name in before.keys() & after.keys():
        parameters = (side[name].get("parameters", []) for side in (before, after))
        faults += [f"{name}: {fault}" for fault in signature_faults(*parameters)]
    assert not faults, "\n".join(faults)


def test_the_pure_gates_give_the_same_results(old, new):
    before, after = (version.call("support.surface:pure_gates") for version in (old, new))
    assert before["conservative_floor"] == [0.86084162]
    faults = differences(before, after)
    assert not faults, "\n".join(faults)


def test_the_verbs_return_the_same_attributes(old, new, keys, tmp_path):
    def returned(version, home):
        team = scenario.prepare(VersionTeam(home, version), keys)
        files = {
            "registry": team.registry_file(scenario.REGISTRY),
            "amendment": team.registry_file(scenario.NEW_HOLDER),
            "holdout": team.beside(scenario.HOLDOUT),
            "public": team.beside(results(scenario.PUBLIC, 34)),
            "rival": team.beside(results(scenario.PUBLIC, 20)),
            "rival holdout": team.beside(results(scenario.HOLDOUT, 20)),
            "practice": team.beside(scenario.classed("practice", add=40)),
        }
        return masked(version.call("support.surface:verbs", home, files, scenario.HARNESS))

    before, after = returned(old, tmp_path / "old"), returned(new, tmp_path / "new")
    called = {name.split()[0] for name in (*before, *old.call("support.surface:pure_gates"))}
    assert {name for name in old.call("support.surface:names") if name.islower()} <= called
    random = (".keygen.#", ".export.#.payload", ".export.#.signatures.#.sig")
    faults = dict.fromkeys(differences(before, after, random))
    assert not faults, "\n".join(faults)


@pytest.mark.parametrize("seed", ["public", "another seed"])
def test_the_problems_of_a_seed_are_the_same(old, new, seed):
    before, after = (version.call("support.surface:problem_rows", seed, 50) for version in (old, new))
    assert len(before) == 50
    assert after == before
