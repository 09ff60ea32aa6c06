"""CSV as spreadsheets save it: any usual separator, titles above the header, empty rows, or no header."""

import csv
import itertools
from collections.abc import Collection, Iterator

from coregov import limits
from coregov.findings import bad_input
from coregov.importers.fields import is_number, plain_name
from coregov.importers.text import Record

_SEPARATORS = ",;\t|"
_HEADER_WITHIN_LINES = 30
_HEADER_CHARACTERS = 1 << 16


def _find_header(top: list[str], known: Collection[str]) -> tuple[int, str, list[str]] | None:
    """The line, separator and cells of the row with the most known names, and the first of those."""
    best, found = 0, None
    for separator in _SEPARATORS:
        widest = 0
        for index, line in enumerate(top):
            cells = next(csv.reader([line[:_HEADER_CHARACTERS]], delimiter=separator, skipinitialspace=True))
            names = [name for name in map(plain_name, cells) if name]
            matches = len(set(names).intersection(known))
            # One known word under rows that are just as wide is a value, such as the outcome `correct`.
            is_value = matches == 1 and widest >= max(len(names), 2)
            if not is_value and (matches > best or (found and matches == best and index < found[0])):
                best, found = matches, (index, separator, cells)
            widest = max(widest, len(names))
    return found


def _without_header(
    top: list[str], known: Collection[str], numbers: list[int]
) -> tuple[str, list[str]] | None:
    """The separator, and the columns' numbers as their names. None if the table has a header after all."""
    found = _find_header(top, known)
    names = set(map(plain_name, found[2])).intersection(known) if found else set()
    # One word, such as the outcome `correct`, may be a value.
    if len(names) > 1 or names - {"correct", "text", "label", "answer", "class"}:
        return None
    even = {}
    for separator in "\t;|,":
        rows = [cells for cells in csv.reader(top, delimiter=separator) if "".join(cells).strip()]
        # The last of these lines may be part of a row.
        widths = set(map(len, rows[:-1] if len(top) == _HEADER_WITHIN_LINES and rows[1:] else rows))
        if len(widths) == 1 and (width := widths.pop()) > 1:
            even[separator] = width
    fitting = [separator for separator, width in even.items() if width > max(numbers)]
    if len(fitting) > 1 and fitting[0] != "\t":
        message = f"the file has no header, and its cells could end at {' or at '.join(map(repr, fitting))}"
        raise bad_input(message, "Put a header above the rows.")
    if not fitting and (max(numbers) or any("\t" in line or "," in line for line in top)):
        message = (
            f"the file has no header, and its rows don't all have a column {max(numbers)}, counting from 0"
        )
        raise bad_input(message, "Give each row as many cells, or put a header above the rows.")
    separator = fitting[0] if fitting else "\t"
    return separator, list(map(str, range(even.get(separator, 1))))


def table_records(
    source: Iterator[str], known: Collection[str], hint: str, named: Collection[str] = ()
) -> Iterator[tuple[int, Record]]:
    """Each row's line and its cells by column name. The header is the row that has names from `known`.

    Where all the columns that the user `named` are numbers, there need be none.
    """
    csv.field_size_limit(max(csv.field_size_limit(), limits.ROW_CHARACTERS))
    top = list(itertools.islice(source, _HEADER_WITHIN_LINES))
    if any("\0" in line for line in top):
        hint = 'Save it as UTF-8 (in a spreadsheet, "CSV UTF-8"), with no NUL in a cell.'
        raise bad_input("the file has NUL characters, as UTF-16 and binary files do", hint)
    known = [name for name in known if not is_number(name)]
    numbers = list(map(int, named)) if all(map(is_number, named)) else []
    bare = _without_header(top, known, numbers) if numbers else None
    found = (-1, *bare) if bare else _find_header(top, known)
    opening = next((number for number, line in enumerate(top, 1) if line.lstrip().startswith("{")), None)
    if opening and not bare and not (found and found[0] < opening - 1):
        raise bad_input(f"there is text above the JSON that starts on line {opening}", "Remove that text.")
    if found is None:
        raise bad_input("the file is not JSON, and as CSV it has no header that names a known column", hint)
    skipped, separator, header = found
    header = [name.strip() for name in header]
    while not header[-1]:
        header.pop()
    if len(header) > limits.CSV_COLUMNS or (not bare and len(top[skipped]) > _HEADER_CHARACTERS):
        raise bad_input("the header is too wide", f"Keep to {limits.CSV_COLUMNS:,} columns with short names.")
    names = [name for name in map(plain_name, header) if name]
    for name in sorted(known):
        if names.count(name) > 1:
            raise bad_input(f"two columns are named `{name}`", "Rename or remove one of them.")
    rest = itertools.chain(top[skipped + 1 :], source)
    reader = csv.reader(rest, delimiter=separator, skipinitialspace=True, strict=True)
    width, line = len(header), skipped + 2
    try:
        for cells in reader:
            if len(cells) > width and "".join(cells[width:]).strip():
                raise bad_input(
                    f"line {line} has {len(cells)} cells, and the header has {width}",
                    f"Put double quotes around each cell that holds {separator!r}, decimal commas included.",
                )
            # Files that were joined end to end repeat their header.
            if "".join(cells).strip() and cells != header:
                if len(cells) == 1 < width:
                    hint = "Remove the line if it is a note; else give it a cell for each column."
                    raise bad_input(f"line {line} has one cell, and the header has {width}", hint)
                cells += [""] * (width - len(cells))
                yield line, dict(zip(header, cells, strict=False))
            line = skipped + 2 + reader.line_num
    except csv.Error as error:
        hint = 'Close each quoted cell, and write a quote inside one as "".'
        raise bad_input(f"the row at line {line} is not CSV: {error}", hint) from None
