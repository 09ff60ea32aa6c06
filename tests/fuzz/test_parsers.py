"""Each parser gives a value that means what was written, or its own kind of refusal."""

import copy
import json
import operator
import tomllib
from contextlib import suppress

import pytest
import tomli_w
from hypothesis import given
from hypothesis import strategies as st
from support.experts import DOMAIN, LANE, PEOPLE
from support.oddities import examples, make_odd, no_hang, record_files, values_by_name
from support.records import unchecked

from coregov.commands import registry_file
from coregov.commands.shape_edits import loosened
from coregov.findings import BadInput
from coregov.verifier.gates.rules import parse_fallback, parse_rule
from coregov.verifier.gates.shapes import check_shape
from coregov.verifier.records import canonical
from coregov.verifier.records.entries import Shape
from coregov.verifier.trust import soundness
from coregov.verifier.trust.registry import Registry

SIGNS = {
    "<": operator.lt,
    "<=": operator.le,
    "==": operator.eq,
    "!=": operator.ne,
    "≥": operator.ge,
    ">": operator.gt,
}
pieces = st.sampled_from([*SIGNS, *"ab.*`/ -+e_@=0\n٣²", "true", "0.5", "1e999", "a.*.b", "`a b`", "nan"])
rule_texts = st.lists(pieces | st.characters(), max_size=10).map("".join)
values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.sampled_from([10**400, "1"]),
    lambda inner: st.dictionaries(st.sampled_from(["a", "b", ""]), inner),
    max_leaves=6,
)
bounds = st.sampled_from([0, 0.25, 0.5, 1, -1, 1e-9])
comparisons = st.tuples(st.sampled_from(list(SIGNS)), bounds)
randoms = st.randoms(use_true_random=True)


@examples(200)
@given(rule_texts, st.sampled_from(["", "a >= ", "0 <= a.*.b <= "]), values)
def test_any_text_is_a_rule_or_refused_and_no_rule_holds_of_nothing(text, start, value):
    with suppress(ValueError):
        assert parse_fallback(text)
    try:
        parse_rule(start + text)
    except ValueError:
        return
    shape = Shape((start + text,))
    assert not check_shape(shape, {})[0].holds
    assert check_shape(Shape(shape.rules, {"b": "a.a / a.b"}), {"a": value})[0].seen


@examples(100)
@given(comparisons, comparisons, bounds, st.sampled_from(["", " ", "\t "]))
def test_a_rule_means_what_it_says_and_a_weakening_is_never_missed(one, other, value, gap):
    old, new = (Shape((gap.join(["a", sign, repr(bound)]),)) for sign, bound in (one, other))
    held, holds = (check_shape(shape, {"a": value})[0].holds for shape in (old, new))
    assert held == SIGNS[one[0]](value, one[1])
    assert held or not holds or loosened(old, new)


@pytest.mark.parametrize("unit", ["a.", "`", "1", " ", "a<", "*.", "1.", "`a`."])
def test_the_longest_rule_needs_no_backtracking(unit):
    for parse in (parse_rule, parse_fallback):
        with no_hang(2), pytest.raises(ValueError, match=r"\w"):
            parse((unit * 999)[:998] + "!")


def spliced(data, draw, bits):
    for _ in range(draw.randint(1, 3)):
        start = draw.randrange(len(data))
        data = data[:start] + draw.choice(bits) + data[start + draw.choice([0, 0, 1, 8]) :]
    return data


@pytest.fixture(scope="module")
def documents(varied):
    every = [json.loads(data) for data in record_files(varied).values()]
    return every, values_by_name(every)


@examples(400)
@given(randoms)
def test_any_bytes_are_a_record_that_reads_back_or_refused(documents, draw):
    document = copy.deepcopy(draw.choice(documents[0]))
    make_odd(document["payload"], draw, documents[1])
    data = json.dumps(document, indent=draw.choice([None, 1])).encode()
    if draw.random() < 0.4:
        data = spliced(
            data, draw, [b"", b"\xff", b"\\", b"\\ud800", b"NaN", b"e999", b'"', b"[", b"\0", b"0", b" "]
        )
    try:
        record = unchecked("", data)
    except ValueError as error:
        assert str(error)
        return
    assert record.id == canonical.digest(json.loads(data)["payload"])
    again = unchecked("", record.to_bytes())
    assert (again.id, again.body, again.signature) == (record.id, record.body, record.signature)


@pytest.fixture(scope="module")
def registry_text(varied):
    more = "[lanes.sums.theta]\nclasses = { add = { propose = 0.9 } }\n"
    more += '[shapes.any.fallback]\naccuracy = "a / b"\n'
    return f'remove = ["a"]\ncompromised = ["{varied.public_key("alice")}"]\n{PEOPLE}{LANE}{DOMAIN}{more}'


def read_registry(file):
    """What `init` and `propose amendment` do with a file. A registry that is printed has to read back."""
    try:
        edit = registry_file.edit_of(registry_file.load(file), file.parent)
        entries = edit.entries | {"policy": registry_file.entry("policy", "policy", edit.policy)}
    except BadInput as error:
        assert all(each.message and each.hint for each in error.findings)
        return
    registry = Registry(entries)
    if not soundness.faults(registry):
        list(soundness.risks(registry))
        assert (
            registry_file.edit_of(tomllib.loads(registry_file.dumps(registry)), file.parent).entries
            == edit.entries
        )


@examples(250)
@given(randoms)
def test_any_registry_file_is_read_or_refused(varied, registry_text, draw):
    document = tomllib.loads(registry_text)
    make_odd(document, draw, values_by_name([document]))
    try:
        data = tomli_w.dumps(document).encode()
    except (TypeError, UnicodeEncodeError):
        bits = [
            b"",
            b"\xff",
            b'"',
            b"\n",
            b"=",
            b"[",
            b".",
            b"~",
            b"\\u0000",
            b"inf",
            b"nan",
            b"1979-05-27",
            b"#",
        ]
        data = spliced(registry_text.encode(), draw, bits)
    file = varied.home / "fuzzed.toml"
    file.write_bytes(data)
    with no_hang():
        read_registry(file)


@pytest.mark.parametrize("key", ["a\\u0000b", "~nobody-here/key.pub", "", "."])
def test_a_key_that_is_no_usable_path_is_refused(tmp_path, key):
    with pytest.raises(BadInput):
        registry_file.edit_of(tomllib.loads(f'[reviewers.a]\nkeys = ["{key}"]'), tmp_path)
