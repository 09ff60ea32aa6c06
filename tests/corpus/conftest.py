import gzip
import io

import pyarrow
import pytest
from pyarrow import parquet
from support.auditing import CASES
from support.forms import jsonl
from support.planting import as_html, made_up, wrapped, zipped
from support.shell import Shell

FILLER = made_up(300, seed=3)


def documents(planted):
    """300 rows, with each case in the row that is its key."""
    return [
        {"id": row, "text": f"{text}\n{CASES[planted[row]]}" if row in planted else text}
        for row, text in enumerate(FILLER)
    ]


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


@pytest.fixture
def corpus(tmp_path):
    """A folder that is no repository, with `cases.jsonl`, and `data/` to search. `found` is what is where."""
    shell, table = Shell(tmp_path / "work"), io.BytesIO()
    parquet.write_table(pyarrow.Table.from_pylist(documents({7: 2, 255: 3})), table, row_group_size=50)
    shell.write("cases.jsonl", jsonl([{"input": case} for case in CASES]))
    shell.write("data/clean.jsonl", jsonl(documents({})))
    shell.write("data/web.jsonl", jsonl(documents({0: 0, 299: 1})))
    shell.write("data/part/0.parquet", table.getvalue())
    shell.write("data/part/1.jsonl.gz", gzip.compress(jsonl(documents({41: 4}))))
    shell.write("data/part/2.zip", zipped({"a/book.txt": b"Title\n\n" + wrapped([CASES[5]])}))
    shell.write("data/page.html", b"<html>\n" + as_html([CASES[6]], lambda text: text.replace(" ", "<br>")))
    shell.found = {
        "web.jsonl": ([0, 1], ["line 1", "line 300"]),
        "part/0.parquet": ([2, 3], ["row 7", "row 255"]),
        "part/1.jsonl.gz": ([4], ["line 42"]),
        "part/2.zip": ([5], ["a/book.txt line 3"]),
        "page.html": ([6], ["line 2"]),
    }
    return shell
