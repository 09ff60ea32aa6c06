"""Bounds on input. Each is far above real use, and docs/limits.md states them all."""

MIB = 1 << 20

RECORD_BYTES = 256 * MIB
NESTING = 64
NAME_LENGTH = 64
REASON_LENGTH = 10_000
RULE_LENGTH = 1_000
KEY_FILE_BYTES = MIB
REGISTRY_FILE_BYTES = 4 * MIB
