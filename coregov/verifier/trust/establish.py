"""Authentic records and a pin in; the registry in force out.

Invariants: the root is the one at registry/root.json; every record on the result is bound to it
and signed by a key of some state that leads to the newest; with a pin, the newest state descends from the
pinned one. Where that can't be settled, a blocking finding says so, and nothing may be granted.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from coregov.findings import Finding, warning
from coregov.verifier.records import layout
from coregov.verifier.records.body import Body, short
from coregov.verifier.records.envelope import Record
from coregov.verifier.records.registry import Amendment, Root
from coregov.verifier.trust.authority import Authority
from coregov.verifier.trust.lineage import State, build_state, common_base, grow, newest_after
from coregov.verifier.trust.record_index import RecordIndex
from coregov.verifier.trust.signatures import unknown_signer

_SAFE_PIN_LENGTH = 32


@dataclass(frozen=True)
class Trust:
    """`authority` is None where there is no usable root. `tips` has several states in a fork."""

    authority: Authority | None = None
    tips: Sequence[State] = ()
    states: Mapping[str, State] = field(default_factory=dict)
    blocking: Sequence[Finding] = ()
    findings: Sequence[Finding] = ()


def establish(records: Sequence[Record[Body]], pin: str | None) -> Trust:
    root = RecordIndex(record for record in records if record.path == layout.ROOT).of(Root)
    if not root:
        hint = "Start one with `coregov init`, or restore registry/root.json if it was there."
        return Trust(blocking=[Finding("no-registry", "there is no valid root record", hint, layout.ROOT)])
    index = RecordIndex(record for record in records if record.root == root[0].id)
    first = _first_state(root[0], index)
    if not isinstance(first, State):
        return Trust(blocking=first)
    states, broken = grow(first, index.of(Amendment), index.ratifications, index.entries)
    pinned = [state for state in states.values() if state.id.startswith(pin or first.id)]
    anchor = pinned[0] if len(pinned) == 1 else first
    tips = newest_after(states, anchor.id)
    history = [state for state in states.values() if any(state.id in tip.lineage for tip in tips)]
    registered = {key for state in history for key in state.registry.holders}
    authority = Authority(
        RecordIndex(record for record in index if record.signer in registered),
        history,
        common_base(states, tips),
    )
    blocking = [
        replace(fault, hint=f"{fault.hint} {_VOID_HINT.format(short(amendment.id))}", path=amendment.path)
        for amendment, faults in broken.items()
        if amendment.id not in authority.void
        and any(anchor.id in states[parent].lineage for parent in amendment.body.parents)
        for fault in faults
    ]
    if len(pinned) != 1:
        blocking.append(_pin_not_found(pin or "", first.id, len(pinned)))
    if len(tips) > 1:
        blocking.append(_fork(tips))
    findings = [*_strays(records, authority), *_pin_warnings(pin, first.id)]
    return Trust(authority, tips, states, blocking, findings)


_VOID_HINT = 'If it can\'t be mended, give `coregov propose amendment FILE` the line `void = ["{}"]`.'


def _first_state(root: Record[Root], index: RecordIndex) -> State | list[Finding]:
    state = build_state(root, (), index.entries)
    if not isinstance(state, State):
        return [replace(fault, path=root.path) for fault in state]
    founder = state.registry.holders.get(root.signer)
    if founder and founder.is_reviewer:
        return state
    hint = "Restore the real root, or start again with `coregov init`."
    return [Finding("not-authorized", "the root isn't signed by one of its reviewers", hint, root.path)]


def _strays(records: Sequence[Record[Body]], authority: Authority) -> Iterator[Finding]:
    for record in records:
        if record.root != authority.root:
            yield Finding(
                "bad-record",
                f"this {record.kind} belongs to another repository, whose root is {short(record.root)}",
                "Delete the file: a record holds only under the root that it was signed for.",
                record.path,
            )
        elif record.id not in authority.records.by_id:
            yield unknown_signer(record)
        elif record.path != record.home:
            hint = f"Move it to {record.home}, or delete it if it is a copy of that file."
            yield Finding("bad-record", f"this {record.kind} is not in its place", hint, record.path)


def _pin_not_found(pin: str, root: str, matches: int) -> Finding:
    if matches:
        message = f"the pin {pin} fits {matches} registry states"
        return Finding(
            "root-changed", message, "Pin the whole id, which `coregov registry` prints.", layout.ROOT
        )
    return Finding(
        "root-changed",
        f"the pinned registry state {short(pin)} is not here: the root was replaced, "
        "or the registry rolled back",
        "Check the pin for a typing error. Else restore the records of the pinned state, "
        "or merge the branch that has them. If the team really "
        f"started again, confirm the new id with them, and pin it: `git config coregov.trust {root}`.",
        layout.ROOT,
    )


def _fork(tips: Sequence[State]) -> Finding:
    pins = " or ".join(f"`git config coregov.trust {tip.id}`" for tip in tips)
    return Finding(
        "registry-fork",
        f"the registry has {len(tips)} newest states: {', '.join(short(tip.id) for tip in tips)}",
        "Join them with `coregov propose amendment --merge --why TEXT`. If one was signed with an old key, "
        f"move the pin to the true one, here and in CI: {pins}.",
        tips[-1].record.path,
    )


def _pin_warnings(pin: str | None, root: str) -> Iterator[Finding]:
    if pin is None:
        yield warning(
            "unpinned",
            "no registry state is pinned, so the root was taken from the repository itself",
            f"Confirm the root's id with the team, and pass `--trust {root}`.",
        )
    elif len(pin) < _SAFE_PIN_LENGTH:
        message = f"a pin of {len(pin)} characters could be matched by a root that was made to fit"
        yield warning("short-pin", message, "Pin the whole id, which `coregov registry` prints.")
