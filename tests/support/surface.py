"""What a program can see of the coregov that is imported, as JSON. It runs in `support.resident`."""

import enum
import inspect
import itertools
import json
from collections.abc import Mapping
from pathlib import Path

import click

import coregov
from coregov.cli import main

# The attributes whose own attributes are promised too.
_OPENED = ("claim", "claims", "amendments", "proposals", "offers", "findings")


def command_tree(command=main.coregov, words="coregov", parent=None):
    context = click.Context(command, parent, **command.context_settings)
    is_group = isinstance(command, click.Group)
    tree = {
        words: {
            "runs": not is_group or command.invoke_without_command,
            "parameters": [_parameter(each) for each in command.get_params(context)],
        }
    }
    for name in command.list_commands(context) if is_group else ():
        tree |= command_tree(command.get_command(context, name), f"{words} {name}", context)
    return tree


def _parameter(parameter):
    facts = parameter.to_info_dict()
    return {
        "flags": [*facts["opts"], *facts["secondary_opts"]] if isinstance(parameter, click.Option) else [],
        "choices": list(facts["type"].get("choices", ())),
        "type": {name: facts["type"].get(name) for name in ("param_type", "case_sensitive", "min", "max")},
        **{name: _plain(facts.get(name)) for name in ("required", "nargs", "multiple", "is_flag", "default")},
    }


def names():
    return {name: _definition(getattr(coregov, name)) for name in coregov.__all__}


def _definition(value):
    if isinstance(value, enum.EnumType):
        return {"members": {member.name: member.value for member in value}}
    if not callable(value):
        return {"value": {name: _attributes(each) for name, each in value.items()}}
    parameters = [
        {"name": each.name, "kind": each.kind.name}
        | ({} if each.default is each.empty else {"default": _plain(each.default)})
        for each in inspect.signature(value).parameters.values()
    ]
    bases = [each for each in getattr(value, "__mro__", ()) if issubclass(each, BaseException)]
    return {"parameters": parameters, "caught_as": {each.__name__: True for each in bases}}


def problem_rows(seed, count):
    from coregov.arithmetic.problems import problems

    return list(itertools.islice(problems(seed), count))


def _plain(value):
    match value:
        case enum.Enum():
            return value.value
        case None | bool() | int() | float() | str():
            return value
        case bytes():
            return value.decode(errors="replace")
        case Path():
            return f"<path> {value}"
        case Mapping():
            return {key: _plain(each) for key, each in value.items() if isinstance(key, str)}
        case list() | tuple():
            return [_plain(each) for each in value]
    return "<function>" if callable(value) else "<object>"


def _attributes(value):
    if isinstance(value, list | tuple) and not hasattr(value, "_fields"):
        return [_attributes(each) for each in value]
    if isinstance(value, Mapping):
        return {name: _attributes(each) for name, each in value.items()}
    if _plain(value) != "<object>" and not isinstance(value, tuple):
        return _plain(value)
    public = (name for name in dir(value) if not name.startswith("_") and hasattr(value, name))
    found = {name: (_attributes if name in _OPENED else _plain)(getattr(value, name)) for name in public}
    return found | {"bool()": bool(value)}


class _Calls:
    """Calls a public name, and notes the attributes of what it returns or raises."""

    def __init__(self):
        self.seen = {}

    def __call__(self, name, /, *arguments, **options):
        try:
            result = getattr(coregov, name)(*arguments, **options)
        except coregov.CoregovError as error:
            result = error
            name += " raises Refused" if isinstance(error, coregov.Refused) else " raises BadInput"
        self.note(name, result)
        return result

    def note(self, name, value):
        self.seen.setdefault(name, []).append(_attributes(value))
        return True


def pure_gates():
    call, shapes = _Calls(), coregov.STANDARD_SHAPES
    scores = {"sums": {"public": {"accuracy": 0.97}, "holdout": {"accuracy": 0.96}}}
    call("derive_evidence_digest", "math", "v1", ["sums"], scores)
    for shape in (shapes["accuracy_shape"], call("Shape", rules=("accuracy > 0.99",))):
        call("evaluate_promotion", "math", "v1", {"sums": shape}, scores)
    call("conservative_floor", 95, 100)
    tally = call("ClassTally", "addition", correct=95, wrong=5, refused=50)
    call("license_for", tally, "serve", call("Theta", serve=0.9))
    call("propose_from_ledger", {"addition": tally})
    gains = [call("Outcome", 0.06, True), call("Outcome", 0.02, True)]
    call("decide", *gains)
    call("replicate", gains)
    call("validate_splits", {"public": ["a"], "holdout": ["b"]})
    call("validate_splits", {"public": ["a"], "holdout": ["a"]})
    return call.seen


def verbs(home, files, harness):
    """Each verb, in the repository `home`/repo, which has a committed subject and no registry."""
    call, top = _Calls(), Path(home, "repo")

    def by(name):
        options = {"directory": top, "key": Path(home, f"{name}.pem"), "identity": None, "trust": None}
        return options | {"commit": True, "confirm": lambda question: call.note("confirm", question)}

    alice, bob, ci = by("alice"), by("bob"), by("ci")
    call("keygen", Path(home, "new.pem"))
    call("init", name="alice", file=files["registry"], **alice)
    call("inspect_results", files["public"])
    call("ledger_of_file", files["practice"])
    call("verdict_of_files", [(files["rival"], files["public"])], rule="decide")
    call("seal_holdout", "sums", files["holdout"], **alice)
    call("add_evidence", "sums", files["public"], split="public", **ci)
    call("add_evidence", "sums", files["rival"], split="public", system="rival", **ci)
    call("add_evidence", "sums", files["rival holdout"], split="holdout", system="rival", **ci)
    call("announce_scoring", "sums", **alice)
    call("exec_holdout", "sums", harness, **alice)
    call("evidence_digest", "math", **ci)
    call("add_evidence", "kinds", files["practice"], split="practice", **ci)
    call("lane_ledger", "kinds", **ci)
    measured = call("run", "echo", split="public", **ci)
    call("replay", measured.id, **ci)
    call("prove", "math", **ci)
    call("show", "math", **ci)
    [claim] = call("propose_promotion", "math", **ci).ids
    call("require", "math", **ci)
    call("ratify", claim, **bob)
    call("require", "math", **ci)
    call("propose_license", "kinds", class_name="add", **ci)
    call("propose_change", "sums", baseline="rival", **ci)
    call("propose", **ci)
    call("ratify", call("propose_amendment", files["amendment"], why="A new holder", **alice).id, **alice)
    call("rekey_holdout", "sums", **alice)
    for name in ("verify", "status", "registry", "audit_holdouts"):
        call(name, **ci)
    call("show", claim, **ci)
    call("export", claim, **ci)
    call("verify_staged", directory=top)
    call("audit_file", files["holdout"], directory=top)
    call("ratify", claim, **ci)
    call("show", "nothing", **ci)
    call("open_holdout", "sums", why="To look", **alice)
    call("drop_cases", "sums", why="Published", everything=True, **alice)
    call("retract", claim, why="Wrong", **bob)
    call("install_hook", **alice)
    return json.loads(json.dumps(call.seen).replace(home, "<home>"))


def proof(directory, key):
    call = _Calls()
    call("prove", "arithmetic", directory=directory, key=key)
    return call.seen
