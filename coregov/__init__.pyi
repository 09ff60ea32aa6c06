from .findings import BadInput, CoregovError, Finding, Refused
from .gates.promotion import derive_evidence_digest, evaluate_promotion
from .gates.reliability import (
    ClassTally,
    RatifiableProposal,
    conservative_floor,
    license_for,
    propose_from_ledger,
)
from .gates.shapes import STANDARD_SHAPES
from .gates.splits import validate_splits
from .gates.verdict import Outcome, Verdict, decide, replicate
from .records.entries import Shape, Theta
from .workflow.amend import propose_amendment
from .workflow.audit_file import audit_file
from .workflow.checks import require, verify
from .workflow.evidence import add_evidence, evidence_digest
from .workflow.harness import announce_scoring, exec_holdout
from .workflow.holdouts import audit_holdouts, drop_cases, open_holdout
from .workflow.propose import propose, propose_change, propose_license, propose_promotion
from .workflow.prove import prove
from .workflow.ratify import ratify
from .workflow.reading import export, lane_ledger, registry, show, status
from .workflow.replay import replay
from .workflow.result_files import inspect_results, ledger_of_file, verdict_of_files
from .workflow.retract import retract
from .workflow.run import run
from .workflow.seal import rekey_holdout, seal_holdout
from .workflow.setup import init, install_hook, keygen
from .workflow.staged import verify_staged

__all__ = [
    "STANDARD_SHAPES",
    "BadInput",
    "ClassTally",
    "CoregovError",
    "Finding",
    "Outcome",
    "RatifiableProposal",
    "Refused",
    "Shape",
    "Theta",
    "Verdict",
    "add_evidence",
    "announce_scoring",
    "audit_file",
    "audit_holdouts",
    "conservative_floor",
    "decide",
    "derive_evidence_digest",
    "drop_cases",
    "evaluate_promotion",
    "evidence_digest",
    "exec_holdout",
    "export",
    "init",
    "inspect_results",
    "install_hook",
    "keygen",
    "lane_ledger",
    "ledger_of_file",
    "license_for",
    "open_holdout",
    "propose",
    "propose_amendment",
    "propose_change",
    "propose_from_ledger",
    "propose_license",
    "propose_promotion",
    "prove",
    "ratify",
    "registry",
    "rekey_holdout",
    "replay",
    "replicate",
    "require",
    "retract",
    "run",
    "seal_holdout",
    "show",
    "status",
    "validate_splits",
    "verdict_of_files",
    "verify",
    "verify_staged",
]
