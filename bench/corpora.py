"""Text for the audit's benchmarks: words in the frequencies of real prose, with no passage that repeats."""

import json
import random
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from histories import sources

# Web text has one of these in about every 300 characters, and a research log has more.
_IN_PROSE = ("’s", " –", " “it”", "…", " café", " —")
_IN_NOTES = (" →", " —", " ✓", " ×", " ≥", " ±", " α", " ’", " §", " ✗", " Δ", " é")


def gsm8k_questions(data: Path) -> list[str]:
    source = data / "gsm8k" / "test.jsonl"
    if not source.is_file():
        raise SystemExit(f"{source} is missing. Give --data a folder that holds gsm8k/test.jsonl.")
    return [json.loads(line)["question"] for line in source.read_text("utf-8").splitlines()]


class Prose:
    """The words are those of the standard library's comments."""

    def __init__(self, seed: int = 1) -> None:
        comments = (
            line
            for text in sources("stdlib").values()
            for line in re.findall(rb"# ([A-Za-z ,.']{40,})\n", text)
        )
        self._words = [word for line in comments for word in line.decode().split()]
        self.chance = random.Random(seed)

    def paragraph(self, words: int, marks: Sequence[str] = _IN_PROSE, one_in: int = 55) -> str:
        drawn = self.chance.choices(self._words, k=words)
        for at in range(self.chance.randrange(one_in), words, one_in):
            drawn[at] += self.chance.choice(marks)
        return " ".join(drawn)

    def document(self) -> str:
        return "\n\n".join(
            self.paragraph(self.chance.randint(30, 120)) for _ in range(self.chance.randint(2, 10))
        )

    def notes(self, sections: int) -> bytes:
        parts = (
            f"## {self.paragraph(4)}\n\n{self.paragraph(90, _IN_NOTES, 20)}\n\n" for _ in range(sections)
        )
        return "".join(parts).encode()

    def results(self, rows: int) -> bytes:
        def row(number: int) -> dict:
            said = self.paragraph(25, _IN_NOTES, 20)
            return {
                "id": f"case-{number}",
                "output": said,
                "score": self.chance.random(),
                "digest": self.chance.randbytes(16).hex(),
            }

        escaped = self.chance.random() < 0.5
        return json.dumps({"cases": list(map(row, range(rows)))}, indent=2, ensure_ascii=escaped).encode()


def jsonl(size: int, planted: Sequence[str] = (), escaped: bool = True, seed: int = 1) -> Iterator[bytes]:
    """Lines of about `size` bytes in all. Each planted text stands inside a document of its own."""
    prose, written, left = Prose(seed), 0, list(planted)
    while written < size or left:
        text = prose.document()
        if left and written >= size * (1 - len(left) / len(planted)):
            text += f"\n\n{left.pop(0)}\n\n{prose.paragraph(50)}"
        line = (
            json.dumps({"id": prose.chance.randbytes(8).hex(), "text": text}, ensure_ascii=escaped).encode()
            + b"\n"
        )
        written += len(line)
        yield line


def research(commits: int, size: int) -> Iterator[dict[str, bytes]]:
    """Each commit's share of notes and results. Notes grow, and each file of results is written afresh."""
    prose, notes, written = Prose(), dict[str, bytes](), 0
    for number in range(1, commits + 1):
        files = {}
        while written < size * number // commits:
            if prose.chance.random() < 0.7:
                name = f"notes/{prose.chance.randrange(1 + number // 3)}.md"
                files[name] = notes[name] = notes.get(name, b"") + prose.notes(prose.chance.randint(2, 12))
            else:
                name = f"results/{prose.chance.randrange(1 + number)}.json"
                files[name] = prose.results(prose.chance.randint(20, 200))
            written += len(files[name])
        yield files
