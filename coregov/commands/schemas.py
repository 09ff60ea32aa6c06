"""JSON Schemas of the files, made from the types that read them."""

from typing import Any, get_args

import msgspec

from coregov.commands.registry_file import RegistryFile
from coregov.verifier.records.body import Id
from coregov.verifier.records.entries import SECTIONS
from coregov.verifier.records.envelope import FORMAT, AnyBody
from coregov.verifier.records.registry import Entry, Root
from coregov.verifier.records.rows import CaseList, ResultList
from coregov.verifier.records.sealed_rows import Ciphertext

_DIALECT = {"$schema": "https://json-schema.org/draft/2020-12/schema"}


def registry() -> dict[str, Any]:
    return {**_DIALECT, "title": "coregov registry file", **msgspec.json.schema(RegistryFile)}


def record() -> dict[str, Any]:
    (identifier, payload, *values), types = msgspec.json.schema_components([Id, AnyBody, *SECTIONS.values()])
    for body in get_args(AnyBody):
        header = {"format": {"enum": list(range(1, FORMAT + 1))}, "signer": identifier}
        header |= {} if body is Root else {"root": identifier}
        types[body.__name__]["properties"] |= header
        types[body.__name__]["required"] += header
    types[Entry.__name__]["oneOf"] = [
        {"properties": {"section": {"const": section}, "value": value}}
        for section, value in zip(SECTIONS, values, strict=True)
    ]
    return {
        **_DIALECT,
        "title": f"coregov record, formats 1 to {FORMAT}",
        "type": "object",
        "properties": {
            "payload": {"anyOf": payload["anyOf"]},
            "signature": {"type": "string", "contentEncoding": "base64"},
        },
        "required": ["payload", "signature"],
        "additionalProperties": False,
        "$defs": types,
    }


def rows() -> dict[str, Any]:
    kinds, types = msgspec.json.schema_components([CaseList, ResultList, Ciphertext])
    return {**_DIALECT, "title": "coregov file of rows", "anyOf": list(kinds), "$defs": types}
