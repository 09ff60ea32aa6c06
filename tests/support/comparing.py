"""Whether what one version gives is still there in what another gives."""

import base64
import json
import re
from fnmatch import fnmatchcase

# Prose, which may be worded anew; and schemas, which describe format 2 as well.
WORDED = (".markdown", ".script", ".schema", "*.obligations.#.detail", ".steps.#.outcome")
# An id, a digest or a commit, or the start of one; but not the decimals of a number.
_HEX = re.compile(r"(?<!\d\.)\b[0-9a-f]{8,64}\b")


def differences(old, new, loose=(), place=""):
    """Each member of `old` that `new` lacks, or has with another type or value. `new` may have more.

    At a place that matches a pattern in `loose`, only the type has to be the same.
    """
    if type(old) is not type(new):
        return [f"{place}: {old!r:.200} became {new!r:.200}"]
    if any(fnmatchcase(place, pattern) for pattern in loose):
        return []
    if isinstance(old, dict):
        gone = [f"{place}.{name} is gone" for name in old if name not in new]
        shared = [name for name in old if name in new]
        return gone + [
            each for name in shared for each in differences(old[name], new[name], loose, f"{place}.{name}")
        ]
    if isinstance(old, list) and place.endswith(".findings"):
        return _findings(old, new, loose, place)
    if isinstance(old, list) and len(old) == len(new):
        return (
            _in_any_order(old, new, loose, place)
            if _ordered_by_id(old)
            else _in_order(old, new, loose, place)
        )
    return [] if old == new else [f"{place}: {old!r:.200} became {new!r:.200}"]


def _ordered_by_id(members):
    return "<id" in json.dumps(members)


def _in_order(old, new, loose, place):
    pairs = zip(old, new, strict=True)
    return [each for ours, theirs in pairs for each in differences(ours, theirs, loose, f"{place}.#")]


def _in_any_order(old, new, loose, place):
    found, left = [], list(new)
    for member in old:
        tries = [differences(member, other, loose, f"{place}.#") for other in left]
        nearest = min(tries, key=len)
        left.pop(tries.index(nearest))
        found += nearest
    return found


def _findings(old, new, loose, place):
    """The errors have the same codes, and no finding is lost. Wording is free, and warnings may be added."""
    before, after = ({each["code"] for each in side if each["severity"] == "error"} for side in (old, new))
    found = [] if before == after else [f"{place}: the errors {sorted(before)} became {sorted(after)}"]
    for finding in old:
        wording = (*loose, "*.message", "*.hint")
        alike = [each for each in new if each["code"] == finding["code"]]
        tries = [differences(finding, each, wording, f"{place}.{finding['code']}") for each in alike]
        found += min(
            tries, key=len, default=[f"{place}: the {finding['severity']} {finding['code']} is gone"]
        )
    return found


def masked(value):
    """With every id, digest and commit alike."""
    return _with_ids_as("<id>", value)


def _with_ids_as(name, value):
    if isinstance(value, dict):
        return {_with_ids_as(name, key): _with_ids_as(name, each) for key, each in value.items()}
    if isinstance(value, list):
        return [_with_ids_as(name, each) for each in value]
    return _HEX.sub(name, value) if isinstance(value, str) else value


def transcript(team):
    """Each command of a `VersionTeam` with its exit status and its JSON.

    Ids differ from one play to the next, so each is replaced by the place where it was made.
    """
    names = _names(team)

    def named(found):
        known = (name for start, name in names.items() if start.startswith(found[0][:16]))
        return next(known, found[0])

    return [_with_ids_as(named, [step.typed, answer(step.result)]) for step in team.log]


def answer(result):
    """The JSON and the exit status. `export` gives a payload in base64, twice, and that is decoded."""
    reply = result.json
    for envelope in (reply, reply["envelope"]) if "envelope" in reply else ():
        envelope["payload"] = json.loads(base64.b64decode(envelope["payload"]))
    return {"exit status": result.status, **reply}


def _names(team):
    commits = team.git("rev-list", "--reverse", "HEAD").split()
    names = {commit: f"<id of commit {number}>" for number, commit in enumerate(commits)}
    names[team.root] = "<id of the root>"
    for number, step in enumerate(team.log):
        for path, content in step.added.items():
            if ids := _HEX.findall(path):
                kind = re.search(rb'"kind":"(\w+)"', content) if path.endswith(".json") else None
                names.setdefault(ids[-1], f"<id of {kind[1].decode() if kind else 'a file'} {number}>")
    return names
