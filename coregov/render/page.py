"""The report as one HTML page, with no script and nothing to fetch."""

from collections.abc import Iterable, Sequence
from importlib import resources

from coregov.render.blocks import Line, Table
from coregov.render.charts import draw, text
from coregov.render.report import Banner, Fold, Part, Section

_POLICY = "default-src 'none'; style-src 'unsafe-inline'"
_PROSE = 40
_COLUMNS = 6
# A cell under one of these headers gets its color from its first word.
_JUDGED = ("State", "holds")
_TONES = {
    **dict.fromkeys(("accepted", "holds", "yes"), "good"),
    **dict.fromkeys(("pending", "awaits"), "warn"),
    **dict.fromkeys(("lapsed", "FAILS", "NO"), "bad"),
}


def _cell(header: str, words: str) -> str:
    shown = text(words)
    if header in _JUDGED:
        tone = _TONES.get(words.replace(",", " ").partition(" ")[0], "dim")
        shown = f'<span class="pill {"dim" if tone == "good" and "stale" in words else tone}">{shown}</span>'
    style = ' class="prose"' if len(words) > _PROSE else ""
    return f'<td{style} data-label="{text(header)}">{shown}</td>'


def _table(table: Table) -> str:
    """On a narrow screen, a table with sentences or many columns is stacked, row by row."""
    stacks = len(table.headers) > _COLUMNS or any(len(cell) > _PROSE for row in table.rows for cell in row)
    head = "".join(f'<th scope="col">{text(header)}</th>' for header in table.headers)
    body = "\n".join(f"<tr>{''.join(map(_cell, table.headers, row))}</tr>" for row in table.rows)
    return (
        f'<div class="table{" stacks" * stacks}"><table><thead><tr>{head}</tr></thead>\n'
        f"<tbody>{body}</tbody></table></div>"
    )


def _part(part: Part) -> str:
    match part:
        case str():
            return f"<p>{text(part)}</p>" if part else ""
        case Line(tone="heading"):
            return f"<h3>{text(part.text)}</h3>"
        case Line():
            return f'<p class="{part.tone}">{text(part.text)}</p>'
        case Table():
            return _table(part)
        case Fold():
            return f"<details><summary>{text(part.summary)}</summary>\n{_parts(part.parts)}</details>"
    return draw(part)


def _parts(parts: Iterable[Part]) -> str:
    return "\n".join(map(_part, parts))


def page(banner: Banner, sections: Sequence[Section]) -> str:
    style = (resources.files("coregov.render") / "page.css").read_text("utf-8")
    links = "".join(f'<a href="#{each.title.lower()}">{each.title}</a>' for each in sections)
    body = "\n".join(
        f'<section id="{each.title.lower()}"><h2>{each.title}</h2>\n'
        f'<p class="about">{text(each.about)}</p>\n{_parts(each.parts)}</section>'
        for each in sections
    )
    return f"""<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="{_POLICY}">
<title>{banner.title}: coregov report</title>
<style>
{style}</style>
</head>
<body>
<header class="{"holds" if banner.holds else "fails"}">
<h1>{banner.title}</h1>
{_parts(banner.blocks)}
</header>
<nav>{links}</nav>
<main>
{body}
</main>
<footer>This page isn't signed. To check it, get the root id from the team, clone the repository,
and run <code>coregov verify --trust ID</code>. That needs no key.</footer>
</body>
</html>
"""
