"""One list of requests and the replies so far. This decides who is to blame, and does no I/O.

Replies come in the order of the requests. So when a process crashes, hangs or floods, the first request
without a reply is the one at fault: it becomes an error, and a new process takes up the rest.
"""

from collections.abc import Mapping, Sequence
from typing import Any

from coregov import limits
from coregov.measuring.protocol import Failed, Reply, read_line, request_line

NO_REPLY = Failed("it gave no reply")
CRASHED = Failed("it crashed")
TIMED_OUT = Failed("it timed out")
FLOODED = Failed(f"it wrote more than {limits.REPLY_BYTES // limits.MIB} MiB without finishing a reply")
TWICE = Failed("it replied twice")
NOT_ASKED = Failed("the run was given up before this case")


class Exchange:
    """`given_up` says why no further process should be started, in words that quote nothing."""

    def __init__(self, requests: Sequence[Mapping[str, Any]]) -> None:
        self._lines = [request_line(request) for request in requests]
        self._places = {request["id"]: place for place, request in enumerate(requests)}
        self._partial = bytearray()
        self._failures: list[Failed] = []
        self.replies: list[Reply] = []
        self.bytes_since_reply = 0
        self.given_up: str | None = None
        self.stray_line = b""

    @property
    def complete(self) -> bool:
        return len(self.replies) == len(self._lines)

    def remaining(self) -> bytes:
        return b"".join(self._lines[len(self.replies) :])

    def receive(self, data: bytes) -> None:
        self._partial += data
        if b"\n" not in data:
            self.bytes_since_reply += len(data)
            return
        *lines, rest = bytes(self._partial).split(b"\n")
        self._partial = bytearray(rest)
        before = len(self.replies)
        for line in lines:
            if line and not line.isspace() and not self._take(line):
                self.stray_line = line
                self._give_up("wrote a line that is not a JSON object with the `id` of a request")
            if self.given_up:
                return
        self.bytes_since_reply = (
            len(rest) if len(self.replies) > before else self.bytes_since_reply + len(data)
        )

    def _take(self, line: bytes) -> bool:
        said = read_line(line)
        place = self._places.get(said[0]) if said else None
        if said is None or place is None:
            return False
        if place >= len(self.replies):
            self.replies += [NO_REPLY] * (place - len(self.replies))
            self.replies.append(said[1])
            self._failures.clear()
        elif self.replies[place] is NO_REPLY:
            self._give_up("replied out of order")
        else:
            self.replies[place] = TWICE
        return True

    def process_ended(self, failure: Failed) -> None:
        """The process is gone, and `failure` is what an unanswered request is charged with."""
        if self._partial and failure is NO_REPLY and not self.given_up:
            self._take(bytes(self._partial))
        self._partial.clear()
        self.bytes_since_reply = 0
        if self.complete:
            return
        self.replies.append(failure)
        self._failures.append(failure)
        if (
            len(self._failures) >= limits.CRASHES_IN_A_ROW
            or self._failures.count(TIMED_OUT) >= limits.TIMEOUTS_IN_A_ROW
        ):
            self._give_up(f"failed on {len(self._failures)} cases in a row ({failure.cause})")

    def _give_up(self, why: str) -> None:
        self.given_up = why
        self.replies += [NOT_ASKED] * (len(self._lines) - len(self.replies))
