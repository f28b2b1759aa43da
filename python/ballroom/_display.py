"""Results and statements as people see them. What users wrote stays text."""

import html
import unicodedata
from collections.abc import Sequence

MOST_ROWS = 20
MOST_CHARACTERS = 80
# Controls, line separators, and the marks that turn the direction of text.
UNPRINTABLE = [*range(0x20), *range(0x7F, 0xA0), *range(0x2028, 0x202F), *range(0x2066, 0x206A)]
ESCAPES = {code: ascii(chr(code))[1:-1] for code in UNPRINTABLE}

Cells = Sequence[Sequence[str | None]]


def printable(text: str) -> str:
    """On one line, with nothing that a terminal would act on."""
    return text.translate(ESCAPES)


def width(text: str) -> int:
    """The columns that a terminal gives to a text."""
    spacing = (it for it in text if not unicodedata.combining(it))
    return sum(1 + (unicodedata.east_asian_width(it) in "WF") for it in spacing)


def excerpt(statement: str, offset: int) -> str:
    """The line around a place, and a mark beneath it."""
    before = printable(statement[:offset].rpartition("\n")[2][-MOST_CHARACTERS:])
    after = printable(statement[offset : offset + MOST_CHARACTERS].partition("\n")[0])
    return f"  {before}{after}\n  {' ' * width(before)}^"


def cell(text: str | None) -> str:
    if text is None:
        return ""
    return printable(text[:MOST_CHARACTERS]) + "…" * (len(text) > MOST_CHARACTERS)


def as_text(columns: Sequence[str], rows: Cells, notes: Sequence[str]) -> str:
    grid = [[cell(text) for text in row] for row in (columns, *rows)]
    widths = [max(map(width, column)) for column in zip(*grid, strict=True)]
    grid.insert(1, ["-" * size for size in widths])
    lines = [
        "  ".join(text + " " * (size - width(text)) for text, size in zip(row, widths, strict=True))
        for row in (grid if columns else [])
    ]
    return "\n".join([*map(str.rstrip, lines), *map(printable, notes)])


def as_html(columns: Sequence[str], rows: Cells, notes: Sequence[str]) -> str:
    def line(tag: str, texts: Sequence[str | None]) -> str:
        cells = "".join(f"<{tag}>{html.escape(cell(text))}</{tag}>" for text in texts)
        return f"<tr>{cells}</tr>"

    body = "".join(line("td", row) for row in rows)
    table = f"<table><thead>{line('th', columns)}</thead><tbody>{body}</tbody></table>"
    footer = "<br>".join(html.escape(printable(note)) for note in notes)
    # Notebooks would otherwise typeset what lies between two dollar signs.
    return (
        f'<div class="tex2jax_ignore mathjax_ignore">{table * bool(columns)}<p>{footer}</p></div>'
    )
