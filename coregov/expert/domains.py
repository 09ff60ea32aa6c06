"""The one place that chooses a domain's tools: the registry's command if it names one, else arithmetic.

The choice is made tool by tool, so a domain can replace the adversary and keep the built-in verifier.
No other general code imports `coregov.expert.arithmetic`.
"""

from collections.abc import Sequence

from coregov.expert import arithmetic
from coregov.expert.arithmetic import convergence
from coregov.expert.arithmetic.checks import ArithmeticCases, ArithmeticVerifier
from coregov.expert.interface import CommandAdapter, DomainTools, TraceChecker
from coregov.verifier.gates.convergence import Converges
from coregov.verifier.records.canonical import digest
from coregov.verifier.records.expert import Command, Expert
from coregov.verifier.records.items import Case

# The test of convergence to give to `tally` and `join`. The registry has no command for it, because
# `verify` has to recompute it. So derivations in practice are read as arithmetic on every lane.
converges: Converges = convergence.converges


def tools_for(expert: Expert, commands: CommandAdapter) -> DomainTools:
    """The tools with which a subject of this domain is measured."""
    # Imported here so that `verify`, which generates no cases, never loads the generators.
    from coregov.expert.arithmetic.generators import ArithmeticAdversary, ArithmeticVariants

    return DomainTools(
        verifier=commands.verifier(expert.verifier) if expert.verifier else ArithmeticVerifier(),
        variants=commands.variants(expert.variants) if expert.variants else ArithmeticVariants(),
        adversary=commands.adversary(expert.adversary) if expert.adversary else ArithmeticAdversary(),
        # The registry has no command for this. A case of another domain states its `depth` in a field.
        cases=ArithmeticCases(),
    )


def is_generated(cases: Sequence[Case]) -> bool:
    """Whether any of these cases came from coregov's own generator, on any lane."""
    return any(map(ArithmeticCases().is_generated, cases))


def depth_of(case: Case) -> int | None:
    return ArithmeticCases().depth(case)


def controls_id(expert: Expert) -> str | None:
    """The id that a trial of the controls records for the domain's own commands. None if it has none."""
    commands = [expert.verifier, expert.variants, expert.adversary]
    return digest(commands) if any(commands) else None


def trace_checker(expert: Expert) -> TraceChecker | None:
    """What `verify` checks public traces with. None if the verifier is a command, which it never runs."""
    return None if expert.verifier else ArithmeticVerifier()


def generator_id(command: Command | None) -> str:
    """The id that a trial records for its generator, so that replacing the generator outdates the trial."""
    return digest(command or arithmetic.VERSION)


def verifier_id(expert: Expert) -> str:
    """The id that a run records for its verifier and the pack's path. Replacing either outdates the run."""
    return digest([expert.pack, expert.verifier or arithmetic.VERSION])
