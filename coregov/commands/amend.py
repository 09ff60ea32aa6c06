"""Proposing an amendment."""

from collections.abc import Collection, Container, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Unpack

from coregov.commands import amendment_effects, pins, registry_edits, registry_file
from coregov.commands.amendment_effects import Effect
from coregov.commands.committed import Committed
from coregov.commands.registry_file import Edit
from coregov.commands.rule_metrics import rule_faults
from coregov.commands.settings import Options, PathName, find
from coregov.commands.subject_files import files_of
from coregov.commands.workspace import Workspace, unregistered
from coregov.findings import BadInput, Finding, Refused, bad_input, refusal, warning
from coregov.verifier import subjects, trees
from coregov.verifier.evaluate import Verification
from coregov.verifier.git import Repository
from coregov.verifier.notices import unused_records
from coregov.verifier.records.body import short
from coregov.verifier.records.proposals import Ratification
from coregov.verifier.records.registry import Amendment, Entry
from coregov.verifier.trust import soundness
from coregov.verifier.trust.lineage import State
from coregov.verifier.trust.registry import Registry


@dataclass(frozen=True)
class Amended:
    id: str
    effect: Effect
    needed: int
    findings: tuple[Finding, ...]


def propose_amendment(
    file: PathName | None = None,
    *,
    why: str,
    merge: bool = False,
    good: str | None = None,
    dismiss: str | None = None,
    pin: Sequence[str] = (),
    **options: Unpack[Options],
) -> Amended:
    """Propose the edits in `file`. With `merge`, join a fork; `file` then settles any conflicts.

    `dismiss` names someone whose records that grant nothing are to draw no more warnings. `pin` names lanes
    whose cases and pinned files are to be taken as they are now, as those of the lanes in `file` are.
    """
    workspace = Workspace(**options)
    if file is None and not (merge or dismiss or pin):
        raise bad_input(
            "there is nothing to amend", "Give a registry file, `--pin LANE`, `--merge` or `--dismiss NAME`."
        )
    edit = registry_file.edit_of(registry_file.load(Path(file)), Path(file).parent) if file else Edit()
    # The audit is long, so it is made before the lock. Under it, it is made again only if something changed.
    _ = workspace.audited
    with workspace.locked():
        return _propose(workspace, edit, why, merge, good, dismiss, pin)


def _dismissed(verification: Verification, name: str | None) -> tuple[str, ...]:
    if name is None:
        return ()
    authority = verification.authority
    unused = unused_records(authority, verification.proposals)
    if found := tuple(record.id for record, _ in unused if authority.name(record.signer) == name):
        return found
    raise refusal(
        "no-change",
        f"`verify` warns of no record by {name}",
        "Give the name that the warning of `coregov verify` has.",
    )


def _propose(
    workspace: Workspace,
    edit: Edit,
    why: str,
    merge: bool,
    good: str | None,
    dismiss: str | None,
    pin: Sequence[str],
) -> Amended:
    verification = workspace.audited
    parents = verification.facts.trust.tips
    if merge and len(parents) == 1:
        raise refusal(
            "no-fork",
            "the registry has one newest state, so there is nothing to merge",
            "Leave out `--merge`.",
        )
    if len(parents) > 1 and not merge:
        raise Refused(*verification.damage)
    must_keep(workspace, parents)
    edit.entries = bind_commands(workspace.repo, edit.entries)
    void = _void(verification, edit)
    entries = _entries(verification, parents, edit)
    for name in (
        name
        for name in pin
        if not (Registry(entries).lane(name).level != "reported" or Registry(entries).expert_on(name))
    ):
        raise bad_input(
            f"lane {name} is `reported`, so it has no pins",
            'Give it `assurance = "measured"`, with `coregov propose amendment FILE --why TEXT`.',
        )
    refuse_unsound(soundness.path_faults(Registry(entries)))
    pinned = pins.pin_lanes(workspace.repo, entries, {*edit.entries, *(f"lanes.{name}" for name in pin)})
    entries = pinned.entries
    lost = {*edit.compromised}.union(*(parent.compromised for parent in parents))
    refuse_unsound(soundness.faults(Registry(entries), lost))
    refuse_unsound(list(rule_faults(Registry(entries))))
    parent_ids = tuple(sorted(parent.id for parent in parents))
    body = Amendment(
        parent_ids,
        Registry(entries).digests,
        why,
        compromised=edit.compromised,
        void=void,
        dismissed=_dismissed(verification, dismiss),
    )
    if found := amendment_effects.obstacles(verification, body):
        raise Refused(*found)
    by_digest = {(entry.label, entry.digest): entry for entry in entries.values()}
    body = amendment_effects.with_keeps(verification, body, by_digest, _paths_at(workspace.repo, good, edit))
    effect, record = amendment_effects.effect(verification, body, by_digest), workspace.sign(body)
    if any(each.id == record.id and each.state == "retracted" for each in verification.amendments):
        raise refusal("retracted", "this very amendment was retracted", "Propose it with another `--why`.")
    new = [
        workspace.sign(entry)
        for key, entry in by_digest.items()
        if key not in verification.authority.records.entries
    ]
    workspace.store([*new, record], f"Propose amendment {short(record.id)}")
    findings = [*effect.risks, *pinned.warnings]
    shown = (
        words
        for each in parents
        for words in pins.pin_changes(workspace.repo, each.registry, Registry(entries))
    )
    effect = replace(effect, changes=[*effect.changes, *dict.fromkeys(shown)])
    if not effect.changes:
        hint = f"Leave it unratified, or close it with `coregov retract {short(record.id)} --why TEXT`."
        findings.append(warning("no-change", "the amendment changes nothing", hint))
    return Amended(
        record.id, effect, max(each.registry.amendment_quorum for each in parents), tuple(findings)
    )


def must_keep(workspace: Workspace, parents: Sequence[State]) -> None:
    """Raises Refused unless the key may propose and ratify amendments to one of these states."""
    key, authority = workspace.key.public.id, workspace.evidence.authority
    if key not in authority.people:
        raise Refused(unregistered(workspace.key))
    if not any(parent.keeper(key) for parent in parents):
        message = (
            f"{authority.name(key)} may not sign an amendment: only a reviewer with the `registry` scope may"
        )
        raise refusal("not-authorized", message, "`coregov registry` shows who has it. Use their key.")


def refuse_unsound(faults: Sequence[Finding]) -> None:
    if faults:
        raise (BadInput if any(fault.code == "bad-input" for fault in faults) else Refused)(*faults)


def bind_commands(repo: Repository, entries: Mapping[str, Entry]) -> dict[str, Entry]:
    """The entries, with each command of an `expert` table bound to its files as they are in HEAD."""
    bound = dict(entries)
    for label, entry in entries.items():
        expert = dict(entry.value.get("expert", {}))
        for name in expert.keys() & {"verifier", "variants", "adversary"}:
            command = expert[name]
            if stray := subjects.stray_files(repo, command["paths"]):
                raise Refused(stray)
            files = files_of(repo, repo.head(), command["paths"])
            expert[name] = command | {"digest": subjects.digest_of(files, command["run"])}
            bound[label] = registry_file.entry(entry.section, entry.name, entry.value | {"expert": expert})
    return bound


def _values(registry: Registry) -> dict[str, dict[str, Any]]:
    return {label: entry.value for label, entry in registry.entries.items()}


def _entries(verification: Verification, parents: Sequence[State], edit: Edit) -> dict[str, Entry]:
    values, conflicts = registry_edits.join(
        _values(verification.evidence.registry), [_values(each.registry) for each in parents]
    )
    settled = {*edit.entries, *edit.remove, *(["policy"] if edit.policy else [])}
    if unsettled := [label for label in conflicts if label not in settled]:
        raise refusal(
            "registry-fork",
            f"the branches change {', '.join(unsettled)} in different ways",
            "Write the entries that you want into FILE, "
            "and run `coregov propose amendment FILE --merge --why TEXT`.",
        )
    for label in edit.remove:
        if label in edit.entries or (values.pop(label, None) is None and label not in conflicts):
            hint = (
                "Name an entry such as `reviewers.carol` that the registry has, "
                "and that the file doesn't set."
            )
            raise bad_input(f"`{label}` can't be removed", hint)
    if strange := [key for key in edit.compromised if key not in verification.authority.owners]:
        raise bad_input(
            f"the compromised key {strange[0]} was never registered", "Copy it from `coregov registry`."
        )
    lost = frozenset().union(*(parent.compromised for parent in parents))
    values = _without(lost, values) | {label: entry.value for label, entry in edit.entries.items()}
    values = _without(edit.compromised, values) | {"policy": values.get("policy", {}) | edit.policy}
    sections = {label: label.partition(".") for label in values}
    return {
        label: registry_file.entry(section, name or section, values[label])
        for label, (section, _, name) in sections.items()
    }


def _without(keys: Collection[str], values: dict[str, Any]) -> dict[str, Any]:
    """The entries less these keys. Whoever has no other key leaves with them."""
    left = {}
    for label, value in values.items():
        lists = {
            name: [key for key in value[name] if key not in keys]
            for name in value.keys() & {"keys", "recipients"}
        }
        if lists.get("keys", True):
            left[label] = value | lists
    return left


def _void(verification: Verification, edit: Edit) -> tuple[str, ...]:
    # The use of a holdout counts from any ref, so it can be voided there too.
    elsewhere = verification.facts.elsewhere
    known = (elsewhere.authority if elsewhere else verification.authority).records
    records = [find(known, prefix, "record") for prefix in edit.void]
    states = {state.id for state in verification.authority.history}
    for record in records:
        if record.id in states or (isinstance(record.body, Ratification) and record.body.proposal in states):
            message = f"{short(record.id)} is part of the registry's own history, which stands for good"
            raise refusal("not-authorized", message, "Undo its effect with other entries instead.")
    return tuple(sorted({record.id for record in records}))


def _paths_at(repo: Repository, good: str | None, edit: Edit) -> Container[str]:
    if good is None:
        return ()
    if not edit.compromised:
        raise bad_input(
            "`--good` goes with a compromised key", 'Put `compromised = ["KEY"]` at the top of the file.'
        )
    return Committed(repo, trees.must_be_commit(repo, good))


def cases_changed_by(repo: Repository, verification: Verification, body: Amendment) -> list[str]:
    """In words, how an amendment changes the pinned files and cases. Only the repository can tell that."""
    states, entries = verification.facts.trust.states, verification.authority.records.entries
    after = Registry(
        {
            label: entries[label, digest]
            for label, digest in body.entries.items()
            if (label, digest) in entries
        }
    )
    parents = (states[each].registry for each in body.parents if each in states)
    return list(dict.fromkeys(words for before in parents for words in pins.pin_changes(repo, before, after)))
