"""The same rows in each form of file."""

import csv
import gzip
import io
import json

import pyarrow
from pyarrow import feather, ipc, parquet


def jsonl(rows):
    return "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows).encode()


def table(rows, separator=",", header=True):
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows(
        [*[list(rows[0])] * header, *(row.values() for row in rows)]
    )
    return text.getvalue().encode()


def _written(write, rows, **options):
    file = io.BytesIO()
    write(pyarrow.Table.from_pylist(rows), file, **options)
    return file.getvalue()


def _stream(rows, file):
    with ipc.new_stream(file, rows.schema) as writer:
        writer.write_table(rows)


def _columns(rows):
    return {name: [row[name] for row in rows] for name in rows[0]}


ARROW_FORMS = {
    "Parquet": lambda rows: _written(parquet.write_table, rows),
    "Parquet, zstd": lambda rows: _written(parquet.write_table, rows, compression="zstd", row_group_size=2),
    "Feather": lambda rows: _written(feather.write_feather, rows),
    "Arrow stream": lambda rows: _written(_stream, rows),
}
FORMS = {
    "JSONL": jsonl,
    "array": lambda rows: json.dumps(rows).encode(),
    "CSV": table,
    "TSV, gzip": lambda rows: gzip.compress(table(rows, "\t")),
    "JSONL, gzip": lambda rows: gzip.compress(jsonl(rows)),
    "JSONL, zstd": lambda rows: pyarrow.compress(jsonl(rows), "zstd", asbytes=True),
    **ARROW_FORMS,
    "Parquet, gzip": lambda rows: gzip.compress(ARROW_FORMS["Parquet"](rows)),
    "nested": lambda rows: json.dumps({"name": "A test", "version": 2, "examples": rows}, indent=1).encode(),
    "nested twice": lambda rows: json.dumps({"run": {"by": [{"name": "x"}], "items": rows}}).encode(),
    "split": lambda rows: json.dumps(
        {"columns": list(rows[0]), "data": [[*row.values()] for row in rows]}
    ).encode(),
    "columns": lambda rows: json.dumps(_columns(rows)).encode(),
    "pandas": lambda rows: json.dumps(
        {name: dict(enumerate(own)) for name, own in _columns(rows).items()}
    ).encode(),
}
