"""age plugins: programs named age-plugin-NAME, which keep a key somewhere else, such as on a YubiKey."""

import getpass
import os
import shutil
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import pyrage
from pyrage import plugin

from coregov.findings import bad_input, refusal
from coregov.verifier.trust.soundness import PLUGIN_RECIPIENT

_NO_MATCH = "No matching keys found"


def _printable(text: str) -> str:
    return "".join(sign if sign.isprintable() else " " for sign in text)


class _Terminal:
    """A plugin's way to its user. pyrage panics if one of these raises, so no answer is None."""

    def display_message(self, message: str) -> None:
        print(_printable(message), file=sys.stderr)

    def _ask(self, question: str, read: Callable[[], str]) -> str | None:
        with suppress(EOFError, KeyboardInterrupt):
            if sys.stdin.isatty():
                self.display_message(question)
                return read()
        return None

    def confirm(self, message: str, yes_string: str, no_string: str | None) -> bool | None:
        answer = self._ask(f"{message} (y: {yes_string}, n: {no_string or 'no'})", input)
        return None if answer is None else answer.strip().lower() in ("y", "yes")

    def request_public_string(self, description: str) -> str | None:
        return self._ask(description, input)

    def request_passphrase(self, description: str) -> str | None:
        return self._ask(description, lambda: getpass.getpass("Answer: "))


def name_in(recipient: str) -> str | None:
    """A seal's recipients are any text that its signer chose, so no other name is ever started."""
    found = PLUGIN_RECIPIENT.fullmatch(recipient)
    return found["name"] if found else None


def is_installed(name: str) -> bool:
    """A relative folder on PATH could be the repository, whose files must not run."""
    return os.path.isabs(shutil.which(f"age-plugin-{name}") or "")


def recipient(name: str, text: str) -> Any:
    if not is_installed(name):
        message = f"a key holder's recipient needs the program age-plugin-{name}, which is not on PATH"
        hint = "Install it; encrypting seldom needs the device. `coregov registry` shows whose it is."
        raise bad_input(message, hint)
    return plugin.RecipientPluginV1(name, [plugin.Recipient.from_str(text)], [], _Terminal())


class PluginIdentity:
    """Each use may cost a touch or a PIN, so it remembers its answers.

    `file_text` is the identity's file, in which a plugin usually notes the recipient.
    """

    def __init__(self, identity: plugin.Identity, file_text: str) -> None:
        self._name, self._file_text = identity.plugin(), file_text
        self._identity = plugin.IdentityPluginV1(self._name, [identity], _Terminal())
        self._opened: dict[bytes, bytes | None] = {}
        self._owns: dict[str, bool] = {}

    def owns(self, text: str) -> bool:
        """Only the plugin knows an identity's recipient, so it is given something to open."""
        name = name_in(text)
        if text not in self._owns and name and (name == self._name or text in self._file_text):
            try:
                trial = pyrage.encrypt(b"", [recipient(name, text)])
            except (pyrage.RecipientError, pyrage.EncryptError):
                trial = None
            self._owns[text] = trial is not None and self.decrypt(trial) is not None
        return self._owns.get(text, False)

    def decrypt(self, ciphertext: bytes) -> bytes | None:
        """None if it is for other keys. Raises Refused if the plugin fails, which is no fault of a seal."""
        if ciphertext not in self._opened:
            try:
                self._opened[ciphertext] = pyrage.decrypt(ciphertext, [self._identity])
            except (pyrage.DecryptError, OSError) as error:
                if str(error) != _NO_MATCH:
                    message = f"age-plugin-{self._name} didn't decrypt: {_printable(str(error))[:300]}"
                    hint = "Plug its device in, use a terminal, and test it with `age --decrypt`."
                    raise refusal("wrong-key", message, hint) from None
                self._opened[ciphertext] = None
        return self._opened[ciphertext]
