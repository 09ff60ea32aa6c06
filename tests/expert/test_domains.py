"""The choice of a domain's tools, and what the pure code may load."""

import subprocess
import sys
from types import SimpleNamespace

import pytest
from msgspec.structs import replace
from support.obligation_inputs import EXPERT

from coregov.expert import domains
from coregov.verifier.records.canonical import digest
from coregov.verifier.records.expert import Adversary

ROLES = ("verifier", "variants", "adversary")
COMMAND = Adversary(("tool",), ("tools",))


@pytest.mark.parametrize("role", ROLES)
def test_a_command_replaces_its_own_tool_and_no_other(role):
    expert = replace(EXPERT, **{role: COMMAND})
    tools = domains.tools_for(expert, SimpleNamespace(**{role: lambda command: command}))
    assert [each for each in ROLES if getattr(tools, each) is COMMAND] == [role]
    assert (domains.trace_checker(expert) is None) == (role == "verifier")


def test_the_built_in_tools_keep_the_ids_that_records_hold():
    assert domains.generator_id(None) == digest("arithmetic-1")
    assert domains.verifier_id(EXPERT) == digest([EXPERT.pack, "arithmetic-1"])


@pytest.mark.parametrize(
    ("module", "unwanted"),
    [
        ("coregov.verifier.gates.reliability", "coregov.expert"),
        ("coregov.measuring.subject", "coregov.expert"),
        ("coregov.expert.obligations.judgement", "coregov.measuring"),
        ("coregov.expert.obligations.judgement", "coregov.expert.arithmetic.generators"),
    ],
)
def test_importing_a_module_does_not_load(module, unwanted):
    code = f"import sys, {module}; assert {unwanted!r} not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)
