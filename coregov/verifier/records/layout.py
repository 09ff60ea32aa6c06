"""Where each record lives. Names are put in lower case, so that paths are the same on every disk."""

from coregov.verifier.records.body import Body
from coregov.verifier.records.evidence import Evidence, Withdrawal
from coregov.verifier.records.holdouts import Access, Drop, Seal
from coregov.verifier.records.proposals import Ratification, Retraction
from coregov.verifier.records.registry import Entry, Root
from coregov.verifier.records.trials import Trial

FOLDERS = ("registry", "holdouts", "proposals")
ROOT = "registry/root.json"
_PREFIXES = tuple(f"{folder}/" for folder in FOLDERS)
_STEM = 16


def path_of(body: Body, identifier: str) -> str:
    file = f"{identifier[:_STEM]}.json"
    match body:
        case Ratification():
            return f"proposals/{body.proposal}/ratifications/{file}"
        case Evidence() | Trial():
            return f"proposals/evidence/{body.lane.lower()}/{file}"
        case Retraction():
            return f"proposals/{body.proposal}/retractions/{file}"
        case Withdrawal():
            return f"proposals/evidence/{body.lane.lower()}/withdrawals/{file}"
        case Entry():
            return f"registry/{body.section}/{body.name.lower()}.{file}"
        case Seal():
            return f"holdouts/{body.lane.lower()}/seal.{file}"
        case Access():
            return f"holdouts/{body.lane.lower()}/access/{file}"
        case Drop():
            return f"holdouts/{body.lane.lower()}/drops/{file}"
        case Root():
            return ROOT
    return f"proposals/{identifier}/proposal.json"


def ciphertext_path(seal: Seal) -> str:
    return f"holdouts/{seal.lane.lower()}/{seal.ciphertext[:_STEM]}.age"


def is_governed(path: str) -> bool:
    """Whether a path is one of the three folders, or inside one."""
    return path.startswith(_PREFIXES) or path in FOLDERS


def is_record(path: str) -> bool:
    return path.startswith(_PREFIXES) and path.endswith(".json")


def is_ciphertext(path: str) -> bool:
    return path.startswith("holdouts/") and path.endswith(".age")


def is_seal(path: str) -> bool:
    return path.startswith("holdouts/") and path.endswith(".json") and "/seal." in path
